//! Resources that `kubectl apply` and `ax validate` must both refuse, and the words that both must use.

use serde_json::{Value, json};

use crate::local::agent;

pub struct Mistake {
    pub resource: Value,
    pub field: &'static str,
    pub cause: &'static str,
}

pub fn resource(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "ax.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A SkillCredential of the agent `main`, in the key `token` of a Secret of its own name. `more` is added to its spec.
pub fn credential(name: &str, more: Value) -> Value {
    let reference = json!({"name": name, "key": "token"});
    let mut spec = json!({"agent": "main", "envName": "TOKEN", "domains": ["example.com"], "secretKeyRef": reference});
    spec.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    resource("SkillCredential", name, spec)
}

/// An Agent that sets every field.
pub fn full_agent() -> Value {
    let sandbox = json!({
        "warm": 0, "maxSessions": 1, "idleTimeout": "1h30m", "image": "ax-agent:dev", "runtimeClassName": "gvisor",
        "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}, "limits": {"cpu": 1, "memory": "1024Mi"}},
        "nodeSelector": {"pool": "agents"}, "tolerations": [{"operator": "Exists"}],
        "imagePullSecrets": [{"name": "a"}],
    });
    let more = json!({
        "description": "All of it", "instructions": "Be brief.", "runner": "ClaudeCode", "execution": "FastPath",
        "profile": "Yolo", "access": {"admins": ["a"], "users": ["b"], "groups": ["c"]}, "sandbox": sandbox,
        "workspace": {"scope": "Agent"}, "budget": {"tokensPerDay": 5, "tokensPerUserPerDay": 1},
        "egress": {"read": ["Example.com"], "allow": ["*.example.org"], "allowPrivate": ["10.0.0.1:80", "[::1]:80"]},
        "skills": [{"git": "https://example.com/a.git", "ref": "main", "path": "skills"}, {"configMap": "b"}],
        "mcpServers": [{"name": "tracker", "url": "https://example.com/mcp", "credential": "TOKEN"}],
        "schedules": [{"name": "a", "cron": "*/10 9 * * MON-FRI", "timeZone": "Europe/Paris", "prompt": "Go"}],
    });
    agent("full", &["openai/scripted"], more)
}

pub fn mistakes() -> Vec<Mistake> {
    let spec = |more: Value| agent("bad", &["openai/scripted"], more);
    let sandbox = |sandbox: Value| spec(json!({"sandbox": sandbox}));
    let resources = |resources: Value| sandbox(json!({"resources": resources}));
    let schedule = |cron: &str| json!({"name": "a", "cron": cron, "prompt": "Go"});
    let session = |name: &str, spec: Value| resource("Session", name, spec);
    let labelled = |labels: Value| {
        let mut resource = spec(Value::Null);
        resource["metadata"]["labels"] = labels;
        resource
    };
    let mistakes = [
        (labelled(json!({"team": "a b"})), "metadata.labels", "consist of alphanumeric characters"),
        (labelled(json!({"a.b/c d": "e"})), "metadata.labels", "consist of alphanumeric characters"),
        (spec(json!({"instructons": "x"})), "spec.instructons", "unknown field"),
        (sandbox(json!({"maxsessions": 3})), "spec.sandbox.maxsessions", "unknown field"),
        (resource("Agent", "bad", json!({"description": "x"})), "spec.models", "Required value"),
        (agent("bad", &[], Value::Null), "spec.models.default", "name at least one model"),
        (agent("bad", &["gpt-5"], Value::Null), "spec.models.default[0]", "write a model as provider/model"),
        (agent("bad", &["a/b"; 17], Value::Null), "spec.models.default", "must have at most 16 items"),
        (agent("a.b", &["a/b"], Value::Null), "metadata.name", "must be 1 to 63 lower-case letters"),
        (agent("My Helper", &["a/b"], Value::Null), "metadata.name", "must consist of lower case alphanumeric"),
        (spec(json!({"profile": "balanced"})), "spec.profile", r#"Unsupported value: "balanced": supported values"#),
        (spec(json!({"instructions": 5})), "spec.instructions", "must be of type string"),
        (sandbox(json!({"warm": "two"})), "spec.sandbox.warm", "must be of type integer"),
        (sandbox(json!({"warm": -1})), "spec.sandbox.warm", "should be greater than or equal to 0"),
        (sandbox(json!({"maxSessions": 0})), "spec.sandbox.maxSessions", "should be greater than or equal to 1"),
        (sandbox(json!({"warm": 51})), "spec.sandbox", "warm must not be more than maxSessions"),
        (sandbox(json!({"idleTimeout": "soon"})), "spec.sandbox.idleTimeout", "write a duration such as"),
        (sandbox(json!({"image": "an image"})), "spec.sandbox.image", "write an image without spaces"),
        (sandbox(json!({"runtimeClassName": "gVisor"})), "spec.sandbox.runtimeClassName", "lower-case letters"),
        (resources(json!({"limits": {"memory": "1GB"}})), "spec.sandbox.resources.limits", "write an amount such as"),
        (resources(json!({"limits": {"cpu": 0.5}})), "spec.sandbox.resources.limits", "must be of type integer,string"),
        (
            resources(json!({"requests": {"cpu": 2}, "limits": {"cpu": "1500m"}})),
            "spec.sandbox.resources",
            "requests.cpu must not be more than limits.cpu",
        ),
        (spec(json!({"egress": {"allow": ["https://a.b/"]}})), "spec.egress.allow[0]", "write a host without scheme"),
        (spec(json!({"skills": [{"path": "skills"}]})), "spec.skills[0]", "set exactly one of git, configMap and dir"),
        (spec(json!({"mcpServers": [{"name": "a", "url": "a.b"}]})), "spec.mcpServers[0].url", "write a URL"),
        (spec(json!({"schedules": [schedule("*/0 * * * *")]})), "spec.schedules[0].cron", "no step of 0"),
        (spec(json!({"schedules": vec![schedule("* * * * *"); 2]})), "spec.schedules", "a name of its own"),
        (session("bad", json!({"prompt": "Go"})), "spec.agent", "Required value"),
        (session("bad", json!({"agent": "main", "prompt": " "})), "spec.prompt", "write what the agent is to do"),
        (session("Bad", json!({"agent": "main", "prompt": "Go"})), "metadata.name", "must consist of lower case"),
        (credential("bad", json!({"envName": "my-token"})), "spec.envName", "write a variable's name"),
        (credential("bad", json!({"domains": []})), "spec.domains", "name at least one host"),
        (credential("bad", json!({"agent": "other/main"})), "spec.agent", "an object in the same namespace"),
    ];
    mistakes.into_iter().map(|(resource, field, cause)| Mistake { resource, field, cause }).collect()
}
