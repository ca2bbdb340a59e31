//! The names under which a model knows other systems' tools: snake case, and short enough for every provider.

use std::collections::HashMap;

use heck::ToSnakeCase;
use sha2::{Digest, Sha256};

const MAX_BYTES: usize = 64;
const MAX_OWNER_BYTES: usize = 32;
const HASH_BYTES: usize = 4;

/// `kind` is `mcp` or `api`, and `owner` a skill or a server.
pub fn prefix(kind: &str, owner: &str) -> String {
    format!("{kind}_{:.MAX_OWNER_BYTES$}_", snake(owner))
}

fn snake(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_snake_case()
}

/// The names of one source's tools. Each has one that no other tool anywhere has, and most have a plain one too.
pub struct Names {
    plain: Vec<Option<String>>,
    unique: Vec<String>,
    places: HashMap<String, usize>,
}

impl Names {
    /// `source` tells this source from others with the same prefix.
    pub fn new(prefix: &str, source: &str, tools: &[&str]) -> Self {
        let wanted: Vec<String> = tools.iter().map(|tool| format!("{prefix}{}", snake(tool))).collect();
        let mut places = HashMap::new();
        // Of `a.b` and `a_b`, the second keeps its name whichever is listed first.
        let mut order: Vec<usize> = (0..tools.len()).collect();
        order.sort_by_key(|&at| (wanted[at][prefix.len()..] != *tools[at], tools[at]));
        let (mut plain, mut unique) = (vec![None; tools.len()], vec![String::new(); tools.len()]);
        for &at in &order {
            if (prefix.len() + 1..=MAX_BYTES).contains(&wanted[at].len()) && !places.contains_key(&wanted[at]) {
                places.insert(wanted[at].clone(), at);
                plain[at] = Some(wanted[at].clone());
            }
        }
        for at in order {
            let start = format!("{:.1$}", wanted[at], MAX_BYTES - 2 * HASH_BYTES - 1);
            let mut hash = Sha256::digest(format!("{source}\n{}", tools[at]));
            while unique[at].is_empty() || places.contains_key(&unique[at]) {
                unique[at] = format!("{}_{}", start.trim_end_matches('_'), hex::encode(&hash[..HASH_BYTES]));
                hash = Sha256::digest(hash);
            }
            places.insert(unique[at].clone(), at);
        }
        Self { plain, unique, places }
    }

    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.places.get(name).copied()
    }

    /// The plain name, unless an earlier source has taken it.
    pub fn name_at(&self, place: usize, is_taken: impl Fn(&str) -> bool) -> &str {
        self.plain[place].as_deref().filter(|name| !is_taken(name)).unwrap_or(&self.unique[place])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_gets_a_valid_name_of_its_own_that_leads_back_to_it() {
        let long = "x".repeat(80);
        let tools = ["a.b", "a_b", "A-B", "a_b", "files.read", "getPetById", "検索", "", &long, &format!("{long}y")];
        let names = Names::new(&prefix("mcp", "My Server"), "1", &tools);
        for place in 0..tools.len() {
            for name in [names.name_at(place, |_| false), names.name_at(place, |_| true)] {
                assert!(name.starts_with("mcp_my_server_") && name.len() <= 64, "{name}");
                assert!(name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_')), "{name}");
                assert_eq!(names.place_of(name), Some(place));
            }
        }
        let plain = ["mcp_my_server_a_b", "mcp_my_server_files_read", "mcp_my_server_get_pet_by_id"];
        assert_eq!(plain.map(|name| names.place_of(name)), [1, 4, 5].map(Some));
    }
}
