//! Keeps a server that is failing from costing each caller its time-out.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Error;

/// A server that refuses at once costs nothing to ask again, and may be restarting.
const QUICK: Duration = Duration::from_secs(1);
const QUICK_FAILURES: u32 = 3;
const FIRST_REST: Duration = Duration::from_secs(30);
const LONGEST_REST: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Breaker(Mutex<State>);

#[derive(Default)]
struct State {
    failures: u32,
    rest: Duration,
    resting: Option<(Instant, String)>,
}

impl Breaker {
    /// Runs `work` for at most `limit`, unless the server is resting. Only [`Error::Failed`] counts against it.
    pub async fn run<T>(&self, limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let started = Instant::now();
        self.0.lock().admit(started, limit)?;
        let late = |_| Err(Error::Failed(format!("it did not answer within {} s", limit.as_secs())));
        let outcome = tokio::time::timeout(limit, work).await.unwrap_or_else(late);
        match &outcome {
            Err(Error::Failed(cause)) => self.0.lock().fail(started.elapsed(), cause),
            _ => *self.0.lock() = State::default(),
        }
        outcome
    }
}

impl State {
    /// After a rest one caller tries, and the others are turned away for as long as that may take.
    fn admit(&mut self, now: Instant, limit: Duration) -> Result<(), Error> {
        let Some((until, cause)) = &mut self.resting else { return Ok(()) };
        if now < *until {
            return Err(Error::Failed(format!("{cause}; it is left alone for {} s", (*until - now).as_secs() + 1)));
        }
        *until = now + limit;
        Ok(())
    }

    fn fail(&mut self, took: Duration, cause: &str) {
        self.failures += 1;
        if took >= QUICK || self.failures >= QUICK_FAILURES {
            self.rest = (self.rest * 2).clamp(if took >= QUICK { FIRST_REST } else { QUICK }, LONGEST_REST);
            self.resting = Some((Instant::now() + self.rest, cause.to_owned()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: Duration = Duration::from_secs(10);

    #[tokio::test(start_paused = true)]
    async fn a_silent_server_is_waited_for_once_and_tried_again_after_its_rest() {
        let (breaker, started) = (Breaker::default(), Instant::now());
        for _ in 0..5 {
            let error = breaker.run::<()>(LIMIT, std::future::pending()).await.unwrap_err();
            assert!(error.to_string().starts_with("it did not answer within 10 s"));
        }
        assert_eq!(started.elapsed(), LIMIT);
        tokio::time::sleep(FIRST_REST).await;
        assert!(breaker.run(LIMIT, async { Ok(()) }).await.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn only_the_servers_own_failures_count() {
        let breaker = Breaker::default();
        for (error, is_open) in [(Error::Unauthorised, false), (Error::Failed("down".into()), true)] {
            for _ in 0..QUICK_FAILURES {
                breaker.run::<()>(LIMIT, async { Err(error.clone()) }).await.unwrap_err();
            }
            assert_eq!(breaker.run(LIMIT, async { Ok(()) }).await.is_err(), is_open);
        }
    }
}
