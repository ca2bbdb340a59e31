//! Reading what a release has made, and waiting for it.

use serde_json::Value;

use super::Release;
use crate::eventually;

pub fn items(list: &Value) -> &[Value] {
    list["items"].as_array().unwrap()
}

/// An object's condition of this type, or null.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

impl Release {
    /// The object or list that `what` names, once it is as wanted.
    pub async fn until(&self, what: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let probe = async || {
            let found = self.try_kubectl(&format!("get {what} -o json")).await.ok()?;
            serde_json::from_str(&found).ok().filter(&is_wanted)
        };
        eventually(&format!("{what} is as it should be"), probe).await
    }

    /// The message of a condition, once that has this status and reason, such as `Ready=False/Starting`.
    pub async fn condition(&self, what: &str, wanted: &str) -> String {
        let (kind, rest) = wanted.split_once('=').unwrap();
        let (status, reason) = rest.split_once('/').unwrap();
        let probe = async || {
            let found = condition(&self.get(what).await, kind).clone();
            (found["status"] == status && found["reason"] == reason).then(|| found["message"].as_str().unwrap().into())
        };
        eventually(&format!("{what} has {wanted}"), probe).await
    }

    /// Waits until nothing is left of what `what` names.
    pub async fn gone(&self, what: &str) {
        let look = format!("get {what} --ignore-not-found -o name");
        eventually(&format!("{what} is gone"), async || self.kubectl(&look).await.is_empty().then_some(())).await;
    }

    /// Waits for an Event of this reason about the object.
    pub async fn event(&self, object: &str, reason: &str) {
        let events = format!("events --field-selector involvedObject.name={object},reason={reason}");
        self.until(&events, |events| !items(events).is_empty()).await;
    }

    /// The names of the ready pods that `selector` picks.
    pub async fn ready_pods(&self, selector: &str) -> Vec<String> {
        let list = self.get(&format!("pods -l {selector}")).await;
        let is_ready = |pod: &&Value| {
            pod["status"]["containerStatuses"][0]["ready"] == true && pod["metadata"]["deletionTimestamp"].is_null()
        };
        list["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(is_ready)
            .map(|pod| pod["metadata"]["name"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Waits until exactly `count` pods of the agent are ready in `state`.
    pub async fn pods(&self, agent: &str, state: &str, count: usize) -> Vec<String> {
        let selector = format!("ax.dev/agent={agent},ax.dev/state={state}");
        eventually(&format!("{agent} has {count} {state} pods"), async || {
            Some(self.ready_pods(&selector).await).filter(|pods| pods.len() == count)
        })
        .await
    }

    /// The operator's pod that has the Lease.
    pub async fn leader(&self) -> String {
        let probe = async || {
            let holder = self.try_kubectl("get lease ax-operator -o jsonpath={.spec.holderIdentity}").await.ok()?;
            self.ready_pods(super::OPERATORS).await.contains(&holder).then_some(holder)
        };
        eventually("the operator has a leader", probe).await
    }

    /// For each name, the sum of the leader's metrics whose lines begin with `ax_operator_` and that.
    pub async fn metrics<const N: usize>(&self, names: [&str; N]) -> [u64; N] {
        let url = self.forward(&self.leader().await, 9090).await;
        let page = crate::client::Client::new(&url, "", "").get("/metrics").await.body;
        names.map(|name| {
            let lines = page.lines().filter(|line| line.starts_with(&format!("ax_operator_{name}")));
            lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
        })
    }

    /// The leader's requests to the API server so far, without those for its Lease and its watches.
    pub async fn operator_calls(&self) -> u64 {
        let names = ["", r#"{verb="LEASE"}"#, r#"{verb="WATCH"}"#].map(|verb| format!("api_requests_total{verb}"));
        let [all, lease, watch] = self.metrics(names.each_ref().map(String::as_str)).await;
        all - lease - watch
    }
}
