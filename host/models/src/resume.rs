//! Joins the text of several attempts into one reply in which nothing is said twice.
//!
//! A later attempt is told what the reader already has and asked to go on from there. Models often
//! start again all the same, so its text is held back for as long as it repeats what was sent.

use ax_protocol::Block;

#[derive(Default)]
pub(crate) struct Resume {
    /// All that the reader has.
    sent: String,
    /// The current attempt's text, while it may still be a repetition.
    held: Option<String>,
    resumed: bool,
}

impl Resume {
    /// Starts an attempt. If it follows one that sent text, returns what to add to its system prompt.
    pub(crate) fn begin(&mut self) -> Option<String> {
        self.resumed = !self.sent.is_empty();
        self.held = self.resumed.then(String::new);
        self.resumed.then(|| {
            format!(
                "\n\nYour reply was cut off. The user already has the text below. Go on from exactly where it \
                 stops, without repeating it or mentioning the break.\n<already_sent>{}</already_sent>",
                self.sent
            )
        })
    }

    /// What to send of this piece of the current attempt.
    pub(crate) fn admit(&mut self, piece: String) -> String {
        let fresh = match &mut self.held {
            None => piece,
            Some(held) => {
                let repeats = self.sent[held.len()..].starts_with(&piece);
                held.push_str(&piece);
                if repeats {
                    return String::new();
                }
                let fresh = held[repeated_bytes(&self.sent, held)..].to_owned();
                self.held = None;
                fresh
            }
        };
        self.sent.push_str(&fresh);
        fresh
    }

    /// Makes the text of the last attempt's `blocks` that which the reader has.
    pub(crate) fn finish(self, blocks: &mut Vec<Block>) {
        if self.resumed {
            blocks.retain(|block| !matches!(block, Block::Text(_)));
            let place = blocks.iter().take_while(|block| matches!(block, Block::Thinking(_))).count();
            blocks.insert(place, Block::Text(self.sent));
        }
    }
}

/// How much of the start of `new` says `sent` again: all of `sent`, or else the whole words that the
/// two share. The space before the first new word is kept.
fn repeated_bytes(sent: &str, new: &str) -> usize {
    if new.starts_with(sent) {
        return sent.len();
    }
    let shared = sent.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    new[..new.floor_char_boundary(shared)].rfind(char::is_whitespace).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a reader gets when each attempt's text arrives in pieces of `size` characters.
    fn read(attempts: &[&str], size: usize) -> String {
        let (mut resume, mut seen) = (Resume::default(), String::new());
        for attempt in attempts {
            resume.begin();
            for piece in attempt.chars().collect::<Vec<_>>().chunks(size) {
                seen += &resume.admit(piece.iter().collect());
            }
        }
        let mut blocks = vec![Block::Text("the last attempt's own text".into())];
        resume.finish(&mut blocks);
        assert_eq!(blocks, [Block::Text(seen.clone())]);
        seen
    }

    #[test]
    fn each_word_arrives_once_whether_a_model_repeats_continues_or_rephrases() {
        for size in 1..20 {
            assert_eq!(read(&["één tw", "één twee drie"], size), "één twee drie");
            assert_eq!(read(&["one tw", "o three"], size), "one two three");
            assert_eq!(read(&["one two", "one", "one two three"], size), "one two three");
            assert_eq!(read(&["one two three", "one two tea four"], size), "one two three tea four");
        }
    }
}
