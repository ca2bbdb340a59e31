//! What a mirror keeps on disk, so that a restarted process can tell the tree's changes from the repository's.

use std::{fs, io, path::Path, sync::LazyLock};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{MOST_HASHED, Mirror};
use crate::{
    Result,
    git::Oid,
    layout::Snapshot,
    listing::{self, Change, Entry, Listing},
    tree::{self, Cursor, Folder},
};

static BOOT: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Bookmark {
    /// Differs once the machine has restarted.
    boot: String,
    pub(super) commit: Option<Oid>,
    /// Where the index differs from that commit.
    pub(super) exceptions: Vec<(BString, Option<Entry>)>,
    /// Set while the tree is being brought to this commit.
    moving_to: Option<Oid>,
}

impl Bookmark {
    pub(super) fn read(file: &Path) -> io::Result<Self> {
        match fs::read(file) {
            // A power cut can leave it empty. Then all files count as new, and none is lost.
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).unwrap_or_default()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self { boot: BOOT.clone(), ..Self::default() }),
            Err(error) => Err(error),
        }
    }
}

impl Mirror {
    /// Call it whenever the index has changed.
    pub(super) fn remember(&mut self) -> Result<()> {
        self.bookmark = Bookmark { boot: BOOT.clone(), commit: self.head.commit, ..Bookmark::default() };
        if !self.settled {
            let indexed: Listing = self.index.iter().map(|(path, known)| (path.clone(), known.entry)).collect();
            let changes = listing::changes(&self.head.listing, &indexed);
            self.bookmark.exceptions = changes.into_iter().map(|change| (change.path, change.after)).collect();
        }
        self.write_bookmark()
    }

    /// Call it before the tree is written to.
    pub(super) fn remember_moving(&mut self) -> Result<()> {
        self.bookmark.moving_to = self.head.commit;
        self.write_bookmark()
    }

    fn write_bookmark(&self) -> Result<()> {
        let draft = self.bookmark_file.with_extension("new");
        fs::write(&draft, serde_json::to_vec(&self.bookmark).map_err(io::Error::other)?)?;
        Ok(fs::rename(draft, &self.bookmark_file)?)
    }

    /// Keeps what a crash did to the tree from being taken for the agent's work. A restore that was cut short has
    /// changed some files. Restored files are not synced, so a power cut may have emptied or lost any of them.
    pub(crate) fn recover(&mut self, root: &Folder) -> Result<()> {
        let (moving_to, lost_power) = (self.bookmark.moving_to, self.bookmark.boot != *BOOT);
        if moving_to.is_none() && !lost_power {
            return Ok(());
        }
        let (target, draft) = (Snapshot::load(&self.repo, moving_to)?.listing, moving_to.map(tree::draft_name));
        let (mut cursor, empty) = (Cursor::new(root), Oid::of_blob(b""));
        for Change { path, before, after } in self.find(root, MOST_HASHED, None)?.changes {
            let is_draft = draft.as_ref().is_some_and(|draft| draft.as_bytes() == listing::split(&path).1);
            let is_unfinished = matches!((before, after), (None, Some(Entry::File { mode: tree::UNFINISHED, .. })));
            if is_draft
                || (is_unfinished && target.contains_key(&path))
                || (lost_power && after.is_none_or(|entry| entry.oid() == Some(empty)))
            {
                if let Some((folder, name)) = cursor.seek(&path)?.filter(|_| after.is_some()) {
                    folder.remove_file(name)?;
                }
                self.know(path, None);
            } else if moving_to.is_some() && target.get(&path) == after.as_ref() {
                self.know(path, after);
            }
        }
        self.settled = false;
        self.remember()
    }
}
