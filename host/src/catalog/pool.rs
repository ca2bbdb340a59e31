//! What is kept between turns: a breaker for each source, and a connection and a list of tools for each of its users.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

const IDLE: Duration = Duration::from_secs(10 * 60);

type Slots<K, V> = Mutex<HashMap<K, (Instant, Arc<V>)>>;

/// Forgets what has not been asked for in ten minutes.
pub(super) struct Pool<K, V>(Arc<Slots<K, V>>);

impl<K, V> Default for Pool<K, V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Clone + Eq + Hash + Send + 'static, V: Send + Sync + 'static> Pool<K, V> {
    pub(super) fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut slots = self.0.lock();
        let (used, value) = slots.entry(key).or_insert_with_key(|key| {
            tokio::spawn(expire(Arc::downgrade(&self.0), key.clone()));
            (Instant::now(), make().into())
        });
        *used = Instant::now();
        value.clone()
    }
}

async fn expire<K: Eq + Hash, V>(slots: Weak<Slots<K, V>>, key: K) -> Option<()> {
    loop {
        let end = {
            let slots = slots.upgrade()?;
            let mut slots = slots.lock();
            match slots.get(&key)?.0 + IDLE {
                end if end <= Instant::now() => return slots.remove(&key).map(drop),
                end => end,
            }
        };
        sleep_until(end).await;
    }
}
