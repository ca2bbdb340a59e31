//! Finds the conversation that a client's messages continue, by the fingerprints of its turns.
//!
//! In these queries, `owner || ''` keeps the planner on the index of fingerprints, off that of the owner's sessions.

use ax_protocol::{TurnId, UserId};
use sqlx::{AssertSqlSafe, FromRow, Row};

use crate::{Result, Session, Store};

/// An answered turn that has a given fingerprint.
#[derive(Debug)]
pub struct Match {
    pub session: Session,
    pub number: i64,
    pub fingerprint: String,
    /// Every later turn, if there is any, has failed.
    pub is_last: bool,
}

/// SQLite allows 32,766 parameters and PostgreSQL 65,535; small batches let a search stop early.
const FINGERPRINT_BATCH: usize = 64;

/// A turn whose request has a given fingerprint.
#[derive(Debug)]
pub struct Asked {
    pub session: Session,
    pub turn: TurnId,
    pub number: i64,
    pub is_open: bool,
}

impl Store {
    /// The owner's most recent turn that was asked this.
    pub async fn last_asked(&self, owner: &UserId, asked: &str) -> Result<Option<Asked>> {
        let query = sqlx::query(
            "SELECT s.*, t.id AS turn, t.number, t.ended_at FROM turns t JOIN sessions s ON s.id = t.session_id
             WHERE t.asked = $2 AND s.owner || '' = $1 ORDER BY t.started_at DESC LIMIT 1",
        );
        let Some(row) = query.bind(owner.as_str()).bind(asked).fetch_optional(&self.reader).await? else {
            return Ok(None);
        };
        Ok(Some(Asked {
            session: Session::from_row(&row)?,
            turn: TurnId::new(row.try_get::<String, _>("turn")?),
            number: row.try_get("number")?,
            is_open: row.try_get::<Option<i64>, _>("ended_at")?.is_none(),
        }))
    }
    /// The owner's turn with the latest of `fingerprints` that any has. Among equals, one that its session
    /// ends with, and then the one in the session used last.
    pub async fn latest_match(&self, owner: &UserId, fingerprints: &[String]) -> Result<Option<Match>> {
        // Nearly always the last one matches, so it is tried alone first.
        let (earlier, last) = fingerprints.split_at(fingerprints.len().saturating_sub(1));
        for batch in last.chunks(1).chain(earlier.rchunks(FINGERPRINT_BATCH)) {
            let slots: Vec<String> = (2..).take(batch.len()).map(|number| format!("${number}")).collect();
            let ranks: String =
                slots.iter().enumerate().map(|(rank, slot)| format!(" WHEN {slot} THEN {rank}")).collect();
            let sql = format!(
                "SELECT s.*, t.number, t.fingerprint,
                     (SELECT COUNT(*) FROM turns l
                      WHERE l.session_id = s.id AND l.number > t.number AND l.status <> 'failed') AS later
                 FROM turns t JOIN sessions s ON s.id = t.session_id
                 WHERE t.fingerprint IN ({}) AND s.owner || '' = $1
                 ORDER BY CASE t.fingerprint{ranks} END DESC, later, s.updated_at DESC LIMIT 1",
                slots.join(", "),
            );
            let query = batch
                .iter()
                .fold(sqlx::query(AssertSqlSafe(sql)).bind(owner.as_str()), |query, print| query.bind(print));
            if let Some(row) = query.fetch_optional(&self.reader).await? {
                return Ok(Some(Match {
                    session: Session::from_row(&row)?,
                    number: row.try_get("number")?,
                    fingerprint: row.try_get("fingerprint")?,
                    is_last: row.try_get::<i64, _>("later")? == 0,
                }));
            }
        }
        Ok(None)
    }
}
