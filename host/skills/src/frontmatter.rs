//! The YAML at the top of a `SKILL.md`.

use serde_json::{Map, Value};

use crate::MAX_FILE_BYTES;

const MAX_BYTES: usize = 64 << 10;

/// The text between the two `---` lines, with a blank line first so that an error's line is that of the file.
pub fn frontmatter(file: &[u8]) -> Result<String, String> {
    if file.len() > MAX_FILE_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20));
    }
    let text = str::from_utf8(file).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("it is not UTF-8 text; save it as UTF-8")?;
    let mut lines = text.trim_start_matches('\u{feff}').trim_start().lines();
    if lines.next().map(str::trim_end) != Some("---") {
        return Err("it must begin with a `---` line, then its name and description, then `---` again".into());
    }
    let mut yaml = String::from("\n");
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Ok(yaml);
        }
        yaml.extend([line, "\n"]);
        if yaml.len() > MAX_BYTES {
            break;
        }
    }
    Err(format!("its frontmatter has no closing `---` line within {} KiB", MAX_BYTES >> 10))
}

/// Published skills have lines such as `description: Set up: hooks`, which are not YAML but which other agents read.
pub(crate) fn fields(yaml: &str) -> Result<Map<String, Value>, String> {
    let parse = |yaml: &str| {
        // Its own `Value` refuses a key that is there twice.
        serde_yaml::from_str::<serde_yaml::Value>(yaml)?;
        serde_yaml::from_str::<Option<Map<String, Value>>>(yaml).map(Option::unwrap_or_default)
    };
    let mut entries: Vec<String> = Vec::new();
    for line in yaml.split_inclusive('\n') {
        match entries.last_mut() {
            Some(entry) if !line.starts_with(char::is_alphanumeric) => entry.push_str(line),
            _ => entries.push(line.to_owned()),
        }
    }
    let as_text = |entry: &String| {
        let (key, value) = entry.split_once(": ").filter(|(key, _)| !key.contains('\n'))?;
        let is_prose = !crate::OUR_KEYS[2..].contains(&key) && !value.trim_start_matches(' ').starts_with('\n');
        // YAML would take the rest of such a line for a comment.
        let is_cut = key == "description" && value.contains(" #") && value.starts_with(char::is_alphanumeric);
        let is_wrong = is_cut || (!value.starts_with('*') || value.starts_with("**")) && parse(entry).is_err();
        let ends = "\n".repeat(value.matches('\n').count());
        (is_prose && is_wrong).then(|| format!("{key}: {}{ends}", Value::from(value.trim())))
    };
    let repaired: String = entries.iter().map(|entry| as_text(entry).unwrap_or_else(|| entry.clone())).collect();
    parse(&repaired).map_err(|error| format!("its frontmatter is not valid YAML: {error}"))
}
