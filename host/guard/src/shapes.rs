//! Hides what looks like a key, although nobody has said that it is one.

use crate::REDACTED;

/// How well-known keys begin, and how many characters follow at least.
const KEYS: [(&str, usize); 26] = [
    ("sk-", 20),
    ("sk_live_", 20),
    ("rk_live_", 20),
    ("gsk_", 32),
    ("hf_", 30),
    ("tvly-", 24),
    ("AIza", 35),
    ("AKIA", 16),
    ("ASIA", 16),
    ("ghp_", 30),
    ("gho_", 30),
    ("ghu_", 30),
    ("ghs_", 30),
    ("ghr_", 30),
    ("github_pat_", 40),
    ("glpat-", 20),
    ("xoxb-", 20),
    ("xoxp-", 20),
    ("xoxa-", 20),
    ("xapp-", 20),
    ("npm_", 36),
    ("pypi-AgE", 40),
    ("dckr_pat_", 20),
    ("hvs.", 24),
    ("axk_", 64),
    ("axa_", 64),
];
/// A word is judged by this much of it, which is the most that is held back.
const MAX_WORD_BYTES: usize = 128;

const PEM_START: &str = "-----BEGIN ";
const PRIVATE_KINDS: [&str; 6] = ["", "RSA ", "EC ", "DSA ", "OPENSSH ", "ENCRYPTED "];
const PEM_HEADER_END: &str = "PRIVATE KEY-----";
/// A line of a private key has more digits than any word of the prose that may follow a bare header.
const MIN_PEM_LINE: usize = 24;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    BetweenWords,
    /// `held` is the start of a word that may be a key, or of a private key's header.
    Watching,
    InWord,
    InKey,
    /// After a private key's header. `held` is a run of base64, and the flag says whether one has been hidden.
    InBlock(bool),
}

#[derive(Default)]
pub(crate) struct Shapes {
    state: State,
    held: String,
}

impl Shapes {
    pub(crate) fn push(&mut self, text: &str, out: &mut String) {
        text.chars().for_each(|c| self.step(c, out));
    }

    pub(crate) fn finish(&mut self, out: &mut String) {
        match self.state {
            State::InBlock(has_hidden) => drop(self.end_line(has_hidden, out)),
            _ => drop(self.end_word(out)),
        }
        self.state = State::BetweenWords;
    }

    fn step(&mut self, c: char, out: &mut String) {
        match self.state {
            State::InKey if is_in_word(c) => {}
            State::InWord if is_in_word(c) => out.push(c),
            State::BetweenWords if could_begin(c) => {
                self.held.push(c);
                self.state = State::Watching;
            }
            State::Watching => self.watch(c, out),
            State::InBlock(_) if c.is_ascii_alphanumeric() || "+/=".contains(c) => {
                self.held.extend((self.held.len() < MIN_PEM_LINE).then_some(c));
            }
            State::InBlock(has_hidden) => {
                self.state = self.end_line(has_hidden, out);
                if self.state == State::BetweenWords || c.is_whitespace() {
                    out.push(c);
                } else {
                    self.state = State::BetweenWords;
                    self.step(c, out);
                }
            }
            _ => {
                out.push(c);
                self.state = if is_in_word(c) { State::InWord } else { State::BetweenWords };
            }
        }
    }

    fn watch(&mut self, c: char, out: &mut String) {
        self.held.push(c);
        let word = self.held.as_str();
        let is_possible = |(start, _): &(&str, usize)| {
            start.starts_with(word) || (word.starts_with(start) && is_in_word(c) && word.len() <= MAX_WORD_BYTES)
        };
        match pem_header(word) {
            Some(true) => {
                out.push_str(&std::mem::take(&mut self.held));
                self.state = State::InBlock(false);
            }
            Some(false) => {}
            None if KEYS.iter().any(is_possible) => {}
            None => {
                self.held.pop();
                self.state = self.end_word(out);
                self.step(c, out);
            }
        }
    }

    fn end_word(&mut self, out: &mut String) -> State {
        let word = std::mem::take(&mut self.held);
        if is_key(&word) {
            out.push_str(REDACTED);
            return State::InKey;
        }
        out.push_str(&word);
        if word.ends_with(is_in_word) { State::InWord } else { State::BetweenWords }
    }

    /// The last line of a key may be short, so once one has been hidden, all are.
    fn end_line(&mut self, has_hidden: bool, out: &mut String) -> State {
        let line = std::mem::take(&mut self.held);
        if line.is_empty() {
            State::InBlock(has_hidden)
        } else if has_hidden || line.len() >= MIN_PEM_LINE {
            out.push_str(REDACTED);
            State::InBlock(true)
        } else {
            out.push_str(&line);
            State::BetweenWords
        }
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

fn could_begin(c: char) -> bool {
    c == '-' || KEYS.iter().any(|(start, _)| start.starts_with(c))
}

/// `Some(true)` for a private key's whole header, and `Some(false)` for the start of one.
fn pem_header(text: &str) -> Option<bool> {
    let Some(rest) = text.strip_prefix(PEM_START) else { return PEM_START.starts_with(text).then_some(false) };
    PRIVATE_KINDS.iter().find_map(|kind| match rest.strip_prefix(kind) {
        Some(end) => PEM_HEADER_END.starts_with(end).then_some(end == PEM_HEADER_END),
        None => kind.starts_with(rest).then_some(false),
    })
}

/// A name such as `npm_config_fetch_retry_maximum_timeout_ms` is short words, and a key is not.
fn is_key(word: &str) -> bool {
    let is_random = |part: &str| {
        let has_digit = part.contains(|c: char| c.is_ascii_digit());
        part.len() >= 20 || (part.len() >= 10 && (has_digit || part.contains(char::is_uppercase)))
    };
    KEYS.iter().any(|&(start, least)| {
        word.strip_prefix(start).is_some_and(|rest| rest.len() >= least && rest.split(['-', '_']).any(is_random))
    })
}
