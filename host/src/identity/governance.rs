//! The one way by which a change from a sandbox reaches an agent's repository: it is refused, applied, or
//! held for an admin's review.

use std::sync::Arc;

use ax_crds::Profile;
use ax_git::{
    Git, RepoId,
    ops::{Diff, Draft, Replay, Replayed, Settle},
};
use ax_git_sidecar::{
    git::{Message, Oid},
    report::{Edit, Proposed},
};
use ax_protocol::{AgentId, Failure, IdentityFile, UserId};
use ax_store::{Actor, Proposal, ProposalFilter, ProposalStatus, Store};
use serde_json::json;

use super::{Identities, rules};
use crate::{
    Limits,
    agents::Agents,
    audit::{Audit, deed},
    random,
};

/// What one user may have waiting with one agent.
const MAX_PENDING: u32 = 100;
/// Begins the reason of a change from such a conversation.
pub(super) const TAINTED: &str = "[After reading external content] ";
const MAX_REASON_CHARS: usize = 500;
/// How many of a change's files the audit trail names.
const MAX_RECORDED: usize = 20;

pub(crate) struct Governance {
    pub(crate) store: Store,
    pub(crate) audit: Audit,
    pub(crate) git: Git,
    pub(crate) agents: Agents,
    pub(crate) identities: Arc<Identities>,
    pub(crate) limits: Limits,
}

pub(crate) struct Submission<'a> {
    pub(crate) agent: &'a AgentId,
    pub(crate) user: &'a UserId,
    pub(crate) actor: Arc<Actor>,
    /// Names the act. The same change from the same act is one proposal, however often it is submitted.
    pub(crate) source: &'a str,
    pub(crate) change: Proposed,
    pub(crate) reason: &'a str,
    pub(crate) wants_review: bool,
    /// Whether its session holds any external content.
    pub(crate) is_tainted: bool,
}

pub(crate) enum Verdict {
    /// With the cause.
    Refused(String),
    Unchanged,
    Applied(Oid),
    /// With the proposal's id.
    Held(String),
}

impl Governance {
    /// Whether this user's changes go in without a review.
    pub(crate) fn trusts(&self, agent: &AgentId, user: &UserId) -> bool {
        self.agents
            .get(agent)
            .is_ok_and(|agent| agent.is_admin(user) && agent.resource.spec.profile != Profile::Paranoid)
    }

    pub(crate) async fn submit(&self, submission: Submission<'_>) -> Result<Verdict, Failure> {
        let (actor, edits) = (submission.actor.clone(), &submission.change.edits);
        let files: Vec<&str> = edits.iter().take(MAX_RECORDED).map(|edit| edit.path.as_str()).collect();
        let mut detail = json!({"files": files, "tainted": submission.is_tainted});
        let verdict = self.judge(submission).await?;
        let (word, field, value) = match &verdict {
            Verdict::Unchanged => return Ok(verdict),
            Verdict::Refused(cause) => ("refused", "cause", cause.clone()),
            Verdict::Applied(commit) => ("applied", "commit", commit.to_string()),
            Verdict::Held(id) => ("held", "proposal", id.clone()),
        };
        detail[field] = value.into();
        self.audit.record(deed(actor, "identity_change", word, detail)).await?;
        Ok(verdict)
    }

