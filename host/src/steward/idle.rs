//! Lets idle sandboxes go: after the Agent's `idleTimeout`, or sooner if a waiting conversation needs the place.
//! Each is asked to save first, and is released by the report that it has.

use std::{collections::HashMap, time::Duration};

use ax_crds::{ConditionType::NetworkIsolated, pods::PodName};
use ax_protocol::AgentId;
use ax_store::{Activity, Occupied};
use jiff::Timestamp;

use super::{Error, Steward, Usage, each};
use crate::auth;

/// The idle time of a pod whose template is old, or whose network is open.
const LINGER: Duration = Duration::from_secs(30);
/// A sandbox that has not saved in this time is no longer counted on to make room.
const SLOW_MS: i64 = 5000;
/// One that has not even tried for this long has no agent to pass the request on. It saves as it ends.
const SILENT_MS: i64 = 120_000;

#[derive(Debug, PartialEq)]
enum Step {
    Mark { last_turn: i64 },
    Remind,
    Release,
}

impl Steward {
    pub(super) async fn let_idle_sandboxes_go(&self, usage: &Usage) {
        let mut by_agent: HashMap<&AgentId, (Vec<&Occupied>, usize)> = HashMap::new();
        usage.occupied.iter().for_each(|it| by_agent.entry(&it.binding.agent).or_default().0.push(it));
        usage.waiting.iter().for_each(|(_, agent)| by_agent.entry(agent).or_default().1 += 1);
        each(
            by_agent.into_iter().map(|(agent, (occupied, waiting))| self.thin_out(agent, occupied, waiting)).collect(),
        )
        .await;
    }

    async fn thin_out(&self, id: &AgentId, occupied: Vec<&Occupied>, waiting: usize) -> Result<(), Error> {
        let Ok(agent) = self.agents.get(id) else {
            // A running turn may be that of an Agent which this replica has yet to hear of.
            for occupied in occupied.iter().filter(|occupied| !matches!(occupied.activity, Activity::Running(_))) {
                self.pods.release(&occupied.binding.sandbox).await?;
            }
            return Ok(());
        };
        let steps = steps(&agent.resource, occupied, waiting, Timestamp::now().as_millisecond());
        if !steps.is_empty() && !self.pods.can_save(id).await {
            // A sandbox that is not being asked must not be taken for silent.
            for (occupied, _) in steps.iter().filter(|(_, step)| !matches!(step, Step::Mark { .. })) {
                self.store.record_failed_save(&occupied.binding.sandbox).await?;
            }
            return Ok(());
        }
        for (occupied, step) in steps {
            let sandbox = &occupied.binding.sandbox;
            match step {
                Step::Mark { last_turn } => self.store.mark_parting(sandbox, last_turn).await?,
                Step::Remind => {}
                Step::Release => self.pods.release_if_parting(sandbox).await?,
            }
            self.pods.ask_to_save(sandbox).await;
        }
        Ok(())
    }
}

fn steps<'a>(
    agent: &ax_crds::Agent,
    occupied: Vec<&'a Occupied>,
    waiting: usize,
    now: i64,
) -> Vec<(&'a Occupied, Step)> {
    let mut excess = (occupied.len() + waiting).saturating_sub(agent.spec.sandbox.max_sessions as usize);
    let (mut steps, mut idle) = (Vec::new(), Vec::new());
    for occupied in occupied {
        match occupied.activity {
            Activity::Running(_) => {}
            Activity::Idle { since, last_turn } => idle.push((since, last_turn, occupied)),
            Activity::Parting { asked_at, heard_at, .. } => {
                excess = excess.saturating_sub((now - asked_at < SLOW_MS).into());
                steps.push((occupied, if now - heard_at > SILENT_MS { Step::Release } else { Step::Remind }));
            }
        }
    }
    let (template, is_exposed) = (agent.current_template(), agent.failing(NetworkIsolated).is_some());
    let is_due = |since: i64, occupied: &Occupied| {
        let pod = PodName::parse(occupied.binding.sandbox.as_str());
        let is_outdated = template.zip(pod).is_some_and(|(current, pod)| pod.template != current);
        let limit = match agent.spec.sandbox.idle_limit() {
            // Nobody is going to send a next message.
            _ if auth::is_service(&occupied.owner) => Duration::ZERO,
            limit if is_outdated || is_exposed => limit.min(LINGER),
            limit => limit,
        };
        Duration::from_millis((now - since).try_into().unwrap_or_default()) >= limit
    };
    let (due, mut spare): (Vec<_>, Vec<_>) =
        idle.into_iter().partition(|&(since, _, occupied)| is_due(since, occupied));
    spare.sort_by_key(|&(since, ..)| since);
    spare.truncate(excess.saturating_sub(due.len()));
    steps.extend(due.into_iter().chain(spare).map(|(_, last_turn, occupied)| (occupied, Step::Mark { last_turn })));
    steps
}

