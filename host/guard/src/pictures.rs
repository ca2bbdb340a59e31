//! Turns a Markdown picture from another host into text. A client would fetch it unasked, with whatever its URL holds.
//!
//! A space between the label and the address is enough for that. Nothing else in the text changes.

/// An address that takes longer than this to show what it is counts as remote.
const MAX_HELD_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct Pictures {
    last: char,
    /// Whether the line has nothing yet but space; and nothing but the marks of lists and quotes.
    line_has_text: bool,
    line_has_words: bool,
    /// Whether this paragraph has had `![`; and whether its last `[` began a line, as a definition's does.
    has_picture: bool,
    has_definition: bool,
    /// `(` or `:`, and the start of the address after it.
    held: String,
}

impl Pictures {
    pub(crate) fn push(&mut self, text: &str) -> String {
        let mut out = String::with_capacity(text.len());
        for c in text.chars() {
            self.step(c, &mut out);
        }
        out
    }

    pub(crate) fn finish(&mut self) -> String {
        std::mem::take(&mut self.held)
    }

    fn step(&mut self, c: char, out: &mut String) {
        if !self.held.is_empty() {
            let has_begun = !self.held[1..].trim().is_empty();
            let is_in_name = c.is_ascii_alphanumeric() || ".+-_".contains(c) || (c.is_whitespace() && !has_begun);
            if !is_in_name || self.held.len() > MAX_HELD_BYTES {
                let is_relative = !is_in_name && (c == ')' || c.is_whitespace() || (c == '/' && has_begun));
                out.extend([if is_relative { "" } else { " " }, &std::mem::take(&mut self.held)]);
            }
        }
        let opens_address = self.last == ']' && ((c == '(' && self.has_picture) || (c == ':' && self.has_definition));
        if opens_address || !self.held.is_empty() {
            self.held.push(c)
        } else {
            out.push(c)
        }

        self.has_picture |= c == '[' && self.last == '!';
        if c == '[' && self.last != '\\' {
            self.has_definition = !self.line_has_words;
        }
        if c == '\n' && !self.line_has_text {
            (self.has_picture, self.has_definition) = (false, false);
        }
        self.line_has_text = c != '\n' && (self.line_has_text || !" \t\r".contains(c));
        self.line_has_words = !"\r\n".contains(c) && (self.line_has_words || c.is_alphabetic());
        self.last = c;
    }
}
