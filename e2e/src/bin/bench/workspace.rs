//! Restoring and saving a workspace in local mode, beside the git commands that would do the same.
//!
//! ax is timed at the model, so its figures include all that the host does around the git work.

use std::{
    fs,
    time::{Duration, Instant},
};

use ax_e2e::{
    client::Client,
    git::git,
    local::{Host, agent},
    model::{bash, say, script},
    stdout_of,
};
use serde_json::Value;

use crate::report::{self, Samples};

const PUSH: &str = "push -q origin HEAD:main";

pub(crate) async fn run() {
    for (files, rounds) in [(100, 30), (10_000, 9)] {
        let host = Host::with(&[agent("main", &["anthropic/scripted"], Value::Null)], &[]).await;
        let bench = Bench { host, files, rounds };
        bench.first_save().await;
        bench.restore().await;
        bench.save("3 files changed", "for f in d0/f0 d0/f1 d0/f2; do echo $RANDOM >> $f; done").await;
        bench.diff_and_undo().await;
        bench.clone_over_http().await;
    }
}

/// A command that makes files of 1 to 8 KB that compress as source code does, 50 to a folder.
pub(crate) fn make_files(count: usize) -> String {
    format!(
        r#"awk 'BEGIN {{ srand(); for (n = 0; n < {count}; n++) {{
            if (n % 50 == 0) system("mkdir d" n / 50); name = "d" int(n / 50) "/f" n % 50
            for (l = 30 + rand() * 210; l > 0; l--) printf "let value%d = compute(%d, item);\n", rand() * 999, l > name
            close(name) }} }}'"#
    )
}

struct Bench {
    host: Host,
    files: usize,
    rounds: usize,
}

impl Bench {
    async fn first_save(&self) {
        let (mut ours, mut plain, make) = (Samples::default(), Samples::default(), make_files(self.files));
        for round in 0..5 {
            // The last round's are the admin's, and stay for what follows.
            let user = self.host.as_user(&format!("user{round}")).await;
            ours.push(self.end_of_turn(if round == 4 { &self.host } else { &user }, &make).await);
            for folder in ["plain.git", "plain"] {
                fs::remove_dir_all(self.host.path(folder)).ok();
            }
            self.git("", "init -q --bare plain.git").await;
            self.git("", "clone -q plain.git plain").await;
            plain.push(self.plain_commit(&make).await);
        }
        report::time(&format!("Save {} new files", self.files), &ours, "git add, commit, push", plain.median());
    }

    async fn save(&self, label: &str, command: &str) {
        let (mut ours, mut plain) = (Samples::default(), Samples::default());
        for _ in 0..self.rounds {
            ours.push(self.end_of_turn(&self.host, command).await);
            plain.push(self.plain_commit(command).await);
        }
        report::time(&format!("Save {} files, {label}", self.files), &ours, "git add, commit, push", plain.median());
    }

    async fn diff_and_undo(&self) {
        let [mut diff, mut show, mut undo, mut revert] = [(); 4].map(|()| Samples::default());
        for _ in 0..self.rounds {
            let edit = "echo $RANDOM >> d0/f0";
            let turn = self.host.send("s", &script([bash(edit)])).await.header("x-request-id").to_owned();
            self.plain_commit(edit).await;
            diff.time(self.host.get(&format!("/v1/turns/{turn}/diff"))).await.ok();
            show.time(self.git("plain.git", "show")).await;
            undo.time(self.host.post(&format!("/v1/turns/{turn}/undo"), serde_json::json!({}))).await.ok();
            revert.time(self.plain(&["revert --no-edit HEAD", PUSH])).await;
        }
        report::time(&format!("Diff of a turn, among {} files", self.files), &diff, "git show", show.median());
        report::time(
            &format!("Undo of a turn, among {} files", self.files),
            &undo,
            "git revert, push",
            revert.median(),
        );
    }

    async fn clone_over_http(&self) {
        let (mut ours, mut plain) = (Samples::default(), Samples::default());
        let urls = [self.host.git_url("main/workspace.git"), self.host.workspace_repository().display().to_string()];
        for round in 0..self.rounds {
            for (kind, (url, samples)) in urls.iter().zip([&mut ours, &mut plain]).enumerate() {
                samples.time(self.git("", &format!("clone -q --bare --no-local {url} bare{kind}-{round}"))).await;
            }
        }
        report::time(
            &format!("Clone of {} files over /git/", self.files),
            &ours,
            "the same over a pipe",
            plain.median(),
        );
    }

    /// From the first model call of a new session to the second, with `true` run in between.
    async fn restore(&self) {
        let (mut ours, mut plain) = (Samples::default(), Samples::default());
        let repositories = self.host.path("data/git");
        let workspace = self.host.workspace_repository();
        for round in 0..self.rounds {
            self.quiet().await;
            self.host.model.take_received();
            self.host.run(&format!("restore{round}"), [bash("true")]).await;
            let calls = self.host.model.take_received();
            ours.push(calls[1].at - calls[0].at);

            self.quiet().await;
            let clone = async {
                self.git("", &format!("clone -q {} clone{round}", workspace.display())).await;
                self.git("", &format!("clone -q {}/main.git clone{round}/.ax", repositories.display())).await;
            };
            plain.time(clone).await;
        }
        report::time(&format!("Restore {} files", self.files), &ours, "git clone of both repositories", plain.median());
    }

    /// From the model's last call to the end of the answer.
    async fn end_of_turn(&self, client: &Client, command: &str) -> Duration {
        assert_eq!(client.run("s", [bash(&format!("{command}; sync; sleep 0.05")), say("done")]).await, "done");
        self.host.model.take_received().pop().unwrap().at.elapsed()
    }

    /// Only the server syncs, as with ax.
    async fn plain_commit(&self, command: &str) -> Duration {
        let mut shell = tokio::process::Command::new("bash");
        stdout_of(shell.args(["-c", command]).current_dir(self.host.path("plain")).output().await.unwrap());
        self.git("plain.git", "config core.fsync committed,reference").await;
        self.quiet().await;
        let started = Instant::now();
        self.plain(&["add --all", "commit -q -m save", PUSH]).await;
        started.elapsed()
    }

    async fn plain(&self, steps: &[&str]) {
        for step in steps {
            self.git("plain", &format!("-c core.fsync=none -c gc.auto=0 -c maintenance.auto=false {step}")).await;
        }
    }

    async fn git(&self, folder: &str, arguments: &str) {
        stdout_of(git().current_dir(self.host.path(folder)).args(arguments.split(' ')).output().await.unwrap());
    }

    /// Lets the last sample's writes reach the disk.
    async fn quiet(&self) {
        rustix::fs::sync();
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