#[cfg(test)]
mod tests {
    use ax_crds::AgentStatus;
    use ax_protocol::{SandboxId, TurnId, UserId};
    use ax_store::Binding;

    use super::*;

    const NOW: i64 = 1_000_000;

    fn idle(secs: i64) -> Activity {
        Activity::Idle { since: NOW - secs * 1000, last_turn: 1 }
    }

    /// What is done to the pods of an Agent with the template `new`, 10 minutes of idle time and 4 places.
    fn plan(pods: &[(&str, Activity)], waiting: usize) -> Vec<(String, Step)> {
        let mut agent = ax_crds::Agent::new("a", Default::default());
        agent.spec.sandbox.max_sessions = 4;
        let sandbox_hash = agent.spec.sandbox.hash();
        agent.status = Some(AgentStatus { template_hash: "new".into(), sandbox_hash, ..Default::default() });
        let occupy = |(name, activity): &(&str, Activity)| {
            let (sandbox, agent) = (SandboxId::new(*name), AgentId::new("a"));
            let binding = Binding { sandbox, agent, claim: String::new(), session: None };
            Occupied { binding, owner: UserId::new("ada"), bound_at: 0, activity: activity.clone() }
        };
        let occupied: Vec<Occupied> = pods.iter().map(occupy).collect();
        let steps = steps(&agent, occupied.iter().collect(), waiting, NOW);
        steps.into_iter().map(|(occupied, step)| (occupied.binding.sandbox.to_string(), step)).collect()
    }

    fn marked(pods: &[(&str, Activity)], waiting: usize) -> Vec<String> {
        let steps = plan(pods, waiting).into_iter();
        steps.filter(|(_, step)| matches!(step, Step::Mark { .. })).map(|(name, _)| name).collect()
    }

    #[test]
    fn only_idle_pods_go_and_those_of_an_old_template_sooner() {
        let busy = Activity::Running(TurnId::new("t"));
        let pods = [("a-old-1", busy), ("a-old-2", idle(40)), ("a-new-3", idle(40)), ("a-new-4", idle(700))];
        assert_eq!(marked(&pods, 0), ["a-old-2", "a-new-4"]);
    }

    #[test]
    fn as_many_make_room_as_are_waited_for_and_the_idlest_first() {
        let mut pods = [("a-new-1", idle(1)), ("a-new-2", idle(3)), ("a-new-3", idle(2))];
        assert_eq!([1, 2, 3].map(|waiting| marked(&pods, waiting).join(" ")), ["", "a-new-2", "a-new-2 a-new-3"]);
        let parting = |ago: i64| Activity::Parting { idle_since: 0, asked_at: NOW - ago, heard_at: NOW };
        pods[1].1 = parting(0);
        assert!(marked(&pods, 2).is_empty());
        pods[1].1 = parting(SLOW_MS);
        assert_eq!(marked(&pods, 2), ["a-new-3"]);
    }

    #[test]
    fn a_pod_that_keeps_trying_to_save_is_never_released() {
        let step =
            |heard_at| plan(&[("a-new-1", Activity::Parting { idle_since: 0, asked_at: 0, heard_at })], 9).remove(0).1;
        assert_eq!([step(NOW), step(0)], [Step::Remind, Step::Release]);
    }
}
