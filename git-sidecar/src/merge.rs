//! Applies one side's changes to a listing that has moved on. No version of any file is dropped.

use std::fs;

use bstr::{BString, ByteSlice};

use crate::{
    Error, Result,
    git::{Oid, Writer},
    listing::{self, Change, Entry, Listing, MAX_NAME_BYTES},
};

/// Larger files are not merged line by line.
const MAX_TEXT_BYTES: u64 = 16 << 20;

pub struct Merged {
    pub listing: Listing,
    pub conflicts: Vec<Conflict>,
}

#[derive(Debug, PartialEq)]
pub struct Conflict {
    pub path: BString,
    /// Where the version went that lost its place. `None` if one side had deleted the file, which stays.
    pub beside: Option<BString>,
}

/// Where both sides changed a file, `ours` keeps the name.
pub fn merge(writer: &mut Writer, theirs: &Listing, ours: &[Change]) -> Result<Merged> {
    let mut merged = Merged { listing: theirs.clone(), conflicts: Vec::new() };
    let (mut displaced, mut both_edited) = (Vec::new(), Vec::new());
    for change @ Change { path, before, after } in ours {
        let their = theirs.get(path).copied();
        match (*after, their) {
            _ if their == *before || their == *after => merged.set(path, *after),
            (None, Some(kept)) | (Some(kept), None) => {
                merged.set(path, Some(kept));
                merged.conflicts.extend(kept.oid().map(|_| Conflict { path: path.clone(), beside: None }));
            }
            (Some(our), Some(their)) => match Versions::of(change, their) {
                Some(versions) => both_edited.push((path, versions, our, their)),
                None => displaced.push((path.clone(), merged.replace(path, our, their))),
            },
            (None, None) => {}
        }
    }
    let texts = merge_texts(writer, both_edited.iter().map(|(_, versions, ..)| versions))?;
    for ((path, versions, our, their), oid) in both_edited.into_iter().zip(texts) {
        match oid {
            Some(oid) => merged.set(path, Some(Entry::File { oid, mode: versions.mode })),
            None => displaced.push((path.clone(), merged.replace(path, our, their))),
        }
    }
    merged.restore_folders(ours, &mut displaced);
    for (path, entry) in displaced {
        merged.put_beside(path, entry);
    }
    Ok(merged)
}

impl Merged {
    fn set(&mut self, path: &BString, entry: Option<Entry>) {
        match entry {
            Some(entry) => self.listing.insert(path.clone(), entry),
            None => self.listing.remove(path),
        };
    }

    /// Returns the entry that has lost the name. A folder never does.
    fn replace(&mut self, path: &BString, our: Entry, their: Entry) -> Entry {
        let (stays, goes) = if their.is_folder() && !our.is_folder() { (their, our) } else { (our, their) };
        self.set(path, Some(stays));
        goes
    }

    /// One side may have removed a folder, or put a file in its place, while the other put something in it.
    fn restore_folders(&mut self, ours: &[Change], displaced: &mut Vec<(BString, Entry)>) {
        for Change { path, .. } in ours {
            let is_parent = listing::has_children(&self.listing, path);
            if !is_parent && !self.listing.contains_key(path) {
                continue;
            }
            for folder in is_parent.then_some(path.as_bstr()).into_iter().chain(listing::ancestors(path)) {
                if !self.listing.get(folder).is_some_and(|entry| entry.is_folder()) {
                    let was = self.listing.insert(folder.to_owned(), Entry::FOLDER);
                    displaced.extend(was.map(|entry| (folder.to_owned(), entry)));
                }
            }
        }
    }

    /// The name comes from the content, so a merge that is done twice makes one copy.
    fn put_beside(&mut self, path: BString, entry: Entry) {
        let Some(oid) = entry.oid() else { return };
        let name = listing::split(&path).1;
        let candidates = (0..).map(|serial: u32| {
            let suffix =
                if serial == 0 { format!(".conflict-{oid:.8}") } else { format!(".conflict-{oid:.8}-{serial}") };
            let excess = (name.len() + suffix.len()).saturating_sub(MAX_NAME_BYTES);
            BString::from([&path[..path.len() - excess], suffix.as_bytes()].concat())
        });
        let beside = candidates.into_iter().find(|free| self.listing.get(free).is_none_or(|&there| there == entry));
        self.listing.extend(beside.clone().map(|beside| (beside, entry)));
        self.conflicts.push(Conflict { path, beside });
    }
}

/// A file that both sides have changed.
struct Versions {
    /// In the order that `git merge-file` takes: ours, the base, theirs.
    oids: [Oid; 3],
    mode: u32,
}

impl Versions {
    fn of(ours: &Change, their: Entry) -> Option<Self> {
        let (Entry::File { oid, mode }, Entry::File { oid: their_oid, mode: their_mode }) = (ours.after?, their) else {
            return None;
        };
        match ours.before {
            Some(Entry::File { oid: base, mode: base_mode }) => {
                Some(Self { oids: [oid, base, their_oid], mode: if mode == base_mode { their_mode } else { mode } })
            }
            _ => (oid == their_oid).then_some(Self { oids: [oid; 3], mode }),
        }
    }

    /// The content, if only one side has changed it.
    fn obvious(&self) -> Option<Oid> {
        match self.oids {
            [our, base, their] if our == base || our == their => Some(their),
            [our, base, their] if their == base => Some(our),
            _ => None,
        }
    }
}

/// For each file its merged content, or `None` if the edits overlap or it is not text.
fn merge_texts<'a>(writer: &mut Writer, files: impl Iterator<Item = &'a Versions> + Clone) -> Result<Vec<Option<Oid>>> {
    let wanted: Vec<Oid> = files.clone().filter(|file| file.obvious().is_none()).flat_map(|file| file.oids).collect();
    if wanted.is_empty() {
        return Ok(files.map(Versions::obvious).collect());
    }
    writer.flush()?;
    let repo = writer.repo().clone();
    let (mut blobs, scratch) = (repo.blobs(wanted)?, tempfile::tempdir_in(repo.dir())?);
    let paths = ["ours", "base", "theirs"].map(|name| scratch.path().join(name).to_string_lossy().into_owned());
    let mut merge_next = || -> Result<Option<Oid>> {
        let mut small = true;
        for path in &paths {
            match blobs.next_blob()?.up_to(MAX_TEXT_BYTES)? {
                Some(text) => fs::write(path, text)?,
                None => small = false,
            }
        }
        if !small {
            return Ok(None);
        }
        match repo.start("merge-file", &["--stdout", "--quiet", &paths[0], &paths[1], &paths[2]])?.finish() {
            Ok(text) => writer.blob(&text).map(Some),
            Err(Error::Git { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    };
    files.map(|file| file.obvious().map_or_else(&mut merge_next, |oid| Ok(Some(oid)))).collect()
}
