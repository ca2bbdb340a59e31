use std::collections::HashSet;

use ax_e2e::cluster::{Release, items};
use futures::future::join_all;
use serde_json::json;

const SESSIONS: usize = 50;
const WARM: usize = 5;

#[tokio::test]
async fn each_of_fifty_sessions_gets_its_own_pod_though_the_leader_is_killed_and_none_is_made_in_vain() {
    let release = Release::install(&[]).await;
    let resources = json!({"requests": {"cpu": "1m", "memory": "16Mi"}});
    release.apply_main(json!({"sandbox": {"warm": WARM, "maxSessions": 100, "resources": resources}})).await;
    release.pods("main", "warm", WARM).await;
    let [(_, first), (_, second)] = release.replicas("main").await;
    let leader = release.leader().await;

    let burst = join_all((0..SESSIONS).map(async |n| [&first, &second][n % 2].pod_of(&n.to_string()).await));
    let kill = async {
        release.until("pods -l ax.dev/agent=main", |pods| items(pods).len() >= 20).await;
        // This outdates its copy of the Lease, so it can't hand over as it ends.
        release.kubectl("annotate lease ax-operator touched=true").await;
        release.kubectl(&format!("delete pod {leader} --grace-period 0 --force")).await;
    };
    let (mut pods, ()) = tokio::join!(burst, kill);
    pods.sort();
    assert_eq!(pods.iter().collect::<HashSet<_>>().len(), SESSIONS);
    assert_eq!(release.pods("main", "bound", SESSIONS).await, pods);
    release.pods("main", "warm", WARM).await;
    assert_ne!(release.leader().await, leader);

    // The scheduler reports each pod, whichever leader made it, and whatever has become of it.
    let scheduled = release.get("events --field-selector reason=Scheduled").await;
    let names = items(&scheduled).iter().map(|event| event["involvedObject"]["name"].as_str().unwrap());
    let created = names.filter(|name| name.starts_with("main-")).count();
    println!("{created} pods were created for a need of {}", SESSIONS + WARM);
    assert!((SESSIONS + WARM..=(SESSIONS + WARM) * 11 / 10).contains(&created), "{created}");
    release.kubectl("delete agent main --cascade=foreground").await;
}
