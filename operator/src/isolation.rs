//! Whether an Agent's sandboxes are confined: no other policy may open them, and no pod may have failed its probe.

use ax_crds::{ConditionType::NetworkIsolated, Conditions, Reason, Verdict};
use kube::ResourceExt;

use crate::{census::Census, health::Health};

/// Also gives up the warm pods that have no bearing on the verdict, so that others take their place.
/// `openers` names the policies that open the sandboxes' egress.
pub(crate) fn judge(census: &mut Census<'_>, is_required: bool, openers: &[String], before: &Conditions) -> Verdict {
    if !is_required {
        return Reason::NotRequired.unknown("sandbox.requireNetworkIsolation is false, so nothing is checked");
    }
    if !openers.is_empty() {
        // These would fail their probe, and so keep the Agent closed after the policy has gone.
        census.give_up(|_, health| *health != Health::Ready);
        return Reason::EgressOpened.fails(format!(
            "the NetworkPolicy {} opens the sandboxes' egress; have its podSelector leave out pods with the label \
             ax.dev/agent",
            openers.join(", ")
        ));
    }
    // A failed probe stands until a pod that was made after it has passed.
    let has_failed = before.get(NetworkIsolated).is_some_and(|before| before.reason == Reason::PolicyNotEnforced);
    if has_failed {
        let since = before.since(NetworkIsolated);
        census.give_up(|pod, health| *health == Health::Ready && pod.creation_timestamp().map(|time| time.0) < since);
    }
    let is_proved = census.count(&Health::Ready) > 0;
    if census.count(&Health::Exposed) > 0 || (has_failed && !is_proved) {
        Reason::PolicyNotEnforced.fails(
            "a sandbox reached a port that its NetworkPolicy closes; the cluster's network plugin does not enforce \
             policies, or a rule of its own opens the sandboxes' egress",
        )
    } else if is_proved || !census.bound.is_empty() {
        Reason::ProbeBlocked.holds("the sandboxes can't reach the host's probe port, and no other policy opens them")
    } else {
        Reason::NotProbed.unknown("no other policy opens the sandboxes, and none is running to prove its isolation")
    }
}

#[cfg(test)]
mod tests {
    use ax_protocol::sandbox::EXIT_NOT_ISOLATED;
    use k8s_openapi::api::core::v1::Pod;

    use super::*;
    use crate::fixtures::{after, exited, pods, ready};

    fn reason(pods: &[Pod], failed_at: Option<i64>) -> Reason {
        let failure = (NetworkIsolated, Reason::PolicyNotEnforced.fails(""));
        let before = failed_at.map(|time| Conditions::default().next([failure], None, after(time)));
        let mut census = Census::take(&[], &Vec::from_iter(pods), "new", &[], after(0));
        judge(&mut census, true, &[], &before.unwrap_or_default()).reason
    }

    #[test]
    fn one_failed_probe_closes_the_agent_until_a_later_pod_passes() {
        let passed = pods(1, ready());
        assert_eq!(reason(&passed, None), Reason::ProbeBlocked);
        let mixed = [passed.clone(), pods(1, exited(EXIT_NOT_ISOLATED.into()))].concat();
        assert_eq!(reason(&mixed, None), Reason::PolicyNotEnforced);
        assert_eq!(reason(&[], Some(5)), Reason::PolicyNotEnforced);
        assert_eq!(reason(&passed, Some(5)), Reason::PolicyNotEnforced);
        assert_eq!(reason(&passed, Some(-5)), Reason::ProbeBlocked);
    }
}
