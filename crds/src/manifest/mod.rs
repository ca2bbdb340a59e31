//! Reads the YAML that `kubectl apply -f` reads, and refuses what a cluster would refuse.

mod document;
mod schema;

use std::{
    collections::HashMap,
    fmt, fs, io,
    path::{Path, PathBuf},
};

use kube::ResourceExt;
use serde::Deserialize;

use self::document::{Document, Fault};
use crate::Agent;

const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Debug, Default)]
pub struct Manifests {
    pub agents: Vec<Agent>,
    /// How many resources of any kind were valid.
    pub valid: usize,
    /// What was accepted but has no effect.
    pub warnings: Vec<Finding>,
}

/// Something to say about a file: where, and what.
#[derive(Debug)]
pub struct Finding {
    file: PathBuf,
    text: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.file.display(), self.text)
    }
}

/// Every error in the files, one to a line.
#[derive(Debug)]
pub struct Invalid(pub Vec<Finding>);

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Invalid {}

/// Reads files, and the `.yaml`, `.yml` and `.json` files directly inside folders.
pub fn load(paths: &[PathBuf]) -> Result<Manifests, Invalid> {
    let mut loader = Loader::default();
    for path in paths {
        match files_in(path) {
            Ok(files) => files.iter().for_each(|file| loader.file(file)),
            Err(error) => loader.error(path, error),
        }
    }
    if loader.errors.is_empty() { Ok(loader.found) } else { Err(Invalid(loader.errors)) }
}

/// Whether a file in a folder is read. Editors' hidden lock and swap files are not.
pub fn is_manifest(path: &Path) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !hidden
        && path.extension().is_some_and(|ext| ["yaml", "yml", "json"].iter().any(|ours| ext.eq_ignore_ascii_case(ours)))
}

fn files_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| is_manifest(file) && !file.is_dir());
    files.sort();
    if files.is_empty() { Err(io::Error::other("the folder has no .yaml, .yml or .json file")) } else { Ok(files) }
}

fn read(file: &Path) -> io::Result<String> {
    if fs::metadata(file)?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    String::from_utf8(fs::read(file)?).map_err(|_| io::Error::other("the file is not UTF-8; save it in that encoding"))
}

#[derive(Default)]
struct Loader {
    found: Manifests,
    errors: Vec<Finding>,
    agent_files: HashMap<String, PathBuf>,
}

impl Loader {
    fn error(&mut self, file: &Path, text: impl fmt::Display) {
        self.errors.push(Finding { file: file.to_owned(), text: text.to_string() });
    }

    fn file(&mut self, file: &Path) {
        let text = match read(file) {
            Ok(text) => text,
            Err(error) => return self.error(file, error),
        };
        for (number, yaml) in (1..).zip(serde_yaml::Deserializer::from_str(text.trim_start_matches('\u{feff}'))) {
            let parsed = serde_yaml::Value::deserialize(yaml).and_then(|mut value| {
                value.apply_merge()?;
                serde_yaml::from_value(value)
            });
            match parsed {
                Ok(serde_json::Value::Null) => {}
                Ok(value) => self.document(file, number, value),
                // The parser can't find the next document after a syntax error.
                Err(error) => return self.error(file, format_args!("not valid YAML: {error}")),
            }
        }
    }

    fn document(&mut self, file: &Path, number: usize, value: serde_json::Value) {
        let label = match (value["kind"].as_str(), value["metadata"]["name"].as_str()) {
            (Some(kind), Some(name)) => format!("{kind} {name}"),
            _ => format!("document {number}"),
        };
        let warning = match document::parse(value) {
            Err(faults) => {
                return faults.iter().for_each(|fault: &Fault| self.error(file, format_args!("{label}: {fault}")));
            }
            Ok(Document::Agent(agent)) => {
                if let Some(first) = self.agent_files.insert(agent.name_any(), file.to_owned()) {
                    return self.error(file, format_args!("{label}: metadata.name: also used in {}", first.display()));
                }
                let warning = agent.spec.inactive_fields();
                self.found.agents.push(*agent);
                self.found.valid += 1;
                warning
            }
            Ok(Document::Inactive) => {
                self.found.valid += 1;
                Some("this version of ax does not act on it".to_owned())
            }
            Ok(Document::Foreign) => Some("skipped, since it is not a resource that ax reads".to_owned()),
        };
        self.found
            .warnings
            .extend(warning.map(|text| Finding { file: file.to_owned(), text: format!("{label}: {text}") }));
    }
}
