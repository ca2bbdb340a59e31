//! How a value is written in a path, a query, a header or a form: the specification's table of styles.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::Place;

const ALL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Those that `allowReserved` lets through. The rest would end the value, or change its meaning.
const HARMLESS: &str = ":/?@!$'()*,;";

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    DeepObject,
}

#[derive(Clone, Copy)]
pub(super) struct Style {
    kind: Kind,
    explodes: bool,
    escaping: Escaping,
}

#[derive(Clone, Copy)]
enum Escaping {
    None,
    SomeReserved,
    All,
}

pub(super) fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ALL_RESERVED).to_string()
}

/// A string without its quotes, and anything else as JSON.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Style {
    /// `spec` is a Parameter Object or an Encoding Object.
    pub(super) fn of(spec: &Value, place: Place) -> Self {
        let usual = if matches!(place, Place::Query | Place::Cookie) { Kind::Form } else { Kind::Simple };
        let kind = serde_json::from_value(spec["style"].clone()).unwrap_or(usual);
        let escaping = match place {
            Place::Header => Escaping::None,
            Place::Query if spec["allowReserved"] == true => Escaping::SomeReserved,
            _ => Escaping::All,
        };
        Self { kind, explodes: spec["explode"].as_bool().unwrap_or(kind == Kind::Form), escaping }
    }

    /// For the parts of a multipart body.
    pub(super) fn unescaped(self) -> Self {
        Self { escaping: Escaping::None, ..self }
    }

    fn escape(self, text: &str) -> String {
        let spared = |c: char| if HARMLESS.contains(c) { c.into() } else { escaped(c.encode_utf8(&mut [0; 4])) };
        match self.escaping {
            Escaping::None => text.to_owned(),
            Escaping::SomeReserved => text.chars().map(spared).collect(),
            Escaping::All => escaped(text),
        }
    }

    /// An array's items, or an object's names and values, which are paired if the style explodes.
    fn items(self, value: &Value) -> Vec<String> {
        match value {
            Value::Array(items) => items.iter().map(|item| self.escape(&text(item))).collect(),
            Value::Object(fields) => {
                let field = |(name, value): (&String, &Value)| [self.escape(name), self.escape(&text(value))];
                fields.iter().map(|it| field(it).join(if self.explodes { "=" } else { "," })).collect()
            }
            other => vec![self.escape(&text(other))],
        }
    }

    /// For a path or a header.
    pub(super) fn inline(self, name: &str, value: &Value) -> String {
        let matrix =
            |(name, value): (String, String)| format!(";{name}{}{value}", if value.is_empty() { "" } else { "=" });
        match self.kind {
            Kind::Label => format!(".{}", self.items(value).join(if self.explodes { "." } else { "," })),
            Kind::Matrix => self.pairs(name, value).into_iter().map(matrix).collect(),
            _ => self.items(value).join(","),
        }
    }

    /// For a query, a cookie or a form.
    pub(super) fn pairs(self, name: &str, value: &Value) -> Vec<(String, String)> {
        let pair = |name: &str, value: &Value| (self.escape(name), self.escape(&text(value)));
        let delimiter = match self.kind {
            Kind::SpaceDelimited => self.escape(" "),
            Kind::PipeDelimited => self.escape("|"),
            _ => ",".into(),
        };
        let nested = |(key, value): (String, &Value)| self.pairs(&format!("{name}[{key}]"), value);
        match value {
            Value::Object(fields) if self.kind == Kind::DeepObject => {
                fields.iter().map(|(key, value)| (key.clone(), value)).flat_map(nested).collect()
            }
            Value::Array(items) if self.kind == Kind::DeepObject => {
                items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).flat_map(nested).collect()
            }
            Value::Array(items) if self.explodes => items.iter().map(|item| pair(name, item)).collect(),
            Value::Object(fields) if self.explodes => fields.iter().map(|(key, value)| pair(key, value)).collect(),
            Value::Object(fields) => {
                let items = fields.iter().flat_map(|(key, value)| <[String; 2]>::from(pair(key, value)));
                vec![(self.escape(name), items.collect::<Vec<_>>().join(&delimiter))]
            }
            other => vec![(self.escape(name), self.items(other).join(&delimiter))],
        }
    }
}
