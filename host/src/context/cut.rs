//! When a conversation must be summarised, and up to where.

use ax_protocol::{Block, Message, Part, tokens};
use ax_store::Place;

use super::{Context, Line};

/// The turns before the current one that stay whole, if they fit.
const RECENT_TURNS: usize = 6;
const MAX_SUMMARY_TOKENS: usize = 4000;
/// The most by which a provider's count is believed to exceed the estimate.
const MAX_DENSITY: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    /// The tokens that the model can take.
    pub(crate) window: usize,
    /// Those of the system prompt and the tools.
    pub(crate) fixed: usize,
    /// Whether the provider has just refused the conversation as too long, whatever the figures say.
    pub(crate) was_refused: bool,
}

pub(super) fn summary_tokens(window: usize) -> usize {
    (window / 10).min(MAX_SUMMARY_TOKENS)
}

impl Context {
    /// Where a new summary should end, if one is needed and would help. It is never between a call and its result.
    pub(crate) fn cut(&self, room: Room) -> Option<Place> {
        let (estimate, size) = self.size(room.fixed);
        if !room.was_refused && size <= room.window * 3 / 4 {
            return None;
        }
        // From here on, tokens are as the estimate counts them.
        let window = room.window * estimate / size.min(estimate * MAX_DENSITY);
        let (tails, taken) = (self.tails(), room.fixed + summary_tokens(room.window));
        let share = |twentieths: usize, eighths_if_refused: usize| {
            let share = (window * twentieths / 20).saturating_sub(taken);
            if room.was_refused { share.min(tails[0] * eighths_if_refused / 8) } else { share }
        };
        // What leaves room for many turns; what needs no summary yet; and what the model can still take.
        let (ample, most, utmost) = (share(10, 4), share(15, 7), share(18, 7));
        let starts: Vec<usize> = (0..self.lines.len()).filter(|&at| self.starts_a_turn(at)).collect();
        let current = starts.last().copied();
        let request = current.map(|at| self.lines[at].tokens).or(self.request.as_ref().map(tokens::in_message))?;
        // No summary would make room for it, and the conversation would be cut down for nothing.
        if room.fixed + request > room.window {
            return None;
        }
        let first_within = |places: &[usize], tokens: usize| places.iter().copied().find(|&at| tails[at] <= tokens);
        let recent = &starts[starts.len().saturating_sub(RECENT_TURNS + 1)..];
        let is_round = |&at: &usize| matches!(self.lines[at].message, Message::Assistant { .. });
        let rounds: Vec<usize> = (current.unwrap_or(0)..self.lines.len()).filter(is_round).collect();
        let at = first_within(&recent[..recent.len().min(2)], most)
            .or_else(|| first_within(recent, ample))
            .or_else(|| current.filter(|&at| tails[at] <= most || rounds.is_empty()))
            .or_else(|| first_within(&rounds, ample.saturating_sub(request)))
            // The model has not seen the last round's results yet.
            .or_else(|| first_within(&rounds[rounds.len().saturating_sub(1)..], utmost.saturating_sub(request)))
            .unwrap_or(self.lines.len());
        let last = self.lines.last()?.place;
        let place = self.lines.get(at).map_or(Place { message: last.message + 1, ..last }, |line| line.place);
        self.lines[..at].iter().any(|line| !line.is_request || line.place.turn < place.turn).then_some(place)
    }

    fn starts_a_turn(&self, at: usize) -> bool {
        let is_user = |line: &Line| matches!(line.message, Message::User(_));
        let line = &self.lines[at];
        line.is_request || (is_user(line) && self.lines[..at].last().is_none_or(|before| !is_user(before)))
    }

    /// For each line, and for the end, the tokens from there on.
    fn tails(&self) -> Vec<usize> {
        let mut tails = vec![0; self.lines.len() + 1];
        for (at, line) in self.lines.iter().enumerate().rev() {
            tails[at] = tails[at + 1] + line.tokens;
        }
        // Only a summary that covers a line takes the abridged round away.
        tails[0] += self.last_round.iter().map(tokens::in_message).sum::<usize>();
        tails
    }

    /// The estimate, and the larger of that and what follows from the provider's last count.
    fn size(&self, fixed: usize) -> (usize, usize) {
        let preface = self.preface();
        let start = preface.iter().chain(&self.request).chain(&self.last_round);
        let start = 1 + fixed + start.map(tokens::in_message).sum::<usize>();
        let (estimate, counted) = self.lines.iter().fold((start, 0), |(estimate, counted): (usize, usize), line| {
            (estimate + line.tokens, line.counted.unwrap_or(counted.saturating_add(line.tokens)))
        });
        (estimate, estimate.max(counted))
    }

    pub(super) fn summary_text(&self) -> &str {
        self.summary.as_ref().map_or("", |summary| &summary.text)
    }

    /// The messages before `until` as plain text, so that any model can read them, in pieces of any size.
    pub(super) fn render(&self, until: Place) -> String {
        let covered = self.lines.iter().take_while(|line| line.place < until).map(|line| &line.message);
        let mut text = String::new();
        let mut add = |label: &str, words: &str| text.extend(["[", label, "]\n", words, "\n\n"]);
        for message in self.request.iter().chain(covered) {
            match message {
                Message::User(parts) => {
                    parts.iter().for_each(|part| add("user", Part::text(part).unwrap_or("(an image)")))
                }
                Message::Tool(result) => add("tool result", &result.output.text),
                Message::Assistant { blocks, .. } => blocks.iter().for_each(|block| match block {
                    Block::Text(words) if !words.is_empty() => add("assistant", words),
                    Block::ToolCall(call) => add("tool call", &format!("{} {}", call.name, call.input)),
                    Block::Text(_) | Block::Thinking(_) => {}
                }),
            }
        }
        text
    }
}
