//! The `Agent` resource. Doc comments here become the text of `kubectl explain`.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{LocalObjectReference, ResourceRequirements, Toleration},
    apimachinery::pkg::apis::meta::v1::Condition,
};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ModelName, Period};

/// An AI assistant with a shell and files, which gives each conversation a sandbox of its own.
#[derive(CustomResource, KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(group = "ax.dev", version = "v1alpha1", kind = "Agent", namespaced, category = "ax", status = "AgentStatus")]
#[kube(doc = "An AI assistant with a shell and files, which gives each conversation a sandbox of its own.")]
#[kube(validation = Rule::new("self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')")
    .message("metadata.name must be 1 to 63 lower-case letters, digits and inner dashes"))]
#[kube(
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#
)]
#[kube(
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#
)]
#[kube(printcolumn = r#"{"name":"Warm","type":"integer","jsonPath":".status.warm"}"#)]
#[kube(printcolumn = r#"{"name":"Sessions","type":"integer","jsonPath":".status.sessions"}"#)]
#[kube(printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub struct AgentSpec {
    /// What the agent is for, shown in the list of models.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Goes at the start of the system prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// The models for each kind of task.
    pub models: Models,
    /// The program that runs the loop.
    #[serde(default)]
    pub runner: Runner,
    /// Where the loop runs.
    #[serde(default)]
    pub execution: Execution,
    /// How careful the agent is. Under Paranoid, even an admin's change to its own files waits for a review.
    #[serde(default)]
    pub profile: Profile,
    /// Who may use the agent. With no users and no groups, anyone signed in.
    #[serde(default)]
    pub access: Access,
    /// The pool of sandboxes.
    #[serde(default)]
    pub sandbox: Sandbox,
    /// Who shares files.
    #[serde(default)]
    pub workspace: Workspace,
    /// The hosts that the agent may reach.
    #[serde(default)]
    pub egress: Egress,
    /// Where skills come from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<SkillSource>,
    /// MCP servers whose tools the agent may call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_servers: Vec<McpServer>,
    /// Prompts that run on a timetable.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub schedules: Vec<Schedule>,
    /// Token limits. Unlimited when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
}

impl AgentSpec {
    /// A warning that names the fields which are set but which this version does not act on.
    pub fn inactive_fields(&self) -> Option<String> {
        let fields = [
            ("models.coding", !self.models.coding.is_empty()),
            ("models.image", !self.models.image.is_empty()),
            ("models.embedding", !self.models.embedding.is_empty()),
            ("runner", self.runner != Runner::default()),
            ("execution", self.execution != Execution::default()),
            ("profile", self.profile == Profile::Yolo),
            ("access.groups", !self.access.groups.is_empty()),
            ("egress", self.egress != Egress::default()),
            ("skills", !self.skills.is_empty()),
            ("mcpServers", !self.mcp_servers.is_empty()),
            ("schedules", !self.schedules.is_empty()),
            ("budget", self.budget.is_some()),
        ];
        let set: Vec<String> = fields.iter().filter(|(_, set)| *set).map(|(name, _)| format!("spec.{name}")).collect();
        (!set.is_empty()).then(|| format!("this version of ax does not act on {}", set.join(", ")))
    }
}

/// Each is a fallback chain, tried in order. A missing one uses `default`.
#[derive(KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Models {
    /// For ordinary turns.
    #[x_kube(validation = Rule::new("size(self) > 0").message("name at least one model"))]
    #[schemars(length(max = 16))]
    pub default: Vec<ModelName>,
    /// For small jobs: summaries, titles, and requests to `AGENT:plain`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub fast: Vec<ModelName>,
    /// For requests that set `reasoning_effort`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub thinking: Vec<ModelName>,
    /// For writing code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub coding: Vec<ModelName>,
    /// For making pictures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub image: Vec<ModelName>,
    /// For recalling memories.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub embedding: Vec<ModelName>,
    /// The tokens that each model can take, by provider/model, where ax's assumption is wrong.
    #[serde(default, rename = "contextWindows", skip_serializing_if = "BTreeMap::is_empty")]
    pub context_windows: BTreeMap<String, ContextWindow>,
}

