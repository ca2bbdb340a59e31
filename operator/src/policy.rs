//! An Agent's NetworkPolicy, which lets nothing in and only the host's internal and proxy ports be reached, and the
//! search for other policies that allow more. Policies add up, so one of those undoes it.

use std::collections::BTreeMap;

use ax_crds::{
    Agent,
    pods::{AGENT_LABEL, BOUND, STATE_LABEL, WARM},
};
use ax_protocol::sandbox::{INTERNAL_PORT, WEB_PROXY_PORT};
use k8s_openapi::{
    api::{
        core::v1::Pod,
        networking::v1::{
            NetworkPolicy, NetworkPolicyEgressRule, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
        },
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use kube::{
    Resource, ResourceExt,
    api::ObjectMeta,
    core::{Selector, SelectorExt},
};

/// Stands for the Agent of a policy that names none.
pub(crate) const SHARED: &str = "";

pub(crate) const HOST_LABELS: [(&str, &str); 2] =
    [("app.kubernetes.io/name", "ax"), ("app.kubernetes.io/component", "host")];

type Labels = BTreeMap<String, String>;

fn labels<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

fn selecting<const N: usize>(pairs: [(&str, &str); N]) -> Option<LabelSelector> {
    Some(LabelSelector { match_labels: Some(labels(pairs)), match_expressions: None })
}

pub(crate) fn name(agent: &Agent) -> String {
    format!("ax-agent-{}", agent.name_any())
}

/// `home` is the host's namespace.
pub(crate) fn build(agent: &Agent, home: &str) -> NetworkPolicy {
    let name = agent.name_any();
    NetworkPolicy {
        metadata: ObjectMeta {
            name: Some(self::name(agent)),
            labels: Some(labels([(AGENT_LABEL, &name)])),
            owner_references: agent.controller_owner_ref(&()).map(|owner| vec![owner]),
            ..ObjectMeta::default()
        },
        spec: Some(NetworkPolicySpec {
            pod_selector: selecting([(AGENT_LABEL, &name)]),
            policy_types: Some(vec!["Ingress".into(), "Egress".into()]),
            // Applied as empty, not left out, so that it takes the place of a rule that someone has added.
            ingress: Some(Vec::new()),
            egress: Some(ways_to_host(home).into()),
        }),
    }
}

/// Whether `found` is as `ours` comes back from the API server, which drops an empty list.
pub(crate) fn is_same(found: &NetworkPolicy, ours: &NetworkPolicy) -> bool {
    let stored = ours.spec.clone().map(|spec| NetworkPolicySpec { ingress: None, ..spec });
    found.name_any() == ours.name_any() && found.spec == stored && found.owner_references() == ours.owner_references()
}

/// The chart's policy `ax-sandboxes` has the first of these rules.
fn ways_to_host(home: &str) -> [NetworkPolicyEgressRule; 2] {
    let host = NetworkPolicyPeer {
        namespace_selector: selecting([("kubernetes.io/metadata.name", home)]),
        pod_selector: selecting(HOST_LABELS),
        ip_block: None,
    };
    [INTERNAL_PORT, WEB_PROXY_PORT].map(|port| {
        let port = NetworkPolicyPort {
            protocol: Some("TCP".into()),
            port: Some(IntOrString::Int(port.into())),
            end_port: None,
        };
        NetworkPolicyEgressRule { to: Some(vec![host.clone()]), ports: Some(vec![port]) }
    })
}

/// The only Agent whose pods a policy can select, or [`SHARED`].
pub(crate) fn agent_of(policy: &NetworkPolicy) -> &str {
    let required = policy.spec.as_ref().and_then(|spec| spec.pod_selector.as_ref()?.match_labels.as_ref());
    required.and_then(|labels| labels.get(AGENT_LABEL)).map_or(SHARED, String::as_str)
}

/// Whether the policy lets the Agent's pods reach more than the host, as they are or as they will be labelled.
pub(crate) fn opens_egress(policy: &NetworkPolicy, agent: &str, pods: &[&Pod], home: &str) -> bool {
    let Some(spec) = &policy.spec else { return false };
    let governs_egress = spec.policy_types.iter().flatten().any(|kind| kind == "Egress");
    if !governs_egress || spec.egress.iter().flatten().all(|rule| ways_to_host(home).contains(rule)) {
        return false;
    }
    let Ok(selector) = Selector::try_from(spec.pod_selector.clone().unwrap_or_default()) else { return true };
    let usual = [WARM, BOUND].map(|state| labels([(AGENT_LABEL, agent), (STATE_LABEL, state)]));
    usual.iter().chain(pods.iter().map(|pod| pod.labels())).any(|labels| selector.matches(labels))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{agent, object};

    fn opens(selector: Value, kinds: &[&str], egress: Value) -> bool {
        let policy = object(json!({"spec": {"podSelector": selector, "policyTypes": kinds, "egress": egress}}));
        let labelled: Pod = object(json!({"metadata": {"labels": {AGENT_LABEL: "a", "team": "blue"}}}));
        opens_egress(&policy, "a", &[&labelled], "ax")
    }

    #[test]
    fn any_egress_rule_that_can_select_a_sandbox_opens_it() {
        let dns = json!([{"ports": [{"port": 53, "protocol": "UDP"}]}]);
        for selector in [
            json!({}),
            json!({"matchLabels": {AGENT_LABEL: "a"}}),
            json!({"matchLabels": {STATE_LABEL: "bound"}}),
            json!({"matchLabels": {"team": "blue"}}),
            json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}),
        ] {
            assert!(opens(selector.clone(), &["Egress"], json!([{}])), "{selector}");
            assert!(opens(selector, &["Ingress", "Egress"], dns.clone()));
        }
    }

    #[test]
    fn policies_that_deny_or_concern_other_pods_do_not() {
        assert!(!opens(json!({}), &["Egress"], json!([])));
        assert!(!opens(json!({}), &["Ingress"], json!([{}])));
        assert!(!opens(json!({"matchLabels": {AGENT_LABEL: "b"}}), &["Egress"], json!([{}])));
        let others = json!({"matchExpressions": [{"key": AGENT_LABEL, "operator": "DoesNotExist"}]});
        assert!(!opens(others, &["Egress"], json!([{}])));
        assert!(!opens_egress(&build(&agent(json!({})), "ax"), "a", &[], "ax"));
    }
}
