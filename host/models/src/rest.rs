//! Models that have just failed are passed over for a while, so that each turn need not find out again.

use std::{collections::HashMap, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::ModelId;

const FIRST: Duration = Duration::from_secs(30);
const LONGEST: Duration = Duration::from_secs(300);

/// Kept for each model, not each provider, because that is how providers count rate limits.
#[derive(Default)]
pub(crate) struct Rests(Mutex<HashMap<ModelId, Rest>>);

struct Rest {
    until: Instant,
    length: Duration,
}

impl Rests {
    pub(crate) fn is_resting(&self, model: &ModelId) -> bool {
        self.0.lock().get(model).is_some_and(|rest| Instant::now() < rest.until)
    }

    /// Each rest is twice the last, and no shorter than the provider asked for.
    pub(crate) fn failed(&self, model: &ModelId, asked: Option<Duration>) {
        let (mut rests, now) = (self.0.lock(), Instant::now());
        let length = match rests.get(model) {
            // Calls that were under way together fail together, and count once.
            Some(rest) if now < rest.until => return,
            Some(rest) => rest.length * 2,
            None => FIRST,
        };
        let length = length.max(asked.unwrap_or_default()).min(LONGEST);
        rests.insert(model.clone(), Rest { until: now + length, length });
    }

    pub(crate) fn answered(&self, model: &ModelId) {
        self.0.lock().remove(model);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn rests_double_up_to_five_minutes_and_an_answer_resets_them() {
        let (rests, model) = (Rests::default(), "a/b".parse().unwrap());
        for (secs, then_answers) in [(30, false), (60, false), (120, false), (240, false), (300, true), (30, false)] {
            rests.failed(&model, None);
            rests.failed(&model, None);
            tokio::time::advance(Duration::from_secs(secs - 1)).await;
            assert!(rests.is_resting(&model));
            tokio::time::advance(Duration::from_secs(1)).await;
            assert!(!rests.is_resting(&model));
            if then_answers {
                rests.answered(&model);
            }
        }
    }
}
