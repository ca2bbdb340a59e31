//! The tool catalog. Each tool is one type: its doc comment is what the model reads, its fields are the
//! schema that the model is given, and its parser is the strict check on what the model sends back.

use std::sync::LazyLock;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::ToolCall;

/// Run a command with bash, starting in /workspace, and get its output and exit status. Each call is a new shell
/// with no standard input. A process started in the background lives on between calls; redirect its output to a
/// file to read it later.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bash {
    /// The command line.
    pub command: String,
    /// Seconds to wait before ending the command and all that it started. Set it for slow commands.
    #[schemars(with = "u32", default, skip_serializing_if = "Option::is_none")]
    pub timeout_sec: Option<u32>,
}

/// Read a text file in the workspace. A long file is cut, with a note of the line to go on from.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// Relative to /workspace, or absolute.
    pub path: String,
    /// The first line to show, counted from 1.
    #[schemars(with = "u32", default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<u32>,
    /// The most lines to show.
    #[schemars(with = "u32", default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

/// Create or replace a file in the workspace, and any folders that lead to it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    /// Relative to /workspace, or absolute.
    pub path: String,
    /// The whole new content.
    pub content: String,
}

/// Replace one piece of text in a workspace file. The text must occur exactly once.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditFile {
    /// Relative to /workspace, or absolute.
    pub path: String,
    /// The exact text to replace, with enough around it to make it unique.
    pub old_string: String,
    /// What to put in its place.
    pub new_string: String,
}

/// Search the workspace's files, and get `path:line:text` for each match. Binary files and what .gitignore
/// names are skipped.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    /// A regular expression in ripgrep's syntax. Begin it with (?i) to ignore case.
    pub pattern: String,
    /// The file or folder to search, if not the whole workspace.
    #[schemars(with = "String", default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// List the workspace's files whose paths match a pattern.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    /// Such as `src/**/*.{rs,toml}`. `*` stays within a folder; `**` crosses folders.
    pub pattern: String,
}

/// Replace one of your own files: SOUL.md, IDENTITY.md, AGENTS.md, HEARTBEAT.md or BOOTSTRAP.md. It changes you
/// for every user, so it may have to wait for an admin's review. The result says which.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IdentityWrite {
    pub file: String,
    /// The whole new content.
    pub content: String,
    /// One sentence, for the reviewer and the history.
    #[serde(default)]
    pub reason: String,
}

/// Like identity_write, but the change always waits for an admin's review.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct IdentityPropose(pub IdentityWrite);

/// Replace USER.md, your notes on this user. They are in your prompt whenever you talk to this user, and to no other.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UserWrite {
    /// The whole new content, with the old notes that still hold.
    pub content: String,
    #[serde(default)]
    pub reason: String,
}

/// List the changes to your files that were proposed with this user, and what became of them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposalList {
    /// Only those that are pending, approved or denied.
    #[schemars(with = "String", default, skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
}

/// Read a web page as Markdown. A long page is cut, with a note of the offset to go on from.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebFetch {
    /// Exactly as you found it, or the user may have to approve it.
    pub url: String,
    #[schemars(with = "u32", default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<u32>,
}

/// Search the web, and get the title, URL and an excerpt of the best pages.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebSearch {
    pub query: String,
}

/// List the latest entries in this conversation's audit trail.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuditQuery {
    /// Such as web_proxy, tool_call or approval.
    #[schemars(with = "String", default, skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// Such as refused.
    #[schemars(with = "String", default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    #[schemars(with = "u32", default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

/// Where a call runs, and what it can do there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Reads the workspace. Such calls may run at the same time.
    Reads,
    /// May change the workspace.
    Writes,
    /// Runs in the host.
    Host,
}

macro_rules! catalog {
    ($($name:literal => $tool:ident, $effect:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum ToolName {
            $(#[serde(rename = $name)] $tool,)*
        }

        impl ToolName {
            pub const ALL: &[Self] = &[$(Self::$tool,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$tool => $name,)*
                }
            }

            pub fn parse(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|tool| tool.as_str() == name)
            }

            pub fn effect(self) -> Effect {
                match self {
                    $(Self::$tool => Effect::$effect,)*
                }
            }

            pub fn definition(self) -> &'static Definition {
                static DEFINITIONS: LazyLock<Vec<Definition>> =
                    LazyLock::new(|| vec![$(Definition::of::<$tool>($name),)*]);
                &DEFINITIONS[self as usize]
            }
        }

        /// A call whose name and arguments have been checked.
        #[derive(Clone, Debug)]
        pub enum Tool {
            $($tool($tool),)*
        }

        impl Tool {
            fn with_arguments(name: ToolName, input: &Value) -> Result<Self, String> {
                match name {
                    $(ToolName::$tool => arguments(input).map(Self::$tool),)*
                }
            }

            pub fn effect(&self) -> Effect {
                match self {
                    $(Self::$tool(_) => ToolName::$tool.effect(),)*
                }
            }
        }
    };
}

