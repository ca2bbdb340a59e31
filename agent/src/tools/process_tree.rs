//! A command that can be ended with all that it started, even what left its process group.

use std::{collections::HashMap, fs, io, process::ExitStatus};

use rustix::process::{Pid, Signal, getpid, kill_process, set_child_subreaper};
use tokio::process::{Child, Command};

/// Bounds the chase of a tree that forks as fast as it is killed.
const SWEEPS: usize = 32;

/// Dropped before its first process has exited, it kills the whole tree. After that, what the command
/// left in the background lives on.
pub(super) struct ProcessTree(Child);

impl ProcessTree {
    pub(super) fn spawn(mut command: Command) -> io::Result<Self> {
        // As a subreaper, the first process inherits its descendants' orphans, so none can slip away.
        #[expect(unsafe_code)]
        // SAFETY: the closure makes two system calls; it neither allocates nor takes a lock.
        unsafe {
            command.pre_exec(|| Ok(set_child_subreaper(Some(getpid()))?))
        };
        command.process_group(0).spawn().map(Self)
    }

    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait().await
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        let Some(root) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) else { return };
        // Signals fail only for processes that have already gone.
        kill_process(root, Signal::STOP).ok();
        for _ in 0..SWEEPS {
            let alive = descendants(root);
            if alive.is_empty() {
                break;
            }
            for pid in alive {
                kill_process(pid, Signal::KILL).ok();
            }
        }
        kill_process(root, Signal::KILL).ok();
    }
}

fn descendants(root: Pid) -> Vec<Pid> {
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let pid = entry.file_name().to_str().and_then(parse_pid);
        if let Some((pid, parent)) = pid.and_then(|pid| Some((pid, living_parent(&entry.path())?))) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let (mut found, mut next) = (Vec::new(), vec![root]);
    while let Some(parent) = next.pop() {
        let below = children.remove(&parent).unwrap_or_default();
        found.extend(&below);
        next.extend(below);
    }
    found
}

/// The parent of the process in `/proc/PID`, unless that process is a zombie.
fn living_parent(dir: &std::path::Path) -> Option<Pid> {
    let stat = fs::read(dir.join("stat")).ok()?;
    // The fields follow the name, which may itself hold spaces, parentheses and any bytes.
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let mut fields = after_name.split_whitespace();
    let (state, parent) = (fields.next()?, fields.next()?);
    if state == "Z" { None } else { parse_pid(parent) }
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}
