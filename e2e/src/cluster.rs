//! The chart, installed with two host replicas in a namespace of its own, in the cluster that KUBECONFIG
//! names. The scripted model runs there as a pod. The images must be in the cluster already.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

use crate::{client::Client, eventually, model::KEY, repository, stdout_of};

pub struct Release {
    pub namespace: String,
    pub admin_token: String,
    forwards: parking_lot::Mutex<Vec<Child>>,
}

/// A pod that no policy confines. It passes the `restricted` level, which the namespace enforces.
pub fn plain_pod(name: &str, image: &str, command: &[&str]) -> Value {
    let security = json!({
        "runAsNonRoot": true, "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
    });
    let container = json!({
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": command,
        "securityContext": security,
    });
    let spec = json!({"terminationGracePeriodSeconds": 0, "containers": [container]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": name}}, "spec": spec})
}

impl Release {
    /// `settings` are more `--set` values.
    pub async fn install(settings: &[&str]) -> Self {
        assert!(
            std::env::var_os("KUBECONFIG").is_some(),
            "set KUBECONFIG to a cluster that tests may use, or run `make e2e`"
        );
        let namespace = format!("ax-e2e-{:08x}", rand::random::<u32>());
        let mut release =
            Self { namespace: namespace.clone(), admin_token: String::new(), forwards: Vec::new().into() };
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        release
            .apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}))
            .await;
        // Helm installs CRDs that are missing, but does not update them.
        release.kubectl("apply --server-side --force-conflicts -f charts/ax/crds").await;
        eventually("the namespace can have pods", async || {
            release.try_kubectl("get serviceaccount default").await.ok()
        })
        .await;
        release.apply(plain_pod("model", "ax-scripted-model:dev", &["scripted-model", "0.0.0.0:8000"])).await;
        release.kubectl("expose pod model --port 8000").await;
        release
            .kubectl(&format!(
                "create secret generic keys --from-literal ANTHROPIC_API_KEY={KEY} --from-literal OPENAI_API_KEY={KEY}"
            ))
            .await;
        let usual = [
            "host.replicas=2",
            "providers.existingSecret=keys",
            "host.env.ANTHROPIC_BASE_URL=http://model:8000",
            "host.env.OPENAI_BASE_URL=http://model:8000/v1",
        ];
        let values: Vec<&str> = usual.iter().chain(settings).flat_map(|value| ["--set", value]).collect();
        release.helm("install", &values).await;
        let template = r#"go-template={{index .data "admin-token" | base64decode}}"#;
        release.admin_token =
            stdout_of(release.command().args(["get", "secret", "ax-secrets", "-o", template]).output().await.unwrap());
        release
    }

    pub async fn helm(&self, verb: &str, arguments: &[&str]) {
        let mut helm = Command::new("helm");
        helm.args([verb, "ax", "charts/ax", "--wait", "--timeout", "5m", "--namespace", &self.namespace]);
        stdout_of(helm.args(arguments).current_dir(repository()).output().await.unwrap());
    }

    fn command(&self) -> Command {
        let mut kubectl = Command::new("kubectl");
        kubectl
            .current_dir(repository())
            .args(["--namespace", &self.namespace])
            .stdin(Stdio::null())
            .kill_on_drop(true);
        kubectl
    }

    /// `arguments` are split at spaces. The error is what kubectl said.
    pub async fn try_kubectl(&self, arguments: &str) -> Result<String, String> {
        outcome(self.command().args(arguments.split(' ')).output().await.unwrap())
    }

    pub async fn kubectl(&self, arguments: &str) -> String {
        self.try_kubectl(arguments).await.unwrap_or_else(|error| panic!("kubectl {arguments}: {error}"))
    }

    pub async fn try_apply(&self, object: Value) -> Result<String, String> {
        let mut kubectl = self.command();
        kubectl.args(["apply", "-f", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = kubectl.spawn().unwrap();
        child.stdin.take().unwrap().write_all(object.to_string().as_bytes()).await.unwrap();
        outcome(child.wait_with_output().await.unwrap())
    }

    pub async fn apply(&self, object: Value) {
        self.try_apply(object).await.unwrap();
    }

    pub async fn get(&self, what: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {what} -o json")).await).unwrap()
    }

    /// Runs a shell command in a pod.
    pub async fn exec(&self, pod: &str, command: &str) -> String {
        stdout_of(self.command().args(["exec", pod, "--", "bash", "-c", command]).output().await.unwrap())
    }

    pub async fn exec_in(&self, pod: &str, container: &str, command: &str) -> String {
        let arguments = ["exec", pod, "--container", container, "--", "bash", "-c", command];
        stdout_of(self.command().args(arguments).output().await.unwrap())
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

    /// A URL on this machine for a port of a pod.
    pub async fn forward(&self, pod: &str, port: u16) -> String {
        let mut kubectl = self.command();
        let mut child = kubectl
            .args(["port-forward", pod, &format!(":{port}")])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let first = lines.next_line().await.unwrap().unwrap();
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        self.forwards.lock().push(child);
        format!("http://{}", first.split(' ').nth(2).unwrap())
    }

    /// The name of each host replica, and the admin's client of it.
    pub async fn replicas(&self, agent: &str) -> [(String, Client); 2] {
        let selector = "app.kubernetes.io/component=host";
        let [first, second]: [String; 2] =
            eventually("two hosts are ready", async || self.ready_pods(selector).await.try_into().ok()).await;
        let connect =
            async |pod: String| (pod.clone(), Client::new(&self.forward(&pod, 8080).await, &self.admin_token, agent));
        [connect(first).await, connect(second).await]
    }
}

fn outcome(output: std::process::Output) -> Result<String, String> {
    if output.status.success() {
        Ok(stdout_of(output))
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

impl Drop for Release {
    /// Shows the state of a release whose test has failed, and then removes it.
    fn drop(&mut self) {
        let kubectl = |arguments: &str| {
            let output = std::process::Command::new("kubectl")
                .args(["--namespace", &self.namespace])
                .args(arguments.split(' '))
                .output();
            output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
        };
        if std::thread::panicking() {
            for view in [
                "get agents,sessions,pods -o wide",
                "events --types Warning",
                "logs -l app.kubernetes.io/name=ax --prefix --tail 40",
            ] {
                eprintln!("kubectl {view}\n{}", kubectl(view));
            }
        }
        kubectl(&format!("delete clusterrole,clusterrolebinding ax-host-{}", self.namespace));
        kubectl(&format!("delete namespace {} --wait=false", self.namespace));
    }
}
