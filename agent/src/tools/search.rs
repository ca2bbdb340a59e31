//! `grep` and `glob`. Neither follows links.

use std::path::{Component, Path, PathBuf};

use ax_protocol::tools::{Glob, Grep};
use globset::GlobBuilder;
use grep_matcher::LineTerminator;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks::Lossy};
use ignore::{DirEntry, WalkBuilder};

use super::{Outcome, output::MAX_BYTES, workspace::Workspace};

/// How much of one matching line is shown. Minified files have lines of megabytes.
const LINE_BYTES: usize = 500;

pub(super) fn grep(workspace: &Workspace, call: &Grep) -> Outcome {
    let matcher = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .build(&call.pattern)
        .map_err(|error| format!("Invalid pattern: {error}"))?;
    let asked = call.path.as_deref().unwrap_or(".");
    let start = workspace
        .readable(asked)
        .and_then(|path| path.metadata().map(|_| path))
        .map_err(|error| format!("Can't search {asked}: {error}"))?;
    let mut searcher = SearcherBuilder::new()
        .line_terminator(LineTerminator::crlf())
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(4 * MAX_BYTES))
        .build();
    let mut found = Listing::default();
    for file in files(walk(&start).git_ignore(true).require_git(false)) {
        let name = shown(workspace, file.path()).display();
        let sink = Lossy(|number, line: &str| {
            let line = line.trim_end_matches(['\r', '\n']);
            Ok(found.add(&format!("{name}:{number}:{}", &line[..line.floor_char_boundary(LINE_BYTES)])))
        });
        if let Err(error) = searcher.search_path(&matcher, file.path(), sink) {
            found.add(&format!("{name}: not searched: {error}"));
        }
        if found.is_full() {
            break;
        }
    }
    Ok(found.finish("No matches."))
}

pub(super) fn glob(workspace: &Workspace, call: &Glob) -> Outcome {
    let pattern: PathBuf =
        shown(workspace, Path::new(&call.pattern)).components().filter(|part| *part != Component::CurDir).collect();
    if pattern.components().any(|part| !matches!(part, Component::Normal(_))) {
        return Err(format!("Can't list {}: it is outside the workspace", call.pattern));
    }
    let matcher = GlobBuilder::new(&pattern.to_string_lossy())
        .literal_separator(true)
        .build()
        .map_err(|error| format!("Invalid pattern: {error}"))?
        .compile_matcher();
    let mut found = Listing::default();
    for file in files(&mut walk(workspace.root())) {
        let name = shown(workspace, file.path());
        if matcher.is_match(name) && !found.add(&name.to_string_lossy()) {
            break;
        }
    }
    Ok(found.finish("No files match."))
}

fn walk(start: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(start);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git").sort_by_file_name(Ord::cmp);
    walk
}

fn files(walk: &mut WalkBuilder) -> impl Iterator<Item = DirEntry> + use<> {
    walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
}

fn shown<'a>(workspace: &Workspace, path: &'a Path) -> &'a Path {
    path.strip_prefix(workspace.root()).unwrap_or(path)
}

#[derive(Default)]
struct Listing(String);

impl Listing {
    /// Returns whether there is room for more.
    fn add(&mut self, line: &str) -> bool {
        self.0.push_str(line);
        self.0.push('\n');
        !self.is_full()
    }

    fn is_full(&self) -> bool {
        self.0.len() > MAX_BYTES
    }

    fn finish(self, when_empty: &str) -> String {
        if self.is_full() {
            self.0 + "[The search stopped here. Narrow it.]"
        } else if self.0.is_empty() {
            when_empty.to_owned()
        } else {
            self.0
        }
    }
}