catalog! {
    "bash" => Bash, Writes;
    "read_file" => ReadFile, Reads;
    "write_file" => WriteFile, Writes;
    "edit_file" => EditFile, Writes;
    "grep" => Grep, Reads;
    "glob" => Glob, Reads;
    "identity_write" => IdentityWrite, Host;
    "identity_propose" => IdentityPropose, Host;
    "proposal_list" => ProposalList, Host;
    "user_write" => UserWrite, Host;
    "web_fetch" => WebFetch, Host;
    "web_search" => WebSearch, Host;
    "audit_query" => AuditQuery, Host;
}

impl Tool {
    /// Checks a model's call against the tools that it was offered. The error is written for the model.
    pub fn parse(call: &ToolCall, offered: &[ToolName]) -> Result<Self, String> {
        let Some(name) = ToolName::parse(&call.name).filter(|name| offered.contains(name)) else {
            let names: Vec<&str> = offered.iter().map(|name| name.as_str()).collect();
            return Err(format!("There is no tool `{}`. The tools are: {}.", call.name, names.join(", ")));
        };
        Self::with_arguments(name, &call.input)
            .map_err(|cause| format!("Invalid arguments for `{}`, so it did not run: {cause}", call.name))
    }
}

fn arguments<T: DeserializeOwned>(input: &Value) -> Result<T, String> {
    if !input.is_object() {
        return Err("they are not a complete JSON object".into());
    }
    serde_path_to_error::deserialize(input).map_err(|error| error.to_string())
}

/// A tool as a model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub input_schema: Value,
}

impl Definition {
    fn of<T: JsonSchema>(name: &str) -> Self {
        let settings = SchemaSettings::draft07()
            .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("title");
        let description = schema.remove("description");
        // Some providers refuse formats that they don't know, such as `uint32`.
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        for property in properties.into_iter().flat_map(|map| map.values_mut()).filter_map(Value::as_object_mut) {
            property.shift_remove("format");
            property.shift_remove("default");
        }
        Self {
            name: name.to_owned(),
            description: description.as_ref().and_then(Value::as_str).unwrap_or_default().replace('\n', " "),
            input_schema: schema.to_value(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(name: &str, input: Value) -> Result<Tool, String> {
        Tool::parse(&ToolCall { id: "1".into(), name: name.into(), input }, ToolName::ALL)
    }

    #[test]
    fn a_schema_is_closed_and_requires_only_what_the_parser_requires() {
        let schema = &ToolName::Bash.definition().input_schema;
        assert_eq!(schema["required"], json!(["command"]));
        assert_eq!(schema["additionalProperties"], false);
        let optional = &schema["properties"]["timeout_sec"];
        assert_eq!(
            (&optional["type"], optional.get("format"), optional.get("default")),
            (&json!("integer"), None, None)
        );
        assert!(parse("bash", json!({"command": "true", "timeout_sec": null})).is_ok());
    }

    #[test]
    fn every_definition_has_its_own_name_and_a_description() {
        for name in ToolName::ALL {
            assert_eq!(name.definition().name, name.as_str());
            assert!(!name.definition().description.is_empty());
            // Gemini refuses a whole request for one tool that takes nothing.
            assert!(!name.definition().input_schema["properties"].as_object().unwrap().is_empty());
        }
    }

    #[test]
    fn a_bad_call_tells_the_model_what_to_change() {
        for (name, input, cause) in [
            ("shell", json!({}), "The tools are: bash, read_file"),
            ("bash", json!({"cmd": "ls"}), "unknown field `cmd`"),
            ("bash", json!({"command": 1}), "command: invalid type"),
            ("bash", json!("{\"command\": \"r"), "not a complete JSON object"),
        ] {
            let error = parse(name, input).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
