//! Work that one replica does at a time.

use std::time::Duration;

use crate::{Result, Store, deadline, now};

impl Store {
    /// Takes the duty if it is free, or keeps it. Returns whether it is the holder's for the time of `lease`.
    pub async fn hold_duty(&self, duty: &str, holder: &str, lease: Duration) -> Result<bool> {
        let query = sqlx::query(
            "INSERT INTO duties (name, holder, held_until) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET holder = $2, held_until = $3
             WHERE duties.holder = $2 OR duties.held_until < $4",
        );
        let held = query.bind(duty).bind(holder).bind(deadline(lease)).bind(now()).execute(&self.writer).await?;
        Ok(held.rows_affected() > 0)
    }

    pub async fn give_up_duty(&self, duty: &str, holder: &str) -> Result<()> {
        let query = sqlx::query("DELETE FROM duties WHERE name = $1 AND holder = $2");
        Ok(query.bind(duty).bind(holder).execute(&self.writer).await.map(drop)?)
    }
}
