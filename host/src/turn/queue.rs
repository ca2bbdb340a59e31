//! Lines up the turns of one session that reach this replica, so that they run in order of arrival.
//! It is the store that keeps two from running at once; this only makes the order fair.

use std::{collections::HashMap, sync::Arc};

use ax_protocol::{Code, Failure, UserId};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

const MAX_WAITING: usize = 64;

type Key = (UserId, String);
type Line = Arc<tokio::sync::Mutex<()>>;

#[derive(Clone, Default)]
pub(crate) struct Queues(Arc<Mutex<HashMap<Key, Line>>>);

/// The head of a line. Dropping it lets the next turn in.
pub(super) struct Head {
    queues: Queues,
    key: Key,
    guard: Option<OwnedMutexGuard<()>>,
}

impl Queues {
    pub(super) async fn wait(&self, owner: &UserId, session: &str) -> Result<Head, Failure> {
        let mut head = Head { queues: self.clone(), key: (owner.clone(), session.to_owned()), guard: None };
        let line = self.0.lock().entry(head.key.clone()).or_default().clone();
        // The map, the running turn and this one each hold the line too.
        if Arc::strong_count(&line) > MAX_WAITING + 2 {
            let cause = format!("{MAX_WAITING} messages are already waiting in this session");
            return Err(Code::SessionBusy.because(cause).retry_after(5));
        }
        head.guard = Some(line.lock_owned().await);
        Ok(head)
    }
}

impl Drop for Head {
    fn drop(&mut self) {
        self.guard = None;
        let mut lines = self.queues.0.lock();
        if lines.get(&self.key).is_some_and(|line| Arc::strong_count(line) == 1) {
            lines.remove(&self.key);
        }
    }
}
