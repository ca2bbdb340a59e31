//! A repository of record that is reached over HTTP.

use std::{fs, path::PathBuf};

use super::{MAIN, Oid, Process, Repo};
use crate::Result;

/// A transfer that has been silent for five minutes has failed.
const STALL: [&str; 2] = ["http.lowSpeedLimit=1", "http.lowSpeedTime=300"];

#[derive(Clone, Debug)]
pub struct Remote {
    pub url: String,
    /// Read for each call, since the kubelet rotates it.
    pub token_file: PathBuf,
}

impl Remote {
    /// Brings the remote's `main` to `repo`, without its history.
    pub(crate) fn fetch(&self, repo: &Repo) -> Result<()> {
        repo.prepare_to_write()?;
        // No other git runs in a copy, so this can only have been left by one that was killed.
        fs::remove_file(repo.dir.join("shallow.lock")).ok();
        let refspec = format!("+{MAIN}:{MAIN}");
        self.run(repo, "fetch", &["--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head", &self.url, &refspec])
    }

    /// Fails unless `commit` follows on from the remote's `main`.
    pub(crate) fn push(&self, repo: &Repo, commit: Oid) -> Result<()> {
        self.run(repo, "push", &["--quiet", &self.url, &format!("{commit}:{MAIN}")])
    }

    fn run(&self, repo: &Repo, command: &'static str, arguments: &[&str]) -> Result<()> {
        let header = format!("Authorization: Bearer {}", fs::read_to_string(&self.token_file)?.trim());
        let mut git = repo.command(&STALL);
        git.envs([
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", "http.extraHeader"),
            ("GIT_CONFIG_VALUE_0", &header),
        ]);
        git.env("GIT_TERMINAL_PROMPT", "0");
        Process::start(git, command, arguments)?.finish().map(drop)
    }
}
