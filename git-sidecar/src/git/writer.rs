//! Writing blobs and commits, as one stream to `git fast-import`.

use std::{
    io::{self, BufWriter, Read, Write},
    process::ChildStdin,
    time::{Duration, SystemTime},
};

use bstr::{BStr, BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::{BlobHasher, MAIN, Oid, Process, Repo, crowded};
use crate::{Error, Result};

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    /// A user's name.
    pub author: String,
    pub text: String,
}

/// The ref that gets a new commit.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// The commit fails unless `main` is still at its parent.
    Main,
    /// A ref of our own, wherever it was.
    Aside(&'a str),
}

/// Paths are as git has them.
pub struct Commit<'a> {
    pub target: Target<'a>,
    pub parent: Option<Oid>,
    pub message: &'a Message,
    pub removed: Vec<BString>,
    /// Each with git's mode for it.
    pub written: Vec<(BString, u32, Oid)>,
}

/// Starts git only once there is something to write. Flush it or commit, unless something has failed.
pub struct Writer {
    repo: Repo,
    running: Option<(Process, BufWriter<ChildStdin>)>,
    /// When git was started, until it has succeeded.
    unfinished_since: Option<SystemTime>,
}

impl Writer {
    pub fn new(repo: &Repo) -> Self {
        Self { repo: repo.clone(), running: None, unfinished_since: None }
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    pub fn blob(&mut self, content: &[u8]) -> Result<Oid> {
        self.send(|input| data(input, "blob\n", content))?;
        Ok(Oid::of_blob(content))
    }

    /// Stores `size` bytes of `source`. `None` if it had fewer, as a file has that is being rewritten.
    pub(crate) fn stream(&mut self, size: u64, source: impl Read) -> Result<Option<Oid>> {
        let mut hasher = BlobHasher::new(size);
        let copied = self.send(|input| {
            writeln!(input, "blob\ndata {size}")?;
            let copied = io::copy(&mut source.take(size), &mut Both(&mut *input, &mut hasher))?;
            io::copy(&mut io::repeat(0).take(size - copied), input)?;
            Ok(copied)
        })?;
        Ok((copied == size).then(|| hasher.finish()))
    }

    /// Makes the blobs so far readable.
    pub fn flush(&mut self) -> Result<()> {
        if self.running.is_some() {
            self.finish()?;
        }
        Ok(())
    }

    pub fn commit(&mut self, mut commit: Commit<'_>) -> Result<Oid> {
        let trees = crowded::build(&self.repo, &mut commit)?;
        let reference = match commit.target {
            Target::Main => MAIN,
            Target::Aside(name) => name,
        };
        if matches!(commit.target, Target::Aside(_)) {
            // Git would refuse to move it anywhere but forward, and nobody else can be holding its lock.
            for name in [reference.to_owned(), format!("{reference}.lock")] {
                std::fs::remove_file(self.repo.dir.join(name)).ok();
            }
        }
        let name = commit.message.author.replace(['<', '>', '\n', '\0'], " ");
        let address = if name.contains('@') { &name } else { "" };
        let header = format!("commit {reference}\nmark :1\ncommitter {name} <{address}> now\n");
        self.send(|input| {
            data(input, &header, commit.message.text.replace('\0', " ").as_bytes())?;
            if let Some(parent) = commit.parent {
                writeln!(input, "from {parent}")?;
            }
            for (folder, tree) in &trees {
                file_line(input, &format!("M 040000 {tree}"), folder.as_bstr())?;
            }
            for path in &commit.removed {
                file_line(input, "D", path.as_bstr())?;
            }
            for (path, mode, oid) in &commit.written {
                file_line(input, &format!("M {mode:o} {oid}"), path.as_bstr())?;
            }
            writeln!(input, "\nget-mark :1")
        })?;
        let oid = Oid::from_hex(self.finish()?.trim_ascii())?;
        if matches!(commit.target, Target::Main) {
            self.repo.sync_main()?;
        }
        Ok(oid)
    }

    fn finish(&mut self) -> Result<Vec<u8>> {
        self.send(|input| input.write_all(b"done\n").and_then(|()| input.flush()))?;
        let output = self.running.take().map_or(Ok(Vec::new()), |(process, _)| process.finish())?;
        self.unfinished_since = None;
        Ok(output)
    }

    fn send<T>(&mut self, write: impl FnOnce(&mut BufWriter<ChildStdin>) -> io::Result<T>) -> Result<T> {
        let (process, mut input) = match self.running.take() {
            Some(running) => running,
            None => {
                self.repo.create()?;
                // File times lag the clock a little.
                self.unfinished_since = Some(SystemTime::now() - Duration::from_millis(20));
                // Neighbouring files are seldom alike, so deltas are left to the repack.
                let mut process =
                    self.repo.start("fast-import", &["--quiet", "--done", "--depth=0", "--date-format=now"])?;
                let input = BufWriter::with_capacity(BUFFER_BYTES, process.input()?);
                (process, input)
            }
        };
        match write(&mut input) {
            Ok(sent) => {
                self.running = Some((process, input));
                Ok(sent)
            }
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                Err(process.finish().err().unwrap_or(error.into()))
            }
            Err(error) => Err(Error::Io(error)),
        }
    }
}

/// A failed save is tried again and again, and each try would leave its half of a pack.
impl Drop for Writer {
    fn drop(&mut self) {
        self.running = None;
        if let Some(since) = self.unfinished_since {
            self.repo.remove_unfinished(|written| written >= since);
        }
    }
}

fn data(input: &mut impl Write, header: &str, content: &[u8]) -> io::Result<()> {
    writeln!(input, "{header}data {}", content.len())?;
    input.write_all(content)?;
    input.write_all(b"\n")
}

fn file_line(input: &mut impl Write, start: &str, path: &BStr) -> io::Result<()> {
    write!(input, "{start} \"")?;
    input.write_all(&path.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n"))?;
    input.write_all(b"\"\n")
}

struct Both<A, B>(A, B);

impl<A: Write, B: Write> Write for Both<A, B> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes)?;
        self.1.write_all(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
