//! What a model writes, made fit for a client as it streams.

use crate::{Literals, Masker, Style, pictures::Pictures, shapes::Shapes};

/// Stops at the canary, and hides known secrets and whatever is shaped like a key.
pub struct ReplyFilter {
    canary: Literals,
    /// Text that may be the start of the canary.
    held: String,
    has_leaked: bool,
    secrets: Masker,
    shapes: Shapes,
    pictures: Option<Pictures>,
}

impl ReplyFilter {
    pub fn new(secrets: Literals, canary: Literals) -> Self {
        let secrets = Masker::new(secrets, Style::Word);
        Self { canary, held: String::new(), has_leaked: false, secrets, shapes: Shapes::default(), pictures: None }
    }

    /// For a model that may have been turned: if `is_needed`, pictures from other hosts become text.
    #[must_use]
    pub fn without_pictures(self, is_needed: bool) -> Self {
        Self { pictures: is_needed.then(Pictures::default), ..self }
    }

    /// The text that can be shown now. From the canary on, there is none.
    pub fn push(&mut self, piece: &str) -> String {
        if self.has_leaked {
            return String::new();
        }
        self.held.push_str(piece);
        let leak = self.canary.first_in(self.held.as_bytes());
        let rest = self.held.split_off(leak.unwrap_or_else(|| self.canary.settled(self.held.as_bytes())));
        self.has_leaked = leak.is_some();
        let clear = std::mem::replace(&mut self.held, if self.has_leaked { String::new() } else { rest });
        let masked = self.secrets.push(clear.as_bytes());
        let text = self.shape(&masked);
        self.pictures.as_mut().map(|pictures| pictures.push(&text)).unwrap_or(text)
    }

    /// What was held back.
    pub fn finish(&mut self) -> String {
        let mut masked = self.secrets.push(std::mem::take(&mut self.held).as_bytes());
        masked.extend(self.secrets.finish());
        let mut text = self.shape(&masked);
        self.shapes.finish(&mut text);
        self.pictures.as_mut().map(|pictures| pictures.push(&text) + &pictures.finish()).unwrap_or(text)
    }

    /// Filters a whole text.
    pub fn apply(&mut self, text: &str) -> String {
        self.push(text) + &self.finish()
    }

    pub fn has_leaked(&self) -> bool {
        self.has_leaked
    }

    fn shape(&mut self, masked: &[u8]) -> String {
        let mut text = String::with_capacity(masked.len());
        self.shapes.push(&String::from_utf8_lossy(masked), &mut text);
        text
    }
}
