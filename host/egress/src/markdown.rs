//! A page's text as Markdown.
//!
//! Whoever wrote the page may be hostile, and building its tree can take quadratic time and any depth of stack. So
//! this goes once over the tokens, and what it writes is bounded.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use url::Url;

use crate::fetch::MAX_BYTES;

/// Elements whose content is not for reading.
const SKIPPED: [&[u8]; 10] =
    [b"script", b"style", b"noscript", b"template", b"svg", b"iframe", b"nav", b"select", b"textarea", b"canvas"];
const MAX_INDENT: usize = 8;
/// A longer address is left out. Without this, each link of a page could cost as much as its base.
const MAX_URL_BYTES: usize = 2048;

pub(crate) fn from_html(html: &str, url: &Url) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut page = Writer { base: Some(url.clone()), ..Writer::default() };
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match (token, &mut page.skipped) {
            (Token::StartTag(tag), Some((name, depth))) if **tag.name == *name => *depth += 1,
            (Token::EndTag(tag), Some((name, 0))) if **tag.name == *name => page.skipped = None,
            (Token::EndTag(tag), Some((name, depth))) if **tag.name == *name => *depth -= 1,
            (Token::StartTag(tag), None) => page.open(&tag),
            (Token::EndTag(tag), None) => page.close(&tag.name),
            (Token::String(text), None) => page.text(&String::from_utf8_lossy(&text)),
            _ => {}
        }
        if page.out.len() > MAX_BYTES {
            page.out.push_str("\n\n[The rest of the page is left out.]");
            break;
        }
    }
    page.out.trim().to_owned()
}

#[derive(Default)]
struct Writer {
    out: String,
    base: Option<Url>,
    /// The element that is being passed over, and how many more of its name are open within it.
    skipped: Option<(Vec<u8>, usize)>,
    /// Line ends that are due before the next word, and then what its line or the word itself begins with.
    breaks: usize,
    prefix: String,
    has_gap: bool,
    is_verbatim: bool,
    /// For each open list, the number of its last item if it is numbered.
    lists: Vec<Option<usize>>,
    link: Option<String>,
    /// The cells of the row that is open, and the rows before it.
    cells: usize,
    rows: usize,
}

