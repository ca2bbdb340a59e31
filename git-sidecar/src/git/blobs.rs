//! Reading files' content out of a repository.

use std::{
    io::{self, BufRead, BufReader, Read, Take, Write},
    process::ChildStdout,
    thread,
};

use super::{Oid, Process, Repo};
use crate::Result;

/// Yields the blobs that were asked for, in that order.
pub struct Blobs {
    process: Process,
    /// Bytes of the last blob, and its closing newline, that nobody has read.
    unread: u64,
}

/// One blob's bytes. Those that are left unread are skipped.
pub struct Blob<'a> {
    pub size: u64,
    content: Take<&'a mut BufReader<ChildStdout>>,
    unread: &'a mut u64,
}

impl Repo {
    pub fn blobs(&self, oids: impl IntoIterator<Item = Oid>) -> Result<Blobs> {
        let request: String = oids.into_iter().map(|oid| format!("{oid}\n")).collect();
        let mut process = self.start("cat-file", &["--batch=%(objectsize)", "--buffer"])?;
        let mut input = process.input()?;
        // If git stops reading, its output ends early, and that is the error.
        thread::spawn(move || input.write_all(request.as_bytes()));
        Ok(Blobs { process, unread: 0 })
    }
}

impl Blobs {
    pub fn next_blob(&mut self) -> io::Result<Blob<'_>> {
        let output = &mut self.process.output;
        io::copy(&mut output.take(self.unread), &mut io::sink())?;
        let mut header = String::new();
        output.read_line(&mut header)?;
        let size: u64 =
            header.trim_end().parse().map_err(|_| io::Error::other(format!("git has no such blob: {header:?}")))?;
        self.unread = size + 1;
        Ok(Blob { size, content: output.take(size), unread: &mut self.unread })
    }
}

impl Blob<'_> {
    /// Fails if git stops in the middle of the blob.
    pub fn copy_to(mut self, to: &mut impl Write) -> io::Result<()> {
        while self.content.limit() > 0 {
            let piece = self.content.fill_buf()?;
            let length = piece.len();
            if length == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            to.write_all(piece)?;
            self.content.consume(length);
            *self.unread -= length as u64;
        }
        Ok(())
    }

    /// `None` if it is larger than `limit`.
    pub fn up_to(self, limit: u64) -> io::Result<Option<Vec<u8>>> {
        if self.size > limit {
            return Ok(None);
        }
        let mut content = Vec::with_capacity(self.size as usize);
        self.copy_to(&mut content)?;
        Ok(Some(content))
    }
}
