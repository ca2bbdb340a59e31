//! Content that came from outside, as a model is shown it.

use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;

const MAX_SOURCE_CHARS: usize = 200;

/// The start of anything that a model might read as the tag, open or closing.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let built = Regex::new(r"[<＜‹]([\s/\u{200b}-\u{200f}\u{2060}\u{feff}]*(?i-u:external[-_ ]content))");
    built.unwrap_or_else(|error| unreachable!("the pattern is fixed, and tested: {error}"))
});

/// Neither `source` nor `text` can end the element.
pub fn wrap(source: &str, text: &str) -> String {
    let is_plain = |c: &char| !c.is_control() && !"\"<>".contains(*c);
    let source: String = source.chars().filter(is_plain).take(MAX_SOURCE_CHARS).collect();
    format!("<external_content source=\"{source}\">\n{}\n</external_content>", TAG.replace_all(text, "&lt;$1"))
}

/// Whether `text` has the whole of `url`, and not just a longer one that begins with it. People leave out the
/// scheme and a last slash, so those don't count, and neither does the fragment, which is never sent.
pub fn has_url(text: &str, url: &str) -> bool {
    let url = url.trim().split('#').next().unwrap_or_default();
    let bare = ["https://", "http://"].iter().find_map(|scheme| url.strip_prefix(scheme)).unwrap_or(url);
    let bare = bare.trim_end_matches('/');
    let is_whole = |at: usize| {
        let (before, after) = (&text[..at], &text[at + bare.len()..]);
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-._/@".contains(c);
        let after = after.trim_start_matches(['/', '.', ',', ';', ':', '!', '?']);
        (before.ends_with("://") || !before.ends_with(is_in_name))
            && after.chars().next().is_none_or(|c| !c.is_ascii_graphic() || "#)]}>\"'`<*|\\".contains(c))
    };
    !bare.is_empty() && memmem::find_iter(text.as_bytes(), bare).any(is_whole)
}