#[derive(JsonSchema, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContextWindow(#[schemars(range(min = 2048))] pub u32);

#[derive(JsonSchema, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Runner {
    #[default]
    Native,
    ClaudeCode,
}

#[derive(JsonSchema, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Execution {
    #[default]
    Sandbox,
    FastPath,
}

#[derive(JsonSchema, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Profile {
    Paranoid,
    #[default]
    Balanced,
    Yolo,
}

#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    /// Users who administer this agent. They may always use it.
    pub admins: Vec<String>,
    /// Users who may use this agent. Letter case does not matter.
    pub users: Vec<String>,
    /// Groups whose members may use this agent.
    pub groups: Vec<String>,
}

#[derive(JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sandbox {
    /// Sandboxes kept ready for new conversations.
    #[schemars(range(max = 10_000))]
    pub warm: u32,
    /// The most sandboxes at once. At this number, the one that has been idle longest makes room.
    #[schemars(range(min = 1, max = 100_000))]
    pub max_sessions: u32,
    /// How long a local sandbox outlives its last turn, such as 90s, 10m or 1h30m.
    pub idle_timeout: Period,
    /// An image built on ax-agent, in place of the chart's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The agent container's requests and limits, in place of the defaults.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<ResourceRequirements>,
    /// A RuntimeClass for the pods, such as gVisor's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_class_name: Option<String>,
    /// As in a pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<BTreeMap<String, String>>,
    /// As in a pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerations: Option<Vec<Toleration>>,
    /// As in a pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            warm: 2,
            max_sessions: 50,
            idle_timeout: Period("10m".into()),
            image: None,
            resources: None,
            runtime_class_name: None,
            node_selector: None,
            tolerations: None,
            image_pull_secrets: None,
        }
    }
}

#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Workspace {
    /// One workspace for each user, or one for all users of the agent.
    pub scope: WorkspaceScope,
}

#[derive(JsonSchema, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum WorkspaceScope {
    #[default]
    User,
    Agent,
}

#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Egress {
    /// Hosts open to GET and HEAD.
    pub read: Vec<String>,
    /// Hosts open to any method.
    pub allow: Vec<String>,
    /// As `allow`, and may be a private address or plain HTTP.
    pub allow_private: Vec<String>,
}

#[derive(JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SkillSource {
    /// The URL of a git repository.
    pub git: Option<String>,
    /// A branch, tag or commit of that repository.
    pub r#ref: Option<String>,
    /// The folder of skills within it.
    pub path: Option<String>,
    /// A ConfigMap in the Agent's namespace.
    pub config_map: Option<String>,
    /// A folder, in local mode.
    pub dir: Option<String>,
}

#[derive(JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct McpServer {
    /// Prefixes the names of its tools.
    pub name: String,
    /// The server's endpoint.
    pub url: String,
    /// The `envName` of the credential that is sent to it.
    pub credential: Option<String>,
}

#[derive(JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    /// Unique among the agent's schedules.
    pub name: String,
    /// Five-field cron.
    pub cron: String,
    /// An IANA name, such as Europe/Paris.
    pub time_zone: Option<String>,
    /// What the agent is asked.
    pub prompt: String,
}

#[derive(JsonSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    /// For all users together.
    pub tokens_per_day: Option<u64>,
    /// For each user.
    pub tokens_per_user_per_day: Option<u64>,
}

#[derive(JsonSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: i64,
    /// Names the current pod template. Only pods made from it are given new conversations.
    pub template_hash: String,
    /// Sandboxes that are ready for a new conversation.
    pub warm: u32,
    /// Sandboxes that belong to a conversation.
    pub sessions: u32,
    /// `Ready` and `NetworkIsolated`.
    pub conditions: Vec<Condition>,
}

pub const READY: &str = "Ready";
pub const NETWORK_ISOLATED: &str = "NetworkIsolated";

impl AgentStatus {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == kind)
    }
}
