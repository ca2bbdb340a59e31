//! Keeps a tool's result within what the model is shown, and the rest in a file that it can read.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use tokio::sync::Mutex;

/// The most that a command or a search may produce. It is stopped there.
pub(super) const MAX_BYTES: usize = 16 << 20;
/// Room that a shortened result leaves for the note on how to get the rest.
pub(super) const NOTE_BYTES: usize = 256;
/// Older files are deleted, since /tmp may be memory.
const FILES_KEPT: usize = 16;

pub(super) struct Spill {
    dir: PathBuf,
    written: AtomicUsize,
    kept: Mutex<VecDeque<PathBuf>>,
}

impl Spill {
    pub(super) fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), written: AtomicUsize::new(0), kept: Mutex::default() }
    }

    /// Returns `text` if it fits in `room` bytes, and otherwise its start and its end.
    pub(super) async fn fit(&self, text: String, room: usize) -> String {
        if text.len() <= room {
            return text;
        }
        let half = room.saturating_sub(NOTE_BYTES) / 2;
        let head = &text[..text.floor_char_boundary(half)];
        let tail = &text[text.ceil_char_boundary(text.len() - half)..];
        let omitted = text.len() - head.len() - tail.len();
        let name = format!("{}.txt", self.written.fetch_add(1, Ordering::Relaxed) + 1);
        let rest = match self.save(&name, &text).await {
            Ok(path) => format!("The whole output is in {}", path.display()),
            Err(error) => format!("They could not be saved: {error}"),
        };
        format!("{head}\n[{omitted} bytes are left out here. {rest}]\n{tail}")
    }

    pub(super) async fn save(&self, name: &str, text: &str) -> std::io::Result<PathBuf> {
        let (path, mut kept) = (self.dir.join(name), self.kept.lock().await);
        if kept.len() == FILES_KEPT
            && let Some(oldest) = kept.pop_front()
        {
            // The shell may have deleted it already.
            tokio::fs::remove_file(oldest).await.ok();
        }
        kept.push_back(path.clone());
        tokio::fs::create_dir_all(&self.dir).await?;
        tokio::fs::write(&path, text).await.map(|()| path)
    }
}
