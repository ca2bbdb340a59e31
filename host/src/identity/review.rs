//! An admin's decision on a proposal.

use ax_git::ops::Replayed;
use ax_git_sidecar::git::Message;
use ax_protocol::{Code, Failure, UserId};
use ax_store::{
    Actor, Proposal,
    ProposalStatus::{Applying, Approved, Denied, Pending},
};
use serde::Deserialize;

use super::{Governance, governance::describe};
use crate::{
    audit::{self, deed},
    workspaces::{oid, paths},
};

#[derive(Clone, Copy, Debug, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    Approve,
    Deny,
}

impl Governance {
    /// Fails with `conflict` if it has been decided, or if it no longer fits the files, and then stays pending.
    pub(crate) async fn decide(&self, proposal: &Proposal, decision: Decision, admin: &UserId) -> Result<(), Failure> {
        let Proposal { id, agent, author, files, reason, .. } = proposal;
        let (from, to) = match decision {
            Decision::Approve => ([Pending, Applying], Applying),
            Decision::Deny => ([Pending; 2], Denied),
        };
        if !self.store.move_proposal(id, from, to, Some(admin)).await? {
            return Err(Code::Conflict.because(match proposal.status {
                Applying => "an approval of this proposal was cut short; approve it again",
                _ => "this proposal has already been decided",
            }));
        }
        if to == Denied {
            self.drop_draft(agent, id).await;
        } else {
            let text = format!("{}\n\nApproved-by: {admin}", describe(files, reason));
            let message = Message { author: author.to_string(), text };
            if let Replayed::Conflicts(changed) = self.apply(agent, id, oid(&proposal.oid)?, message).await? {
                self.store.move_proposal(id, [Applying; 2], Pending, None).await?;
                let cause =
                    format!("{} changed after this was proposed; deny it, and ask for a new one", paths(&changed));
                return Err(Code::Conflict.because(cause));
            }
            self.store.move_proposal(id, [Applying, Pending], Approved, Some(admin)).await?;
        }
        tracing::info!(proposal = id, %agent, %admin, ?decision, "proposal_decided");
        let (actor, verdict) = (
            Actor { agent: agent.to_string(), ..audit::person(admin) },
            if to == Denied { "denied" } else { "approved" },
        );
        self.audit.record(deed(actor, "proposal", verdict, serde_json::json!({"id": id, "author": author}))).await
    }
}
