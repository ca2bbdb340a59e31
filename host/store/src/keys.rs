//! Users' API keys. Only their hashes are stored.

use ax_protocol::UserId;

use crate::{Result, Store};

#[derive(Debug, PartialEq)]
pub struct ApiKey {
    pub id: String,
    pub owner: UserId,
    pub groups: Vec<String>,
    /// Whether it is a front end's, which names its user in each request.
    pub is_delegating: bool,
    pub created_at: i64,
}

type Row = (String, String, String, i64, i64);

fn key((id, owner, groups, is_delegating, created_at): Row) -> Result<ApiKey> {
    let (owner, groups) = (UserId::new(owner), serde_json::from_str(&groups)?);
    Ok(ApiKey { id, owner, groups, is_delegating: is_delegating != 0, created_at })
}

impl Store {
    pub async fn add_key(&self, key: &ApiKey, hash: &str) -> Result<()> {
        sqlx::query(
            "INSERT INTO api_keys (id, owner, member_of, is_delegating, created_at, key_hash)
             VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(&key.id)
        .bind(key.owner.as_str())
        .bind(serde_json::to_string(&key.groups)?)
        .bind(i64::from(key.is_delegating))
        .bind(key.created_at)
        .bind(hash)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    pub async fn key(&self, hash: &str) -> Result<Option<ApiKey>> {
        let query =
            sqlx::query_as("SELECT id, owner, member_of, is_delegating, created_at FROM api_keys WHERE key_hash = $1");
        query.bind(hash).fetch_optional(&self.reader).await?.map(key).transpose()
    }

    /// The keys whose ids sort after `after`.
    pub async fn keys(&self, after: &str, limit: u32) -> Result<Vec<ApiKey>> {
        let query = sqlx::query_as(
            "SELECT id, owner, member_of, is_delegating, created_at FROM api_keys WHERE id > $1 ORDER BY id LIMIT $2",
        );
        query.bind(after).bind(i64::from(limit)).fetch_all(&self.reader).await?.into_iter().map(key).collect()
    }

    /// Returns whether there was such a key.
    pub async fn delete_key(&self, id: &str) -> Result<bool> {
        Ok(sqlx::query("DELETE FROM api_keys WHERE id = $1").bind(id).execute(&self.writer).await?.rows_affected() > 0)
    }
}
