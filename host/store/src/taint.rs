//! How much of a conversation came from outside, and which files were written under its influence.

use ax_protocol::{AgentId, SessionId};
use sqlx::AnyConnection;

use crate::{Result, Store, count};

/// None of these is ever unset.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Taint {
    pub holds_external: bool,
    /// Whether the sandbox has had external content, so that any output of it may hold some.
    pub has_downloaded: bool,
    pub is_over: bool,
}

/// External content that a turn takes in.
#[derive(Clone, Copy, Debug)]
pub struct Intake {
    pub tokens: usize,
    pub is_download: bool,
    /// The session is over at once.
    pub is_flagged: bool,
    /// The share of external tokens above which it is over, in percent.
    pub threshold: u8,
}

impl Store {
    pub async fn taint(&self, session: &SessionId) -> Result<Taint> {
        read(&self.reader, session).await
    }

    /// `number` is the turn's. Also returns whether it is this that puts the session over.
    pub async fn add_taint(&self, session: &SessionId, number: i64, intake: Intake) -> Result<(Taint, bool)> {
        let mut tx = self.writer.begin().await?;
        let before = read(&mut *tx, session).await?;
        add(&mut tx, session, number, intake).await?;
        let taint = read(&mut *tx, session).await?;
        tx.commit().await?;
        Ok((taint, taint.is_over && !before.is_over))
    }

    pub async fn tainted_files(&self, repository: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT path FROM tainted_files WHERE repository = $1");
        Ok(query.bind(repository).fetch_all(&self.reader).await?)
    }

    /// A path too long for an index is marked by the folder above it that fits.
    pub async fn taint_files(&self, agent: &AgentId, repository: &str, paths: &[String]) -> Result<()> {
        let fitted = paths.iter().map(|path| {
            let start = &path[..path.floor_char_boundary(MAX_PATH_BYTES)];
            start.rsplit_once('/').filter(|_| start.len() < path.len()).map_or(start, |(folder, _)| folder)
        });
        let paths: Vec<&str> = fitted.collect();
        let mut tx = self.writer.begin().await?;
        for paths in paths.chunks(ROWS) {
            // Every statement has the same number of rows, and so is prepared once.
            let padded = paths.iter().cycle().take(ROWS);
            let query = sqlx::query(sqlx::AssertSqlSafe(INSERT_FILES.as_str())).bind(repository).bind(agent.as_str());
            padded.fold(query, |query, path| query.bind(*path)).execute(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }

    pub async fn clear_file(&self, repository: &str, path: &str) -> Result<()> {
        let query = sqlx::query("DELETE FROM tainted_files WHERE repository = $1 AND path = $2");
        Ok(query.bind(repository).bind(path).execute(&self.writer).await.map(drop)?)
    }
}

const ROWS: usize = 64;
const MAX_PATH_BYTES: usize = 1024;

static INSERT_FILES: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
    let rows: Vec<String> = (3..3 + ROWS).map(|at| format!("($1, $2, ${at})")).collect();
    format!("INSERT INTO tainted_files (repository, agent, path) VALUES {} ON CONFLICT DO NOTHING", rows.join(", "))
});

async fn read(executor: impl sqlx::Executor<'_, Database = sqlx::Any>, session: &SessionId) -> Result<Taint> {
    let query = sqlx::query_as::<_, (i64, i64, i64)>(
        "SELECT COUNT(*), COALESCE(MAX(has_downloaded), 0), COALESCE(MAX(is_over), 0)
         FROM taints WHERE session_id = $1",
    );
    let (turns, has_downloaded, is_over) = query.bind(session.as_str()).fetch_one(executor).await?;
    Ok(Taint { holds_external: turns > 0, has_downloaded: has_downloaded > 0, is_over: is_over > 0 })
}

/// The share is taken for the turn and for the conversation up to it, so that a long chat can't dilute it.
pub(crate) async fn add(tx: &mut AnyConnection, session: &SessionId, number: i64, intake: Intake) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO taints (session_id, number, external_tokens, has_downloaded, is_over) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (session_id, number) DO UPDATE SET external_tokens = taints.external_tokens + $3,
             has_downloaded = taints.has_downloaded | $4, is_over = taints.is_over | $5",
    );
    let query = query.bind(session.as_str()).bind(number).bind(count(intake.tokens));
    query.bind(i64::from(intake.is_download)).bind(i64::from(intake.is_flagged)).execute(&mut *tx).await?;
    let query = sqlx::query(
        "UPDATE taints SET is_over = 1 WHERE session_id = $1 AND number = $2 AND is_over = 0 AND (
             external_tokens * (100 - $3) > $3 * (SELECT own_tokens FROM turns WHERE session_id = $1 AND number = $2)
             OR (SELECT SUM(external_tokens) FROM taints t WHERE t.session_id = $1 AND t.number <= $2) * (100 - $3)
                > $3 * (SELECT SUM(own_tokens) FROM turns WHERE session_id = $1 AND number <= $2))",
    );
    Ok(query.bind(session.as_str()).bind(number).bind(i64::from(intake.threshold)).execute(tx).await.map(drop)?)
}
