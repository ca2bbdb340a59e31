//! The tokens that agents have used. Deleting a conversation does not change them.

use ax_protocol::{AgentId, Usage, UserId};
use sqlx::AnyConnection;

use crate::{Actor, Result, Store, count};

#[derive(Clone, Debug)]
pub struct Spent {
    pub model: String,
    pub calls: u64,
    pub usage: Usage,
}

#[derive(Debug)]
pub struct UsageRow {
    pub agent: String,
    pub user: String,
    pub spent: Spent,
}

pub(crate) fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

impl Store {
    /// Today's tokens: those of all the agent's users, and those of this one.
    pub async fn spent_today(&self, agent: &AgentId, user: &UserId) -> Result<[u64; 2]> {
        let query = sqlx::query_as::<_, (i64, i64)>(
            "SELECT CAST(COALESCE(SUM(total), 0) AS BIGINT),
                    CAST(COALESCE(SUM(CASE WHEN owner = $3 THEN total END), 0) AS BIGINT)
             FROM (SELECT owner, input + cache_read + cache_write + output AS total FROM usage
                   WHERE day = $1 AND agent = $2) spent",
        );
        let (all, own) = query.bind(today()).bind(agent.as_str()).bind(user.as_str()).fetch_one(&self.reader).await?;
        Ok([all, own].map(i64::unsigned_abs))
    }

    /// For each agent, user and model, from one day to another, both included.
    pub async fn usage(&self, first_day: &str, last_day: &str) -> Result<Vec<UsageRow>> {
        let query = sqlx::query_as::<_, (String, String, String, i64, i64, i64, i64, i64)>(
            "SELECT agent, owner, model, CAST(SUM(calls) AS BIGINT), CAST(SUM(input) AS BIGINT),
                    CAST(SUM(cache_read) AS BIGINT), CAST(SUM(cache_write) AS BIGINT), CAST(SUM(output) AS BIGINT)
             FROM usage WHERE day >= $1 AND day <= $2 GROUP BY agent, owner, model ORDER BY agent, owner, model",
        );
        let rows = query.bind(first_day).bind(last_day).fetch_all(&self.reader).await?.into_iter();
        let rows = rows.map(|(agent, user, model, calls, input, cache_read, cache_write, output)| {
            let [calls, input, cache_read, cache_write, output] =
                [calls, input, cache_read, cache_write, output].map(i64::unsigned_abs);
            UsageRow {
                agent,
                user,
                spent: Spent { model, calls, usage: Usage { input, cache_read, cache_write, output } },
            }
        });
        Ok(rows.collect())
    }
}

pub(crate) async fn add<'a>(
    tx: &mut AnyConnection,
    spending: impl Iterator<Item = (&'a Actor, &'a Spent)>,
) -> Result<()> {
    // In one order, so that two replicas can't each wait for a row of the other's.
    let mut sums = std::collections::BTreeMap::<_, (u64, Usage)>::new();
    for (actor, spent) in spending {
        let sum = sums.entry((&actor.agent, &actor.user, &spent.model)).or_default();
        *sum = (sum.0 + spent.calls, sum.1 + spent.usage);
    }
    for ((agent, user, model), (calls, Usage { input, cache_read, cache_write, output })) in sums {
        let query = sqlx::query(
            "INSERT INTO usage (day, agent, owner, model, calls, input, cache_read, cache_write, output)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (day, agent, owner, model) DO UPDATE SET calls = usage.calls + $5, input = usage.input + $6,
                 cache_read = usage.cache_read + $7, cache_write = usage.cache_write + $8, output = usage.output + $9",
        );
        let query = query.bind(today()).bind(agent).bind(user).bind(model);
        let counts = [calls, input, cache_read, cache_write, output].map(count);
        counts.into_iter().fold(query, |query, count| query.bind(count)).execute(&mut *tx).await?;
    }
    Ok(())
}
