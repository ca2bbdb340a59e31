//! Text of a fixed form.

use std::fmt;

use ax_egress::Target;
use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};
use url::Url;

const MAX_VARIABLE_BYTES: usize = 128;

/// The name of a credential, and of the variable that holds its placeholder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Variable(String);

impl TryFrom<String> for Variable {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let name = text.trim();
        let is_word = name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_') && name.len() <= MAX_VARIABLE_BYTES;
        match name.bytes().next() {
            Some(first) if is_word && !first.is_ascii_digit() => Ok(Self(name.to_owned())),
            _ => Err("write a variable's name, such as TRACKER_TOKEN"),
        }
    }
}

impl Variable {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A host or all of its subdomains, with or without a port, in its one spelling.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Domain(String);

impl TryFrom<String> for Domain {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (wildcard, host) = text.trim().strip_prefix("*.").map_or(("", text.trim()), |host| ("*.", host));
        let target = Target::parse(host, 0).map(|target| Self([wildcard, &target.authority(0)].concat()));
        target.ok_or("write a host without scheme or path, such as api.example.com, *.example.com or example.com:8443")
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct WebUrl {
    pub url: Url,
    pub target: Target,
}

impl TryFrom<String> for WebUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if !text.contains("://") {
            return Err("write a URL that begins with https://".into());
        }
        ax_egress::fetch::parse(&text).map(|(url, target)| Self { url, target }).map_err(|error| error.to_string())
    }
}

impl From<WebUrl> for String {
    fn from(url: WebUrl) -> Self {
        url.url.into()
    }
}

impl WebUrl {
    /// With its port, unless that is 443.
    pub fn host(&self) -> String {
        self.target.to_string()
    }
}

/// Names of tools, in which `*` stands for anything and letter case does not matter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Patterns {
    written: Vec<String>,
    globs: GlobSet,
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = globset::Error;

    fn try_from(written: Vec<String>) -> Result<Self, Self::Error> {
        let globs = written.iter().map(|pattern| GlobBuilder::new(pattern.trim()).case_insensitive(true).build());
        Ok(Self { globs: GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?, written })
    }
}

impl From<Patterns> for Vec<String> {
    fn from(patterns: Patterns) -> Self {
        patterns.written
    }
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.globs.is_match(name) || self.written.iter().any(|written| written == name)
    }
}
