//! A turn's steps, recorded as they happen, and the transcript that they add up to.

use std::collections::{BTreeMap, HashMap};

use ax_protocol::{Failure, Message, Reply, SessionId, ToolCall, ToolOutput, ToolResult, TurnId, Usage, ipc::CallRef};
use serde::{Deserialize, Serialize};

use crate::{Result, Store, TurnRequest, TurnStatus, now};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Reply {
        round: u32,
        reply: Reply,
    },
    /// A tool call is about to run. `ipc_id` tells a retry of the request from a second attempt.
    Approval {
        call: CallRef,
        ipc_id: Option<String>,
    },
    Result {
        call: CallRef,
        output: ToolOutput,
    },
    /// Tokens that no reply accounts for: calls through the LLM proxy, and calls that broke off.
    Spend {
        id: String,
        model: String,
        usage: Usage,
    },
}

impl Step {
    fn key(&self) -> String {
        match self {
            Self::Reply { round, .. } => format!("reply/{round}"),
            Self::Approval { call, .. } => format!("approval/{}/{}", call.round, call.index),
            Self::Result { call, .. } => format!("result/{}/{}", call.round, call.index),
            Self::Spend { id, .. } => format!("spend/{id}"),
        }
    }
}

/// The steps of one turn, in the order of the conversation whatever the order of their arrival.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    replies: BTreeMap<u32, Reply>,
    approvals: HashMap<CallRef, Option<String>>,
    results: HashMap<CallRef, ToolOutput>,
    spent: Usage,
}

impl Journal {
    /// From steps' JSON, one after the other. The database joins them, since a row costs more than its bytes.
    fn parse(steps: &str) -> Result<Self> {
        let mut journal = Self::default();
        for step in serde_json::Deserializer::from_str(steps).into_iter() {
            journal.add(step?);
        }
        Ok(journal)
    }

    pub fn add(&mut self, step: Step) {
        match step {
            Step::Reply { round, reply } => drop(self.replies.insert(round, reply)),
            Step::Approval { call, ipc_id } => drop(self.approvals.insert(call, ipc_id)),
            Step::Result { call, output } => drop(self.results.insert(call, output)),
            Step::Spend { usage, .. } => self.spent = self.spent + usage,
        }
    }

    pub fn reply(&self, round: u32) -> Option<&Reply> {
        self.replies.get(&round)
    }

    pub fn replies(&self) -> impl DoubleEndedIterator<Item = &Reply> + ExactSizeIterator {
        self.replies.values()
    }

    /// Whether the request with this id is the one that had `call` approved.
    pub fn approved_by(&self, call: CallRef, ipc_id: &str) -> bool {
        self.approvals.get(&call).is_some_and(|first| first.as_deref() == Some(ipc_id))
    }

    /// Whether every round before `round` has its reply, and a result for each of its calls.
    pub fn is_settled_before(&self, round: u32) -> bool {
        (0..round).all(|round| {
            let has_result = |(index, _)| self.results.contains_key(&CallRef { round, index });
            self.reply(round).is_some_and(|reply| (0..).zip(reply.calls()).all(has_result))
        })
    }

    /// Every tool call in order, with its output if it has one.
    pub fn calls(&self) -> impl Iterator<Item = (&ToolCall, Option<&ToolOutput>)> {
        self.replies.iter().flat_map(move |(&round, reply)| {
            (0..).zip(reply.calls()).map(move |(index, call)| (call, self.results.get(&CallRef { round, index })))
        })
    }

    pub fn usage(&self) -> Usage {
        self.spent + self.replies().map(|reply| reply.usage).sum()
    }

    /// The replies, each followed by the results that it got. A call that was approved and never
    /// reported on may have acted, and its result says so.
    pub fn messages(&self) -> Vec<Message> {
        let mut messages = Vec::new();
        for (&round, reply) in &self.replies {
            messages.push(Message::Assistant { model: Some(reply.model.clone()), blocks: reply.blocks.clone() });
            for (index, tool_call) in (0..).zip(reply.calls()) {
                let call = CallRef { round, index };
                let output = self.results.get(&call).cloned().or_else(|| {
                    let unknown = "The call was interrupted, and its outcome is unknown. Check before you repeat it.";
                    self.approvals.contains_key(&call).then(|| ToolOutput::error(unknown))
                });
                messages
                    .extend(output.map(|output| Message::Tool(ToolResult { call_id: tool_call.id.clone(), output })));
            }
        }
        messages
    }
}

#[derive(Debug)]
pub struct TurnRecord {
    pub id: TurnId,
    pub number: i64,
    pub status: TurnStatus,
    pub started_at: i64,
    pub failure: Option<Failure>,
    pub request: TurnRequest,
    pub journal: Journal,
}

impl Store {
    /// Returns false, and changes nothing, when the step's place is taken or the turn has ended.
    pub async fn record(&self, turn: &TurnId, step: &Step) -> Result<bool> {
        let sql = "INSERT INTO steps (turn_id, key, recorded_at, body)
                   SELECT id, $2, $3, $4 FROM turns WHERE id = $1 AND status = 'running' ON CONFLICT DO NOTHING";
        Ok(insert(sql, turn, step)?.execute(&self.writer).await?.rows_affected() > 0)
    }

    /// Records steps of any turns in one commit, also of turns that have ended.
    pub async fn record_late(&self, steps: &[(TurnId, Step)]) -> Result<()> {
        let sql = "INSERT INTO steps (turn_id, key, recorded_at, body)
                   SELECT id, $2, $3, $4 FROM turns WHERE id = $1 ON CONFLICT DO NOTHING";
        let mut tx = self.writer.begin().await?;
        for (turn, step) in steps {
            insert(sql, turn, step)?.execute(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }

    pub async fn journal(&self, turn: &TurnId) -> Result<Journal> {
        let query = sqlx::query_scalar("SELECT COALESCE(string_agg(body, ' '), '') FROM steps WHERE turn_id = $1");
        let steps: String = query.bind(turn.as_str()).fetch_one(&self.reader).await?;
        Journal::parse(&steps)
    }

    /// The session's turns whose numbers are in `numbers`, oldest first.
    pub async fn turns(&self, session: &SessionId, numbers: std::ops::Range<i64>) -> Result<Vec<TurnRecord>> {
        type Row = (i64, String, String, i64, Option<String>, String, String);
        let rows: Vec<Row> = sqlx::query_as(
            "SELECT number, id, status, started_at, failure, request,
                    (SELECT COALESCE(string_agg(body, ' '), '') FROM steps WHERE turn_id = turns.id)
             FROM turns WHERE session_id = $1 AND number >= $2 AND number < $3 ORDER BY number",
        )
        .bind(session.as_str())
        .bind(numbers.start)
        .bind(numbers.end)
        .fetch_all(&self.reader)
        .await?;
        let records = rows.into_iter().map(|(number, id, status, started_at, failure, request, steps)| {
            Ok(TurnRecord {
                id: TurnId::new(id),
                number,
                status: TurnStatus::parse(&status),
                started_at,
                failure: failure.as_deref().map(serde_json::from_str).transpose()?,
                request: serde_json::from_str(&request)?,
                journal: Journal::parse(&steps)?,
            })
        });
        records.collect()
    }
}

type Query = sqlx::query::Query<'static, sqlx::Any, sqlx::any::AnyArguments>;

fn insert(sql: &'static str, turn: &TurnId, step: &Step) -> Result<Query> {
    Ok(sqlx::query(sql).bind(turn.to_string()).bind(step.key()).bind(now()).bind(serde_json::to_string(step)?))
}
