//! Kubernetes reads YAML 1.1, in which a bare `yes` or `off` is a boolean, and the parser here reads 1.2.

use std::collections::HashMap;

use serde::{Deserialize, de::IgnoredAny};

const TRUE: [&str; 8] = ["y", "Y", "yes", "Yes", "YES", "on", "On", "ON"];
const FALSE: [&str; 8] = ["n", "N", "no", "No", "NO", "off", "Off", "OFF"];

/// A scalar that reads as it is written is borrowed from the text, which tells where it is.
#[derive(Deserialize)]
#[serde(untagged)]
enum Node<'a> {
    Scalar(&'a str),
    List(Vec<Node<'a>>),
    Map(HashMap<String, Node<'a>>),
    Other(IgnoredAny),
}

/// The text with each such value spelt `true` or `false`.
pub(super) fn spelt_out(text: &str) -> String {
    let documents = serde_yaml::Deserializer::from_str(text).map_while(|document| Node::deserialize(document).ok());
    let (mut nodes, mut found): (Vec<Node<'_>>, Vec<_>) = (documents.collect(), Vec::new());
    while let Some(node) = nodes.pop() {
        match node {
            Node::Scalar(word) if TRUE.contains(&word) || FALSE.contains(&word) => {
                found.push((word.as_ptr().addr() - text.as_ptr().addr(), word));
            }
            Node::List(items) => nodes.extend(items),
            Node::Map(fields) => nodes.extend(fields.into_values()),
            Node::Scalar(_) | Node::Other(_) => {}
        }
    }
    found.retain(|&(at, _)| !text[..at].ends_with(['"', '\'']) && !text[..at].trim_end().ends_with("!!str"));
    found.sort_unstable();
    found.dedup();
    let (mut spelt, mut done) = (String::new(), 0);
    for (at, word) in found {
        spelt.extend([&text[done..at], if TRUE.contains(&word) { "true" } else { "false" }]);
        done = at + word.len();
    }
    spelt + &text[done..]
}
