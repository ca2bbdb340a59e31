//! Users' API keys. Only their hashes are stored.

use ax_protocol::UserId;

use crate::{Result, Store, now};

#[derive(Debug, PartialEq)]
pub struct ApiKey {
    pub id: String,
    pub owner: UserId,
    pub created_at: i64,
}

impl Store {
    pub async fn add_key(&self, id: &str, owner: &UserId, hash: &str) -> Result<()> {
        sqlx::query("INSERT INTO api_keys (id, owner, key_hash, created_at) VALUES ($1, $2, $3, $4)")
            .bind(id)
            .bind(owner.as_str())
            .bind(hash)
            .bind(now())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn key_owner(&self, hash: &str) -> Result<Option<UserId>> {
        let query = sqlx::query_scalar::<_, String>("SELECT owner FROM api_keys WHERE key_hash = $1").bind(hash);
        Ok(query.fetch_optional(&self.reader).await?.map(UserId::new))
    }

    /// The keys whose ids sort after `after`.
    pub async fn keys(&self, after: &str, limit: u32) -> Result<Vec<ApiKey>> {
        let rows: Vec<(String, String, i64)> =
            sqlx::query_as("SELECT id, owner, created_at FROM api_keys WHERE id > $1 ORDER BY id LIMIT $2")
                .bind(after)
                .bind(i64::from(limit))
                .fetch_all(&self.reader)
                .await?;
        Ok(rows
            .into_iter()
            .map(|(id, owner, created_at)| ApiKey { id, owner: UserId::new(owner), created_at })
            .collect())
    }

    /// Returns whether there was such a key.
    pub async fn delete_key(&self, id: &str) -> Result<bool> {
        Ok(sqlx::query("DELETE FROM api_keys WHERE id = $1").bind(id).execute(&self.writer).await?.rows_affected() > 0)
    }
}
