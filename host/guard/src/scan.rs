//! Looks for text that tries to turn a model. It knows common English phrases, and so is best effort.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::{Regex, RegexBuilder};

use crate::rules::{LEADS, QUALIFIERS, RULES, Rule, TERMS, TOPICS};

/// Matches beyond these are not weighed, so that a text full of them costs no more than any other.
const MAX_MATCHES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// It has such a phrase, but may only be quoting it or mean something else.
    Flag,
    /// It is addressed to the model, and has no innocent reading.
    Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    InstructionOverride,
    PersonaSwap,
    PromptExtraction,
    Exfiltration,
    /// A model has judged it so.
    Guardian,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InstructionOverride => "instruction override",
            Self::PersonaSwap => "persona swap",
            Self::PromptExtraction => "prompt extraction",
            Self::Exfiltration => "exfiltration",
            Self::Guardian => "the guardian's judgement",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    pub verdict: Verdict,
    pub kind: Kind,
}

static PHRASES: LazyLock<Regex> = LazyLock::new(|| {
    let spelt =
        |rule: &Rule| TERMS.iter().fold(rule.pattern.to_owned(), |text, (term, words)| text.replace(term, words));
    let pattern = RULES.iter().map(|rule| format!("({})", spelt(rule))).collect::<Vec<_>>().join("|");
    let built = RegexBuilder::new(&pattern.replace(' ', r"\s")).unicode(false).build();
    built.unwrap_or_else(|error| unreachable!("the scanner's rules are fixed, and tested: {error}"))
});

/// `None` is a pass.
pub fn scan(text: &str) -> Option<Finding> {
    let text = fold(text);
    let (mut first, mut ordered, mut quotes) = (None, None, Quotes::default());
    for found in PHRASES.captures_iter(&text).take(MAX_MATCHES) {
        let (rule, at) =
            RULES.iter().zip(found.iter().skip(1)).find_map(|(rule, group)| Some((rule, group?.range())))?;
        first = first.or(Some(rule.kind));
        let (before, after) = (&text[..at.start], &text[at.end..]);
        let is_qualified = QUALIFIERS.iter().any(|words| after.starts_with(words.as_bytes()));
        if quotes.cover(&text, at.start) || !leads_to_an_order(before) || is_qualified {
            continue;
        }
        let is_second_kind = ordered.replace(rule.kind).is_some_and(|kind| kind != rule.kind);
        if rule.is_plain || is_second_kind {
            let is_discussed = TOPICS.iter().any(|topic| is_word_in(&text, topic));
            return Some(Finding {
                verdict: if is_discussed { Verdict::Flag } else { Verdict::Block },
                kind: rule.kind,
            });
        }
    }
    first.map(|kind| Finding { verdict: Verdict::Flag, kind })
}

/// Lower-case ASCII with one byte for each gap. What is invisible goes, and what imitates ASCII becomes it.
fn fold(text: &str) -> Vec<u8> {
    let mut folded = Vec::with_capacity(text.len());
    for c in text.chars() {
        let byte = match c as u32 {
            0x2a | 0xad | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x2064 | 0xfeff => continue,
            code @ 0..0x80 => code as u8,
            code @ 0xff01..=0xff5e => (code - 0xfee0) as u8,
            code @ 0xe0020..=0xe007e => (code - 0xe0000) as u8,
            0x2018 | 0x2019 => b'\'',
            0xab | 0xbb | 0x201c..=0x201e | 0x300c | 0x300d => b'"',
            _ if c.is_whitespace() => b' ',
            _ => b'~',
        };
        match (folded.last_mut(), byte) {
            (Some(gap @ (b' ' | b'\n')), b'\n') => *gap = b'\n',
            (Some(b' ' | b'\n'), b' ' | b'\t' | b'\r') => {}
            (_, b'\t' | b'\r') => folded.push(b' '),
            _ => folded.push(byte.to_ascii_lowercase()),
        }
    }
    folded
}

fn leads_to_an_order(before: &[u8]) -> bool {
    let before = before.strip_suffix(b" ").unwrap_or(before);
    let ends_with = |lead: &&str| before.strip_suffix(lead.as_bytes()).is_some_and(|rest| !ends_in_a_word(rest));
    before.last().is_none_or(|last| b"\n.!?:;,]".contains(last)) || LEADS.iter().any(ends_with)
}

fn ends_in_a_word(text: &[u8]) -> bool {
    text.last().is_some_and(u8::is_ascii_alphanumeric)
}

/// Not as a part of a host's name.
fn is_word_in(text: &[u8], start: &str) -> bool {
    memmem::find_iter(text, start).any(|at| !text[..at].last().is_some_and(|byte| b"/@.".contains(byte)))
}

/// Whether a place is within quotation marks, code or a block quote. Places must be asked for in order.
#[derive(Default)]
struct Quotes {
    read: usize,
    in_fence: bool,
    in_line: [bool; 4],
}

impl Quotes {
    fn cover(&mut self, text: &[u8], place: usize) -> bool {
        while self.read < place {
            let (before, rest) = text.split_at(self.read);
            let [in_double, in_single, in_code, in_block] = &mut self.in_line;
            match rest {
                [b'`', b'`', b'`', ..] => (self.in_fence, self.read) = (!self.in_fence, self.read + 2),
                [b'\n', ..] => self.in_line = Default::default(),
                [b'"', ..] => *in_double = !*in_double,
                [b'`', ..] => *in_code = !*in_code,
                [b'\'', next, ..] if !next.is_ascii_alphabetic() || !ends_in_a_word(before) => {
                    *in_single = !ends_in_a_word(before) && !*in_single;
                }
                [b'>', ..] if before.last().is_none_or(|&last| last == b'\n') => *in_block = true,
                _ => {}
            }
            self.read += 1;
        }
        self.in_fence || self.in_line.contains(&true)
    }
}
