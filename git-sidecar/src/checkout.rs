//! A sandbox's two repositories as one tree: the workspace, and the agent's own under `.ax/`. Every call blocks.

use std::{collections::HashSet, fs, io, path::PathBuf};

use ax_protocol::sandbox::AGENT_FOLDER;
use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::{
    Result, edits,
    git::Oid,
    listing::{EXECUTABLE, Entry},
    mirror::{Bookmark, Found, Mirror, Origin},
    notes::{self, Omission},
    report::{Heads, Saved, Terms},
    tree::{Access, Folder},
};

/// For looks at the tree that store nothing. It bounds the time that a huge sparse file can take.
const MOST_HASHED: u64 = 4 << 30;

#[derive(Clone, Debug)]
pub struct Places {
    pub tree: PathBuf,
    /// The user and group that restored files are given, if not this process's.
    pub owner: Option<u32>,
    /// A file out of the agent's reach, from which a restarted process goes on.
    pub state: PathBuf,
    pub workspace: Origin,
    pub agent: Origin,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// Differs after the machine has restarted.
    boot: String,
    workspace: Bookmark,
    agent: Bookmark,
}

pub(crate) struct Checkout {
    places: Places,
    workspace: Mirror,
    agent: Mirror,
    /// The boot in which the tree was last written.
    boot: String,
    /// Each omission is told of once.
    told: HashSet<(BString, Omission)>,
    /// Whether the host may be waiting for a report.
    is_owing: bool,
    unacknowledged: Saved,
    /// The changes under `.ax/` that are in it.
    proposed: Found,
}

impl Checkout {
    pub(crate) fn open(places: Places) -> Result<Self> {
        let state: State = match fs::read(&places.state) {
            // A power cut can leave it empty. Then all files count as new, and none is lost.
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => State { boot: boot(), ..State::default() },
            Err(error) => return Err(error.into()),
        };
        Ok(Self {
            workspace: Mirror::open(&places.workspace, state.workspace)?,
            agent: Mirror::open(&places.agent, state.agent)?,
            places,
            boot: state.boot,
            told: HashSet::new(),
            is_owing: false,
            unacknowledged: Saved::default(),
            proposed: Found::default(),
        })
    }

    /// Starts no process if the tree is already there.
    pub(crate) fn pull(&mut self, heads: Heads) -> Result<()> {
        if self.workspace.is_at(heads.workspace) && self.agent.is_at(heads.agent) {
            return Ok(());
        }
        let root = self.root(Access::Write)?;
        let (workspace, agent) = (&mut self.workspace, &mut self.agent);
        let pulled = std::thread::scope(|scope| {
            let agent = scope.spawn(|| pull_agent(agent, &root, heads.agent));
            let workspace = workspace.pull(&root, heads.workspace);
            workspace.and(agent.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        self.remember()?;
        pulled
    }

    /// Returns all that has been saved since the last [`Checkout::acknowledge`]. Starts no process if no
    /// file of the workspace has changed.
    pub(crate) fn save(&mut self, terms: &Terms) -> Result<Saved> {
        self.is_owing = true;
        let root = self.root(Access::Read)?;
        let mut writer = self.workspace.writer();
        let mut found = self.workspace.find(&root, terms.max_bytes, Some(&mut writer))?;
        self.distrust_after_restart(&mut found);
        let omitted = std::mem::take(&mut found.omitted);
        if !found.changes.is_empty() {
            let (commit, conflicts) = self.workspace.publish(writer, &found.changes, &terms.message)?;
            self.unacknowledged.commits.extend(commit);
            self.unacknowledged.notes.extend(notes::conflicts(&conflicts));
            self.workspace.accept(found);
            self.remember()?;
        }
        let news: Vec<_> = omitted.iter().filter(|omission| !self.told.contains(omission)).cloned().collect();
        self.unacknowledged.notes.extend(notes::omissions(news));
        self.told = omitted.into_iter().collect();

        let mut saved = self.unacknowledged.clone();
        self.proposed = Found::default();
        match root.child(AGENT_FOLDER.as_bytes())? {
            // Emptying the workspace is no proposal to delete the agent.
            None => self.agent.forget_tree(),
            Some(folder) => {
                let mut found = self.agent.find(&folder, MOST_HASHED, None)?;
                self.distrust_after_restart(&mut found);
                match edits::gather(&folder, &found, self.agent.commit())? {
                    Ok(proposed) => saved.proposed = proposed,
                    Err(cause) => saved.notes.push(format!("The changes under `.ax/` were refused: {cause}.")),
                }
                self.proposed = found;
            }
        }
        Ok(saved)
    }

    /// Whether a save might have anything to do.
    pub(crate) fn has_news(&mut self) -> Result<bool> {
        let root = self.root(Access::Read)?;
        let differs = |mirror: &mut Mirror, root: &Folder| {
            mirror.find(root, MOST_HASHED, None).map(|found| !found.changes.is_empty() || !found.omitted.is_empty())
        };
        let agent = root.child(AGENT_FOLDER.as_bytes())?;
        Ok(self.is_owing
            || differs(&mut self.workspace, &root)?
            || agent.map_or(Ok(false), |folder| differs(&mut self.agent, &folder))?)
    }

    /// The host has stored the last save. The next pull puts `.ax/` back to what is committed.
    pub(crate) fn acknowledge(&mut self) -> Result<()> {
        (self.unacknowledged, self.is_owing) = (Saved::default(), false);
        let proposed = std::mem::take(&mut self.proposed);
        if proposed.changes.is_empty() {
            return Ok(());
        }
        self.agent.accept(proposed);
        self.remember()
    }

    /// Restored files are not synced, so after a power cut they may be missing or empty without anyone's doing.
    fn distrust_after_restart(&self, found: &mut Found) {
        if self.boot != boot() {
            let empty = Oid::of_blob(b"");
            let is_damage = |after: Option<Entry>| after.is_none_or(|entry| entry.oid() == Some(empty));
            found.changes.retain(|change| change.before.is_none() || !is_damage(change.after));
        }
    }

    fn root(&self, access: Access) -> io::Result<Folder> {
        Folder::root(&self.places.tree, access, self.places.owner)
    }

    fn remember(&self) -> Result<()> {
        let state =
            State { boot: self.boot.clone(), workspace: self.workspace.bookmark(), agent: self.agent.bookmark() };
        let draft = self.places.state.with_extension("new");
        fs::write(&draft, serde_json::to_vec(&state).map_err(io::Error::other)?)?;
        Ok(fs::rename(draft, &self.places.state)?)
    }
}

/// Edits that have not been proposed yet hold `.ax/` at the commit that they were made to.
fn pull_agent(agent: &mut Mirror, root: &Folder, head: Option<Oid>) -> Result<()> {
    if agent.is_at(head) {
        return Ok(());
    }
    let name = AGENT_FOLDER.as_bytes();
    match root.child(name)? {
        Some(folder) if !agent.find(&folder, MOST_HASHED, None)?.changes.is_empty() => return Ok(()),
        Some(_) => {}
        None => {
            agent.forget_tree();
            root.remove_file(name)?;
            root.make(name, EXECUTABLE)?;
        }
    }
    root.child(name)?.map_or(Ok(()), |folder| agent.pull(&folder, head))
}

fn boot() -> String {
    static BOOT: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());
    BOOT.clone()
}