    async fn judge(&self, submission: Submission<'_>) -> Result<Verdict, Failure> {
        let Submission { agent, user, source, change, reason, wants_review, is_tainted, .. } = submission;
        if let Err(cause) = self.check(agent, &change).await? {
            return Ok(Verdict::Refused(cause));
        }
        let id = random::id_for(&json!([source, change.edits]).to_string());
        if self.store.proposal(&id).await?.is_some() {
            return Ok(Verdict::Held(id));
        }
        let is_direct = !wants_review && !is_tainted && self.trusts(agent, user);
        if !is_direct && self.pending(agent, Some(user)).await? >= MAX_PENDING {
            return Ok(Verdict::Refused(format!("{MAX_PENDING} of this user's proposals are already waiting")));
        }
        let (repo, reason) =
            (RepoId::of_agent(agent), [if is_tainted { TAINTED } else { "" }, &one_line(reason)].concat());
        let files: Vec<String> = change.edits.iter().map(|edit| edit.path.clone()).collect();
        let message = Message { author: user.to_string(), text: describe(&files, &reason) };
        let draft = Draft { name: id.clone(), base: change.base, edits: change.edits, message: message.clone() };
        let Some(commit) = self.git.run(&repo, draft).await? else { return Ok(Verdict::Unchanged) };
        if is_direct {
            match self.apply(agent, &id, commit, message).await? {
                Replayed::Committed(commit) => return Ok(Verdict::Applied(commit)),
                Replayed::Unchanged => return Ok(Verdict::Unchanged),
                // Someone else has changed the same lines, so the change is kept for an admin to look at.
                Replayed::Conflicts(_) => {}
            }
        }
        let diff = self.git.run(&repo, Diff { commit, prefix: String::new(), all_as_text: true }).await?;
        let proposal = Proposal {
            id: id.clone(),
            agent: agent.clone(),
            author: user.clone(),
            status: ProposalStatus::Pending,
            oid: commit.to_string(),
            reason,
            files,
            diff: json!(diff),
            created_at: jiff::Timestamp::now().as_millisecond(),
            decided_by: None,
        };
        self.store.add_proposal(&proposal).await?;
        tracing::info!(proposal = id, %agent, %user, "identity_proposed");
        Ok(Verdict::Held(id))
    }

    /// The inner error is the cause of a refusal.
    async fn check(&self, agent: &AgentId, change: &Proposed) -> Result<Result<(), String>, Failure> {
        let each = change.edits.iter().try_for_each(|edit| rules::check_edit(edit, self.limits.max_identity_bytes));
        for Edit { path, content, .. } in change.edits.iter().filter(|_| each.is_ok()) {
            if let Err(cause) = rules::check_intent(path, content.as_ref().map_or(&[], |content| &content.0)).await {
                return Ok(Err(cause));
            }
        }
        let is_written = |edit: &&Edit| edit.content.is_some() && IdentityFile::named(&edit.path).is_some();
        let written: Vec<&str> = change.edits.iter().filter(is_written).map(|edit| edit.path.as_str()).collect();
        let Some(base) = change.base.filter(|_| each.is_ok() && !written.is_empty()) else { return Ok(each) };
        let before = self.identities.names_at(agent, base).await?;
        let kept = before.iter().map(String::as_str).filter(|name| change.edits.iter().all(|edit| edit.path != *name));
        Ok(rules::check_spellings(&kept.chain(written).collect::<Vec<_>>()))
    }

    /// Puts a draft on top of `main`.
    pub(super) async fn apply(
        &self,
        agent: &AgentId,
        id: &str,
        draft: Oid,
        message: Message,
    ) -> Result<Replayed, Failure> {
        let replay = Replay { commits: vec![draft], revert: false, message };
        let replayed = self.git.run(&RepoId::of_agent(agent), replay).await?;
        if !matches!(replayed, Replayed::Conflicts(_)) {
            self.drop_draft(agent, id).await;
            self.changed(agent).await;
        }
        Ok(replayed)
    }

    /// Call it once `main` has moved, so that the copy for outages is not left behind.
    pub(crate) async fn changed(&self, agent: &AgentId) {
        tracing::info!(%agent, "identity_changed");
        // If this fails, the next turn reads it.
        self.identities.of(agent).await.ok();
    }

    pub(super) async fn drop_draft(&self, agent: &AgentId, id: &str) {
        // A ref that is left over is hidden, and does no harm.
        self.git.run(&RepoId::of_agent(agent), Settle { name: id.to_owned(), accepted: None }).await.ok();
    }

    /// Counts up to [`MAX_PENDING`].
    pub(super) async fn pending(&self, agent: &AgentId, author: Option<&UserId>) -> Result<u32, Failure> {
        let (agents, status) = (Some(std::slice::from_ref(agent)), Some(ProposalStatus::Pending));
        let filter = ProposalFilter { agents, author, status, limit: MAX_PENDING, ..ProposalFilter::default() };
        Ok(self.store.proposals(&filter).await?.len() as u32)
    }
}

fn one_line(text: &str) -> String {
    text.trim().chars().take(MAX_REASON_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// A commit's message.
pub(super) fn describe(files: &[String], reason: &str) -> String {
    let what = if let [file] = files { one_line(file) } else { format!("{} files", files.len()) };
    format!("Change {what}\n\n{reason}").trim().to_owned()
}
