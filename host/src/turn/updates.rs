//! A client's view of a turn. Events may be lost or repeated on their way; the text that comes out of
//! here is the stored answer, each byte once and in order, or else the turn is reported as failed.

use ax_protocol::{Code, Failure};
use futures::{StreamExt, stream::BoxStream};
use tokio::task::JoinHandle;

use super::{Answer, events::Event};
use crate::bus::Subscription;

#[derive(Debug)]
pub(crate) enum Update {
    /// The next piece of the answer.
    Text(String),
    /// Any event but text.
    Event(Event),
    Done(Result<Answer, Failure>),
}

pub(super) fn follow(
    mut events: Subscription<Event>,
    mut task: JoinHandle<Result<Answer, Failure>>,
) -> BoxStream<'static, Update> {
    let updates = async_stream::stream! {
        let mut sent = String::new();
        let outcome = loop {
            let event = tokio::select! {
                biased;
                event = events.next() => event,
                outcome = &mut task => {
                    break outcome.unwrap_or_else(|_| Err(Code::Internal.because("the turn's task panicked")));
                }
            };
            match event {
                Event::Text { at, text } if at == sent.len() => {
                    sent.push_str(&text);
                    yield Update::Text(text);
                }
                // After a gap, the rest comes from the stored answer.
                Event::Text { .. } => {}
                other => yield Update::Event(other),
            }
        };
        match outcome.as_ref().map(|answer| answer.text.strip_prefix(&sent)) {
            Ok(Some("")) | Err(_) => {}
            Ok(Some(rest)) => yield Update::Text(rest.to_owned()),
            Ok(None) => {
                let cause = "a host stopped in mid-reply, and the model began again; the history has the answer";
                yield Update::Done(Err(Code::TurnInterrupted.because(cause)));
                return;
            }
        }
        yield Update::Done(outcome);
    };
    updates.boxed()
}

#[cfg(test)]
mod tests {
    use ax_protocol::{Stop, TurnId, Usage};

    use super::*;
    use crate::{bus::Bus, turn::events};

    async fn client_sees(pieces: &[(usize, &str)], stored: &str) -> Result<String, Code> {
        let (bus, topic) = (Bus::in_process(), events::of_turn(&TurnId::new("t")));
        let subscription = bus.subscribe(&topic).await.unwrap();
        for &(at, text) in pieces {
            bus.publish(&topic, &Event::Text { at, text: text.into() }).await;
        }
        let answer = Answer { text: stored.into(), stop: Stop::Done, usage: Usage::default() };
        let mut seen = String::new();
        for update in follow(subscription, tokio::spawn(async { Ok(answer) })).collect::<Vec<_>>().await {
            match update {
                Update::Text(text) => seen += &text,
                Update::Done(Err(failure)) => return Err(failure.code),
                _ => {}
            }
        }
        Ok(seen)
    }

    #[tokio::test]
    async fn lost_and_repeated_events_still_give_the_stored_answer() {
        assert_eq!(client_sees(&[(0, "a"), (0, "a"), (1, "b"), (3, "d")], "abcd").await, Ok("abcd".into()));
    }

    #[tokio::test]
    async fn text_that_differs_from_the_stored_answer_is_an_error() {
        assert_eq!(client_sees(&[(0, "x")], "abcd").await, Err(Code::TurnInterrupted));
    }
}
