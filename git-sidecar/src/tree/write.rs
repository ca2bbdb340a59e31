//! Brings the tree in line with a listing. Whatever has changed in the tree since it was last saved is
//! left as it is, and keeps its old place in the index, so that the next save merges it.

use std::{fs::File, io, time::SystemTime};

use bstr::BString;
use rustix::{
    fs::{self, AtFlags, Mode, OFlags},
    io::Errno,
};

use super::{Cursor, Folder, Index, Known, Stamp, open, present};
use crate::{
    Result,
    git::{Blob, Oid, Repo},
    listing::{Entry, Listing},
};

const MAX_LINK_BYTES: u64 = 4095;
/// The mode of a file until all of it is written, by which half of one is known after a crash.
pub(crate) const UNFINISHED: u32 = 0;

/// The name under which a file that replaces another is first written, on the way to `commit`.
pub(crate) fn draft_name(commit: Oid) -> String {
    format!(".ax-{commit:.16}")
}

/// Returns whether the index now equals `listing`.
pub(crate) fn update(root: &Folder, index: &mut Index, listing: &Listing, repo: &Repo, draft: &str) -> Result<bool> {
    let mut cursor = Cursor::new(root);
    remove_surplus(&mut cursor, index, listing)?;
    let differs = |&(path, &entry): &(&BString, &Entry)| index.get(path).map(|known| known.entry) != Some(entry);
    let wanted: Vec<(&BString, &Entry)> = listing.iter().filter(differs).collect();
    let oids: Vec<_> = wanted.iter().filter_map(|(_, entry)| entry.oid()).collect();
    let mut blobs = if oids.is_empty() { None } else { Some(repo.blobs(oids)?) };

    index.reserve(wanted.len());
    let mut written = Vec::with_capacity(wanted.len());
    for &(path, &entry) in &wanted {
        let blob = blobs.as_mut().filter(|_| !entry.is_folder()).map(|blobs| blobs.next_blob()).transpose()?;
        let Some((folder, name)) = cursor.seek(path)? else { continue };
        let place = Place { folder, name, known: index.get(path).copied() };
        let known = match (entry, blob) {
            (Entry::Folder { mode }, _) => folder.make(name, mode)?.then_some(Known { entry, stamp: None }),
            (_, blob) => blob.map_or(Ok(None), |blob| place.put(entry, blob, draft.as_bytes()))?,
        };
        if let Some(known) = known {
            index.insert(path.clone(), Known { stamp: None, ..known });
            written.push((path, known.stamp));
        }
    }
    let now = SystemTime::now();
    for (path, stamp) in &written {
        if let Some(known) = index.get_mut(*path) {
            known.stamp = stamp.and_then(|stamp| stamp.trusted(now));
        }
    }
    Ok(written.len() == wanted.len() && index.len() == listing.len())
}

/// Removes what the listing lacks, or has as a folder where the tree has a file, or the other way round.
fn remove_surplus(cursor: &mut Cursor<'_>, index: &mut Index, listing: &Listing) -> io::Result<()> {
    let is_surplus = |(path, known): &(&BString, &Known)| {
        listing.get(*path).is_none_or(|entry| entry.is_folder() != known.entry.is_folder())
    };
    let mut surplus: Vec<(BString, Known)> =
        index.iter().filter(is_surplus).map(|(path, &known)| (path.clone(), known)).collect();
    surplus.sort_unstable_by(|(a, _), (b, _)| b.cmp(a));
    for (path, known) in surplus {
        let removed = match cursor.seek(&path)? {
            Some((folder, name)) => Place { folder, name, known: Some(known) }.remove()?,
            None => true,
        };
        if removed {
            index.remove(&path);
        }
    }
    Ok(())
}

struct Place<'a> {
    folder: &'a Folder,
    name: &'a [u8],
    known: Option<Known>,
}

#[derive(PartialEq)]
enum State {
    Missing,
    AsKnown,
    Changed,
}

impl Place<'_> {
    fn state(&self) -> io::Result<State> {
        let Some(stat) = present(fs::statat(self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW))? else {
            return Ok(State::Missing);
        };
        let Some(known) = self.known else { return Ok(State::Changed) };
        let same = match known.stamp {
            Some(stamp) if stamp == Stamp::of(&stat) => true,
            Some(stamp) if stamp.size != Stamp::of(&stat).size => false,
            _ => open(self.folder, self.name)?.map(|mut content| content.entry()).transpose()? == Some(known.entry),
        };
        Ok(if same { State::AsKnown } else { State::Changed })
    }

    /// Returns whether the index can forget it. A folder with something new in it is then new itself.
    fn remove(&self) -> io::Result<bool> {
        if self.known.is_some_and(|known| known.entry.is_folder()) {
            return match fs::unlinkat(self.folder, self.name, AtFlags::REMOVEDIR) {
                Err(Errno::NOTEMPTY | Errno::EXIST) => Ok(true),
                removed => present(removed).map(|_| true),
            };
        }
        let state = self.state()?;
        if state == State::AsKnown {
            self.folder.remove_file(self.name)?;
        }
        Ok(state != State::Changed)
    }

    /// `None` if the tree has something else there than the index says.
    fn put(&self, entry: Entry, blob: Blob<'_>, draft: &[u8]) -> io::Result<Option<Known>> {
        // What replaces something is written apart first, so that the old content is whole until the new is.
        let name = if self.known.is_some() { draft } else { self.name };
        let file = match entry {
            Entry::File { mode, .. } => self.write_file(name, mode, blob)?.map(Some),
            _ => self.write_link(name, blob)?.map(|()| None),
        };
        let Some(file) = file else { return Ok(None) };
        if self.known.is_some() && !self.replace_with(draft)? {
            return self.folder.remove_file(draft).map(|()| None);
        }
        Ok(Some(Known { entry, stamp: file.map(fs::fstat).transpose()?.as_ref().map(Stamp::of) }))
    }

    fn replace_with(&self, draft: &[u8]) -> io::Result<bool> {
        Ok(self.state()? == State::AsKnown
            && present(fs::renameat(self.folder, draft, self.folder, self.name))?.is_some())
    }

    fn write_file(&self, name: &[u8], mode: u32, blob: Blob<'_>) -> io::Result<Option<File>> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let created = created(fs::openat(self.folder, name, flags, Mode::from_raw_mode(UNFINISHED)))?;
        let Some(mut file) = created.map(File::from) else { return Ok(None) };
        let write = || {
            blob.copy_to(&mut file)?;
            self.folder.give(&file, b"")?;
            Ok(fs::fchmod(&file, Mode::from_raw_mode(mode))?)
        };
        write().map(|()| Some(file)).or_else(|error| self.folder.remove_file(name).and(Err(error)))
    }

    fn write_link(&self, name: &[u8], blob: Blob<'_>) -> io::Result<Option<()>> {
        let Some(target) = blob.up_to(MAX_LINK_BYTES)? else { return Ok(None) };
        created(fs::symlinkat(target, self.folder, name))?.map(|()| self.folder.give(self.folder, name)).transpose()
    }
}

/// `None` if the name is taken, or its folder has gone.
fn created<T>(result: rustix::io::Result<T>) -> io::Result<Option<T>> {
    if matches!(result, Err(Errno::EXIST)) { Ok(None) } else { present(result) }
}
