//! Finds the conversation that a client continues when it sends its messages but no name.

use ax_protocol::{Block, Failure, Message};
use ax_store::{Match, Session, TurnStatus};

use super::{Pipeline, fingerprint, transcript};

impl Pipeline {
    /// The stored turn whose conversation shares the most with `messages`, and how many of them that is.
    /// `like` gives the owner and the agent.
    pub(super) async fn longest_match(
        &self,
        like: &Session,
        messages: &[Message],
    ) -> Result<Option<(Match, usize)>, Failure> {
        let prints: Vec<String> = fingerprint::prefixes(&like.owner, &like.agent, messages).collect();
        let answered = prints.iter().zip(messages).filter(|(_, message)| matches!(message, Message::Assistant { .. }));
        let answered: Vec<String> = answered.map(|(print, _)| print.clone()).collect();
        let mut found = self.store.latest_match(&like.owner, &answered).await?;
        // A turn that died with its replica is no reason to fork.
        if found.as_ref().is_some_and(|found| !found.is_last) && self.end_abandoned().await? {
            found = self.store.latest_match(&like.owner, &answered).await?;
        }
        let found = found
            .and_then(|found| prints.iter().position(|print| *print == found.fingerprint).map(|at| (found, at + 1)));
        let all_but_the_last = messages.len().saturating_sub(1);
        if found.as_ref().map_or(0, |&(_, shared)| shared) < all_but_the_last
            && let Some(stopped) = self.stopped_turn(like, &messages[..all_but_the_last], &prints).await?
        {
            return Ok(Some((stopped, all_but_the_last)));
        }
        Ok(found)
    }

    /// The turn that `history` ends with, if its client hung up and so has only the start of the answer,
    /// or none of it. That is what the Stop button of a chat page does.
    async fn stopped_turn(
        &self,
        like: &Session,
        history: &[Message],
        prints: &[String],
    ) -> Result<Option<Match>, Failure> {
        let (asked_at, seen) = match history {
            [.., Message::User(_), Message::Assistant { blocks, .. }] => (history.len() - 2, Block::text_of(blocks)),
            [.., Message::User(_)] => (history.len() - 1, String::new()),
            _ => return Ok(None),
        };
        let Some(asked) = self.store.last_asked(&like.owner, &prints[asked_at]).await? else { return Ok(None) };
        let turns = self.store.turns(&asked.session.id, asked.number..asked.number + 2).await?;
        let [last] = &turns[..] else { return Ok(None) };
        let fits =
            last.status != TurnStatus::Completed || transcript::text(&last.journal).trim().starts_with(seen.trim());
        let fingerprint = prints[asked_at].clone();
        Ok(fits.then_some(Match { session: asked.session, number: asked.number, fingerprint, is_last: true }))
    }
}
