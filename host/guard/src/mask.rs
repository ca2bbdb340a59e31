//! Finds known values in a stream, and hides them.

use std::{ops::Range, sync::Arc};

use base64::{
    Engine,
    prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};
use memchr::memmem::Finder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::REDACTED;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// A shorter piece of base64 would turn up by chance.
const MIN_ENCODED_BYTES: usize = 8;
const COMPARED_BYTES: usize = 4;

/// Values to look for, each also as it reads in a URL, in a JSON string and within base64.
#[derive(Clone, Default)]
pub struct Literals(Arc<[Finder<'static>]>);

impl Literals {
    pub fn new(values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut forms: Vec<String> = values.into_iter().flat_map(|value| forms(value.as_ref())).collect();
        forms.retain(|form| !form.is_empty());
        forms.sort_unstable();
        forms.dedup();
        Self(forms.iter().map(|form| Finder::new(form).into_owned()).collect())
    }

    #[must_use]
    pub fn and(&self, others: &Self) -> Self {
        Self(self.0.iter().chain(&*others.0).cloned().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.first_in(bytes).is_some()
    }

    pub fn first_in(&self, bytes: &[u8]) -> Option<usize> {
        self.0.iter().filter_map(|finder| finder.find(bytes)).min()
    }

    /// How much of `bytes` comes before an end that could be the start of a value.
    ///
    /// Whoever chooses the text can see what is held back. So only a value's first few bytes are compared, and what
    /// follows them is held until its word ends: otherwise the value could be guessed a byte at a time.
    pub fn settled(&self, bytes: &[u8]) -> usize {
        let start_of = |value: &[u8]| {
            let from = bytes.len().saturating_sub(value.len() - 1);
            let could_begin = |&at: &usize| {
                let (start, rest) =
                    bytes[at..].split_at((value.len() / 4).clamp(1, COMPARED_BYTES).min(bytes.len() - at));
                value.starts_with(start) && rest.iter().all(|byte| !byte.is_ascii_whitespace() || value.contains(byte))
            };
            memchr::memchr_iter(value[0], &bytes[from..]).map(|at| from + at).find(could_begin)
        };
        self.0.iter().filter_map(|finder| start_of(finder.needle())).min().unwrap_or(bytes.len())
    }

    pub fn redact(&self, text: String) -> String {
        if !self.is_in(text.as_bytes()) {
            return text;
        }
        let mut masker = Masker::new(self.clone(), Style::Word);
        let mut bytes = masker.push(text.as_bytes());
        bytes.extend(masker.finish());
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Every occurrence, overlapping ones too.
    fn ranges<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().flat_map(move |finder| {
            let next = move |&at: &usize| finder.find(&bytes[at + 1..]).map(|found| at + 1 + found);
            std::iter::successors(finder.find(bytes), next).map(|at| at..at + finder.needle().len())
        })
    }
}

fn forms(value: &str) -> Vec<String> {
    let quoted = serde_json::Value::from(value).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let in_url = utf8_percent_encode(value, RESERVED).to_string();
    let mut forms = vec![value.to_owned(), json.to_owned(), json.replace('/', "\\/"), in_url];
    // Base64 has three forms of a value, by its offset. The digits at each end also depend on its neighbours.
    for offset in 0..3_usize {
        let shifted = [&[0; 2][..offset], value.as_bytes()].concat();
        let own = (offset * 4).div_ceil(3)..shifted.len() * 4 / 3;
        if own.len() >= MIN_ENCODED_BYTES {
            let engines = [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD];
            forms.extend(engines.map(|engine| engine.encode(&shifted)[own.clone()].to_owned()));
        }
    }
    forms
}

#[derive(Clone, Copy)]
pub enum Style {
    /// [`REDACTED`] in place of each stretch. Text stays valid UTF-8.
    Word,
    /// A star for each byte, so that a length which has been announced still holds.
    Stars,
}

/// Holds back only what could be the start of a value.
pub struct Masker {
    literals: Literals,
    style: Style,
    held: Vec<u8>,
    /// How much of `held` belongs to a value that began before it.
    hidden: usize,
    /// Whether the last byte to pass was hidden.
    is_hiding: bool,
    has_found: bool,
}

impl Masker {
    pub fn new(literals: Literals, style: Style) -> Self {
        Self { literals, style, held: Vec::new(), hidden: 0, is_hiding: false, has_found: false }
    }

    pub fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(piece);
        self.release(self.literals.settled(&self.held))
    }

    pub fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    pub fn has_found(&self) -> bool {
        self.has_found
    }

    fn release(&mut self, end: usize) -> Vec<u8> {
        let carried = (self.hidden > 0).then_some(0..self.hidden);
        let mut ranges: Vec<Range<usize>> = self.literals.ranges(&self.held).chain(carried).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        self.hidden =
            ranges.iter().filter(|it| it.start <= end).map(|it| it.end.saturating_sub(end)).max().unwrap_or(0);
        let rest = self.held.split_off(end);
        let bytes = std::mem::replace(&mut self.held, rest);
        if ranges.is_empty() {
            self.is_hiding &= bytes.is_empty();
            return bytes;
        }
        self.has_found = true;
        let (mut out, mut at) = (Vec::with_capacity(end), 0);
        for range in ranges.into_iter().chain(std::iter::once(end..end)) {
            let (start, stop) = (range.start.clamp(at, end), range.end.clamp(at, end));
            out.extend_from_slice(&bytes[at..start]);
            self.is_hiding &= start == at;
            match self.style {
                Style::Stars => out.resize(out.len() + stop - start, b'*'),
                Style::Word if stop > start && !self.is_hiding => out.extend_from_slice(REDACTED.as_bytes()),
                Style::Word => {}
            }
            (at, self.is_hiding) = (stop, self.is_hiding || stop > start);
        }
        out
    }
}
