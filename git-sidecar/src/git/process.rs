//! One running git command.

use std::{
    ffi::OsStr,
    io::{self, BufReader, Read},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    thread::{self, JoinHandle},
};

use crate::{Error, Result};

const BUFFER_BYTES: usize = 64 << 10;
/// How much of git's complaint is kept.
const SAID_BYTES: u64 = 2000;

/// Dropping it kills the command.
pub struct Process {
    command: &'static str,
    child: Child,
    said: Option<JoinHandle<Vec<u8>>>,
    pub output: BufReader<ChildStdout>,
}

impl Process {
    pub(super) fn start(mut git: Command, command: &'static str, arguments: &[impl AsRef<OsStr>]) -> Result<Self> {
        git.arg(command).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = git.spawn().map_err(Error::NoGit)?;
        let (stdout, mut stderr) = child.stdout.take().zip(child.stderr.take()).ok_or_else(no_pipe)?;
        let said = thread::spawn(move || {
            let mut said = Vec::new();
            stderr.by_ref().take(SAID_BYTES).read_to_end(&mut said).ok();
            io::copy(&mut stderr, &mut io::sink()).ok();
            said
        });
        Ok(Self { command, child, said: Some(said), output: BufReader::with_capacity(BUFFER_BYTES, stdout) })
    }

    pub(super) fn input(&mut self) -> io::Result<ChildStdin> {
        self.child.stdin.take().ok_or_else(no_pipe)
    }

    /// The rest of the output, once the command has succeeded.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        drop(self.child.stdin.take());
        let mut rest = Vec::new();
        self.output.read_to_end(&mut rest)?;
        if self.child.wait()?.success() {
            return Ok(rest);
        }
        let said = self.said.take().and_then(|reader| reader.join().ok()).unwrap_or_default();
        Err(Error::Git { command: self.command, said: String::from_utf8_lossy(&said).trim().to_owned() })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Neither does anything to a command that has been waited for.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn no_pipe() -> io::Error {
    io::ErrorKind::BrokenPipe.into()
}
