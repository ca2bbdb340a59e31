//! A sandbox's two repositories as one tree: the workspace, and the agent's own under `.ax/`. Every call blocks.

#[cfg(test)]
mod tests;

use std::{collections::HashSet, io, path::PathBuf};

use ax_protocol::sandbox::AGENT_FOLDER;
use bstr::BString;

use crate::{
    Result, edits,
    git::Oid,
    listing::EXECUTABLE,
    mirror::{Found, MOST_HASHED, Mirror, Origin, Published},
    notes::{self, Omission},
    report::{Heads, Saved, Terms},
    tree::{Access, Folder},
};

const AGENT: &[u8] = AGENT_FOLDER.as_bytes();

#[derive(Clone, Debug)]
pub struct Places {
    pub tree: PathBuf,
    /// The user and group that restored files are given, if not this process's.
    pub owner: Option<u32>,
    /// A folder out of the agent's reach, from which a restarted process goes on.
    pub state: PathBuf,
    pub workspace: Origin,
    pub agent: Origin,
}

pub(crate) struct Checkout {
    places: Places,
    workspace: Mirror,
    agent: Mirror,
    /// Each omission is told of once.
    told: HashSet<(BString, Omission)>,
    /// Whether a save has begun that the host has not acknowledged.
    is_owing: bool,
    unacknowledged: Saved,
    /// The changes under `.ax/` that were last reported.
    proposed: Found,
}

impl Checkout {
    pub(crate) fn open(places: Places) -> Result<Self> {
        let mut checkout = Self {
            workspace: Mirror::open(&places.workspace, places.state.join("workspace.json"))?,
            agent: Mirror::open(&places.agent, places.state.join("agent.json"))?,
            places,
            told: HashSet::new(),
            is_owing: false,
            unacknowledged: Saved::default(),
            proposed: Found::default(),
        };
        let root = checkout.root(Access::Write)?;
        checkout.workspace.recover(&root)?;
        root.child(AGENT)?.map(|folder| checkout.agent.recover(&folder)).transpose()?;
        Ok(checkout)
    }

    /// Starts no process if the tree is already there.
    pub(crate) fn pull(&mut self, heads: Heads) -> Result<()> {
        self.resolve_doubt(heads)?;
        let root = self.root(Access::Write)?;
        let (workspace, agent) = (&mut self.workspace, &mut self.agent);
        if agent.is_at(heads.agent) && root.child(AGENT)?.is_some() {
            return workspace.pull(&root, heads.workspace);
        }
        std::thread::scope(|scope| {
            let agent = scope.spawn(|| pull_agent(agent, &root, heads.agent));
            let workspace = workspace.pull(&root, heads.workspace);
            workspace.and(agent.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    /// Call it before a save that follows one which has failed.
    pub(crate) fn resolve_doubt(&mut self, heads: Heads) -> Result<()> {
        self.workspace.resolve_doubt(heads.workspace).map(|published| self.note(published))
    }

    /// Returns all that has been saved since the last [`Checkout::acknowledge`]. Starts no process if no
    /// file of the workspace has changed.
    pub(crate) fn save(&mut self, terms: &Terms) -> Result<Saved> {
        self.is_owing = true;
        let root = self.root(Access::Read)?;
        self.save_workspace(&root, terms)?;
        let mut saved = self.unacknowledged.clone();
        self.proposed = Found::default();
        // Emptying the workspace is no proposal to delete the agent.
        if let Some(folder) = root.child(AGENT)? {
            let found = self.agent.find(&folder, MOST_HASHED, None)?;
            match edits::gather(&folder, &found, self.agent.commit())? {
                Ok(proposed) => saved.proposed = proposed,
                Err(cause) => saved.notes.push(format!("The changes under `.ax/` were refused: {cause}.")),
            }
            self.proposed = found;
        }
        Ok(saved)
    }

    /// Whether a save might have anything to do.
    pub(crate) fn has_news(&mut self) -> Result<bool> {
        let root = self.root(Access::Read)?;
        let differs = |mirror: &mut Mirror, root: &Folder| {
            mirror.find(root, MOST_HASHED, None).map(|found| !found.changes.is_empty() || !found.omitted.is_empty())
        };
        Ok(self.is_owing
            || differs(&mut self.workspace, &root)?
            || root.child(AGENT)?.map_or(Ok(false), |folder| differs(&mut self.agent, &folder))?)
    }

    /// The host has stored the last save. The next pull puts `.ax/` back to what is committed.
    pub(crate) fn acknowledge(&mut self) -> Result<()> {
        let (saved, proposed) = (std::mem::take(&mut self.unacknowledged), std::mem::take(&mut self.proposed));
        self.is_owing = false;
        if !saved.commits.is_empty()
            && let Err(error) = self.workspace.repack_copy()
        {
            tracing::warn!("repacking: {error}");
        }
        if proposed.changes.is_empty() { Ok(()) } else { self.agent.accept(proposed) }
    }

    fn save_workspace(&mut self, root: &Folder, terms: &Terms) -> Result<()> {
        let mut writer = self.workspace.writer();
        let mut found = self.workspace.find(root, terms.max_bytes, Some(&mut writer))?;
        let omitted = std::mem::take(&mut found.omitted);
        if found.changes.is_empty() {
            writer.flush()?;
        } else {
            let published = self.workspace.publish(writer, &found.changes, &terms.message)?;
            self.note(published);
            self.workspace.accept(found)?;
        }
        let news = omitted.iter().filter(|omission| !self.told.contains(omission)).cloned();
        self.unacknowledged.notes.extend(notes::omissions(news));
        self.told = omitted.into_iter().collect();
        Ok(())
    }

    fn note(&mut self, Published { commit, conflicts }: Published) {
        self.unacknowledged.commits.extend(commit);
        self.unacknowledged.notes.extend(notes::conflicts(&conflicts));
    }

    fn root(&self, access: Access) -> io::Result<Folder> {
        Folder::root(&self.places.tree, access, self.places.owner)
    }
}

/// Edits that have not been proposed yet hold `.ax/` at the commit that they were made to.
fn pull_agent(agent: &mut Mirror, root: &Folder, head: Option<Oid>) -> Result<()> {
    match root.child(AGENT)? {
        Some(folder) if !agent.find(&folder, MOST_HASHED, None)?.changes.is_empty() => return Ok(()),
        Some(_) => {}
        None => {
            agent.forget_tree()?;
            root.remove_file(AGENT)?;
            root.make(AGENT, EXECUTABLE)?;
        }
    }
    root.child(AGENT)?.map_or(Ok(()), |folder| agent.pull(&folder, head))
}
