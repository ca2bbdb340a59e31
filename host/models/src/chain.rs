//! Fallback: which model is tried next, and after how long.

use std::{pin::pin, time::Duration};

use futures::{Stream, StreamExt};

use crate::{CallError, Event, ModelId, Models, Provider, Request, history, resume::Resume};

/// The pauses before the last model is tried again, unless it asks for others.
const RETRY_PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2)];
/// A provider that asks for a longer wait fails the call, and the client is told when to come back.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

impl Models {
    /// Calls the first model of `chain` that answers. Dropping the stream ends the call.
    pub fn stream<'a>(&'a self, chain: &'a [ModelId], request: &'a Request) -> impl Stream<Item = Event> + Send + 'a {
        async_stream::stream! {
            let providers = self.providers();
            let mut plan = match providers.usable(chain) {
                Ok(usable) => Plan::new(self, usable),
                Err(failure) => {
                    yield Event::Done(Err(failure));
                    return;
                }
            };
            let mut resume = Resume::default();
            loop {
                let (model, provider) = plan.current();
                let quirks = self.quirks.of(model);
                let mut attempt = pin!(self.attempt(model, provider, plan.fit(request, resume.begin()), quirks));
                let error = loop {
                    match attempt.next().await.unwrap_or_else(|| Err(CallError::broken("its stream ended"))) {
                        Ok(Event::Text(_)) if !request.streamed => {}
                        Ok(Event::Text(piece)) => {
                            let fresh = resume.admit(piece);
                            if !fresh.is_empty() {
                                yield Event::Text(fresh);
                            }
                        }
                        Ok(Event::Done(Ok(mut reply))) => {
                            self.rests.answered(model);
                            resume.finish(&mut reply.blocks);
                            yield Event::Done(Ok(reply));
                            return;
                        }
                        Ok(event) => yield event,
                        Err(error) => break error,
                    }
                };
                yield Event::Abandoned;
                self.windows.learn(model, &error);
                let learnt = self.quirks.learn(model, quirks, &error);
                let pause = if learnt { Some(Duration::ZERO) } else { plan.advance(&error) };
                let failure = error.into_failure(model, provider);
                tracing::warn!(%model, code = %failure.code, retrying = pause.is_some(), "{failure}");
                match pause {
                    Some(pause) => tokio::time::sleep(pause).await,
                    None => {
                        yield Event::Done(Err(failure));
                        return;
                    }
                }
            }
        }
    }
}

struct Plan<'a> {
    models: &'a Models,
    /// Never empty. The current model is the last.
    remaining: Vec<(&'a ModelId, &'a Provider)>,
    retries: usize,
    keep_thinking: bool,
}

impl<'a> Plan<'a> {
    /// The last usable model is never rested, so there is always one to try.
    fn new(models: &'a Models, mut usable: Vec<(&'a ModelId, &'a Provider)>) -> Self {
        let last = usable.pop();
        let awake = usable.into_iter().rev().filter(|(model, _)| !models.rests.is_resting(model));
        Self { models, remaining: last.into_iter().chain(awake).collect(), retries: 0, keep_thinking: true }
    }

    fn current(&self) -> (&'a ModelId, &'a Provider) {
        self.remaining[self.remaining.len() - 1]
    }

    /// `request` as the current model can take it.
    fn fit(&self, request: &Request, addition: Option<String>) -> Request {
        let thinker = self.keep_thinking.then(|| self.current().0.to_string());
        Request {
            system: request.system.clone(),
            postscript: request.postscript.clone() + addition.as_deref().unwrap_or_default(),
            messages: history::repair(&request.messages, thinker.as_deref()),
            tools: request.tools.clone(),
            tuning: request.tuning.clone(),
            ..*request
        }
    }

    /// The pause before the next attempt, or `None` to give up.
    fn advance(&mut self, error: &CallError) -> Option<Duration> {
        if error.is_stale_thinking() && std::mem::take(&mut self.keep_thinking) {
            return Some(Duration::ZERO);
        }
        if !error.is_transient() {
            return None;
        }
        if self.remaining.len() > 1 {
            self.models.rests.failed(self.current().0, error.wait());
            self.remaining.pop();
            return Some(Duration::ZERO);
        }
        // A call that has used up its whole time limit is not given another.
        let usual = RETRY_PAUSES.get(self.retries).filter(|_| !matches!(error, CallError::TimedOut(_)))?;
        self.retries += 1;
        Some(error.wait().unwrap_or(*usual)).filter(|&pause| pause <= LONGEST_WAIT)
    }
}
