//! `fast-import` searches a folder from its start for each file that it changes there. Where thousands
//! change, the folder is built apart and handed to it whole.

use std::{
    collections::{BTreeMap, HashSet},
    ffi::OsStr,
    io::Write,
    os::unix::ffi::OsStrExt,
};

use bstr::{BString, ByteSlice};

use super::{Commit, Oid, Repo};
use crate::{Result, listing};

const CROWD: usize = 2000;

/// Takes the changes to crowded folders out of `commit`. Gives those folders' new trees, parents first.
pub(super) fn build(repo: &Repo, commit: &mut Commit<'_>) -> Result<Vec<(BString, Oid)>> {
    let removed = commit.removed.iter().map(|path| (path, None));
    let written = commit.written.iter().map(|(path, mode, oid)| (path, Some((*mode, *oid))));
    let mut folders: BTreeMap<&[u8], Vec<_>> = BTreeMap::new();
    for (path, entry) in removed.chain(written) {
        let (folder, name) = listing::split(path);
        folders.entry(folder).or_default().push((name, entry));
    }
    folders.retain(|_, changes| changes.len() >= CROWD);
    let crowded: HashSet<BString> = folders.keys().map(|&folder| folder.into()).collect();
    let mut trees = Vec::new();
    for (folder, changes) in folders {
        // A file that takes the folder's place removes all that was in it.
        if !commit
            .written
            .iter()
            .any(|(path, ..)| path == folder || listing::ancestors(folder).any(|above| above == path))
        {
            trees.push((folder.into(), tree(repo, commit.parent, folder, &changes)?));
        }
    }
    commit.removed.retain(|path| !crowded.contains(listing::split(path).0.as_bstr()));
    commit.written.retain(|(path, ..)| !crowded.contains(listing::split(path).0.as_bstr()));
    Ok(trees)
}

/// A name, and its new mode and content if it is not removed.
type Change<'a> = (&'a [u8], Option<(u32, Oid)>);

fn tree(repo: &Repo, parent: Option<Oid>, folder: &[u8], changes: &[Change<'_>]) -> Result<Oid> {
    let list = |parent: Oid| {
        let (parent, inside) = (parent.to_string(), [folder, b"/"].concat());
        let arguments = [OsStr::new("-z"), parent.as_ref(), "--".as_ref(), OsStr::from_bytes(&inside)];
        repo.start("ls-tree", &arguments[..if folder.is_empty() { 2 } else { 4 }])?.finish()
    };
    let old = parent.map(list).transpose()?.unwrap_or_default();
    let old = old.split_str("\0").filter_map(|line| line.split_once_str("\t"));
    let mut entries: BTreeMap<&[u8], Vec<u8>> =
        old.map(|(fields, path)| (listing::split(path).1, fields.into())).collect();
    for &(name, entry) in changes {
        match entry {
            Some((mode, oid)) => entries.insert(name, format!("{mode:o} blob {oid}").into()),
            None => entries.remove(name),
        };
    }
    let lines: Vec<u8> = entries.iter().flat_map(|(name, fields)| [fields, &b"\t"[..], name, b"\0"].concat()).collect();
    let mut git = repo.start("mktree", &["-z", "--missing"])?;
    git.input()?.write_all(&lines)?;
    Ok(Oid::from_hex(git.finish()?.trim_ascii())?)
}