impl Writer {
    fn open(&mut self, tag: &StartTag<()>) {
        let attribute = |name: &str| tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value));
        let address = |name: &str| {
            let url = self.base.as_ref()?.join(&attribute(name).filter(|it| !it.starts_with('#'))?).ok()?;
            Some(url).filter(|url| url.scheme().starts_with("http") && url.as_str().len() <= MAX_URL_BYTES)
        };
        match &tag.name[..] {
            name if SKIPPED.contains(&name) && !tag.self_closing => self.skipped = Some((name.to_vec(), 0)),
            b"base" => self.base = address("href").or(self.base.clone()),
            b"br" if self.is_verbatim => self.out.push('\n'),
            _ if self.is_verbatim => {}
            b"title" => self.begin(2, "# "),
            &[b'h', level @ b'1'..=b'6'] => self.begin(2, &("#".repeat((level - b'0').into()) + " ")),
            b"blockquote" => self.begin(2, "> "),
            b"br" | b"dt" | b"dd" => self.pause(1),
            name @ (b"ul" | b"ol") => self.lists.push((name == b"ol").then_some(0)),
            b"li" => self.item(),
            b"pre" => {
                self.pause(2);
                self.word("```\n");
                self.is_verbatim = true;
            }
            b"table" => (self.rows, self.breaks) = (0, 2),
            b"tr" => self.end_row(),
            b"td" | b"th" => {
                self.word(if self.cells == 0 { "|" } else { " |" });
                (self.cells, self.has_gap) = (self.cells + 1, true);
            }
            b"a" => {
                let url = address("href");
                self.close(b"a");
                self.prefix.extend(url.is_some().then_some('['));
                self.link = url.map(String::from);
            }
            b"img" => attribute("alt").iter().for_each(|words| self.text(words)),
            name => match emphasis(name) {
                Some(mark) => self.prefix.push_str(mark),
                None => self.close(name),
            },
        }
    }

    fn close(&mut self, name: &[u8]) {
        match name {
            b"pre" if self.is_verbatim => {
                self.out.push_str(if self.out.ends_with('\n') { "```" } else { "\n```" });
                self.is_verbatim = false;
                self.pause(2);
            }
            _ if self.is_verbatim => {}
            b"a" => self.link.take().into_iter().for_each(|url| self.end_span("[", &format!("]({url})"))),
            b"ul" | b"ol" => {
                self.lists.pop();
                self.pause(if self.lists.is_empty() { 2 } else { 1 });
            }
            b"table" => {
                self.end_row();
                self.pause(2);
            }
            b"title" | b"blockquote" | [b'h', b'1'..=b'6'] => self.begin(2, ""),
            b"p" | b"hr" | b"dl" | b"section" | b"article" | b"main" | b"header" | b"footer" | b"figure" => {
                self.pause(if self.lists.is_empty() { 2 } else { 1 })
            }
            b"div" | b"aside" | b"summary" | b"caption" | b"form" => self.pause(1),
            name => emphasis(name).into_iter().for_each(|mark| self.end_span(mark, mark)),
        }
    }

    fn item(&mut self) {
        let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(MAX_INDENT));
        let number = self.lists.last_mut().and_then(Option::as_mut).map(|number| {
            *number += 1;
            format!("{number}.")
        });
        self.begin(1, &format!("{indent}{} ", number.as_deref().unwrap_or("-")));
    }

    fn end_row(&mut self) {
        let cells = std::mem::take(&mut self.cells);
        if cells > 0 {
            self.out.push_str(" |");
            if self.rows == 0 {
                self.out.extend(["\n|", &" --- |".repeat(cells)]);
            }
            self.rows += 1;
        }
        self.pause(1);
    }

    /// A span with no text in it leaves nothing.
    fn end_span(&mut self, start: &str, end: &str) {
        match self.prefix.strip_suffix(start) {
            Some(rest) => self.prefix.truncate(rest.len()),
            None => self.out.push_str(end),
        }
    }

    fn begin(&mut self, breaks: usize, prefix: &str) {
        self.pause(breaks);
        self.prefix =
            if self.link.is_some() && self.prefix.ends_with('[') { format!("{prefix}[") } else { prefix.into() };
    }

    /// A row of a table stays on one line.
    fn pause(&mut self, breaks: usize) {
        if self.cells > 0 { self.has_gap = true } else { self.breaks = self.breaks.max(breaks) }
    }

    fn text(&mut self, text: &str) {
        if self.is_verbatim {
            return self.out.push_str(if self.out.ends_with("```\n") { text.trim_start_matches('\n') } else { text });
        }
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            self.has_gap |= index > 0;
            if !word.is_empty() {
                self.word(word);
            }
        }
    }

    fn word(&mut self, word: &str) {
        let is_spaced = self.has_gap && !word.starts_with(' ');
        let gap = if self.breaks > 0 { &"\n\n"[..self.breaks] } else { &" "[..is_spaced.into()] };
        self.out.extend([gap, &self.prefix, word]);
        self.prefix.clear();
        (self.breaks, self.has_gap) = (0, false);
    }
}

fn emphasis(name: &[u8]) -> Option<&'static str> {
    match name {
        b"code" | b"kbd" => Some("`"),
        b"strong" | b"b" => Some("**"),
        b"em" | b"i" => Some("_"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(html: &str) -> String {
        from_html(html, &"https://a.test/docs/".parse().unwrap())
    }

    #[test]
    fn a_page_keeps_its_structure_and_loses_its_furniture() {
        let html = "<html><head><title>Guide</title><style>p{}</style><script>if (a<b) x('<p>')</script></head>
            <nav><nav>Home</nav>Menu</nav><h2>Set&nbsp;up</h2><p>Read <a href='../faq?a=1&amp;b=2'>the <b>FAQ</b></a>,
            <a href='/x'><img src=x.png></a> then <i></i><code>run</code>.<ol><li><p>One<ul><li>Inner</ul><li>Two</ol>
            <pre><code>\nif a &lt; b:\n    <b>go</b>()\n</code></pre>
            <table><tr><th>Name<th>Size<tr><td><p>a</p><td> 1 </table><!-- note -->End";
        let expected = "# Guide\n\n## Set up\n\nRead [the **FAQ**](https://a.test/faq?a=1&b=2), then `run`.\n\
            1. One\n  - Inner\n2. Two\n\n```\nif a < b:\n    go()\n```\n\n\
            | Name | Size |\n| --- | --- |\n| a | 1 |\n\nEnd";
        assert_eq!(convert(html), expected);
    }

    #[test]
    fn nesting_and_long_addresses_cannot_make_the_result_explode() {
        assert_eq!(convert(&("<div><ul>".repeat(50_000) + "<li>deep")), "- deep");
        let links = format!("<base href='/{}'>{}", "x".repeat(2000), "<a href='?'>y</a>".repeat(5000));
        assert!(convert(&links).len() < MAX_BYTES + 2 * MAX_URL_BYTES);
    }
}
