//! The chart, installed with two host replicas in a namespace of its own, in the cluster that KUBECONFIG
//! names. The scripted model runs there as a pod. The images must be in the cluster already.

mod observe;

use std::process::Stdio;

pub use observe::{condition, items};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

use crate::{client::Client, eventually, model::KEY, repository, stdout_of};

pub const HOSTS: &str = "app.kubernetes.io/component=host";
pub const OPERATORS: &str = "app.kubernetes.io/component=operator";

pub struct Release {
    pub namespace: String,
    pub admin_token: String,
    /// The `--set` values that it was installed with.
    settings: Vec<String>,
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
        let mut release = Self::prepare().await;
        release.start(settings).await;
        release
    }

    /// The namespace, with the model and the Secret `keys`, but without the chart.
    pub async fn prepare() -> Self {
        assert!(
            std::env::var_os("KUBECONFIG").is_some(),
            "set KUBECONFIG to a cluster that tests may use, or run `make e2e`"
        );
        let namespace = format!("ax-e2e-{:08x}", rand::random::<u32>());
        let release = Self { namespace, admin_token: String::new(), settings: Vec::new(), forwards: Vec::new().into() };
        release.create_namespace().await;
        release.apply(plain_pod("model", "ax-scripted-model:dev", &["scripted-model", "0.0.0.0:8000"])).await;
        release.kubectl("expose pod model --port 8000").await;
        release.set_secret("keys", json!({}), json!({"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY})).await;
        release
    }

    /// Another namespace, in which nothing is installed.
    pub async fn neighbour(&self, name: &str) -> Self {
        let (namespace, admin_token) = (format!("{}-{name}", self.namespace), self.admin_token.clone());
        let neighbour = Self { namespace, admin_token, settings: Vec::new(), forwards: Vec::new().into() };
        neighbour.create_namespace().await;
        neighbour
    }

    async fn create_namespace(&self) {
        let metadata = json!({"name": self.namespace, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
        self.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).await;
        eventually("the namespace can have pods", async || self.try_kubectl("get serviceaccount default").await.ok())
            .await;
    }

    /// Installs the chart. `settings` are added to those of an earlier installation.
    pub async fn start(&mut self, settings: &[&str]) {
        self.settings.extend(settings.iter().map(|&setting| setting.to_owned()));
        let usual = [
            "host.replicas=2",
            "providers.existingSecret=keys",
            "host.env.ANTHROPIC_BASE_URL=http://model:8000",
            "host.env.OPENAI_BASE_URL=http://model:8000/v1",
        ];
        let values = usual.into_iter().chain(self.settings.iter().map(String::as_str));
        self.helm("install ax charts/ax --wait --timeout 5m", &values.collect::<Vec<_>>()).await;
        self.admin_token = self.secret("admin-token").await;
    }

    pub async fn upgrade(&self, settings: &[&str]) {
        self.helm("upgrade ax charts/ax --wait --timeout 5m --reuse-values", settings).await;
    }

    pub async fn helm(&self, arguments: &str, settings: &[&str]) -> String {
        helm(&format!("{arguments} --namespace {}", self.namespace), settings).await.unwrap()
    }

    pub async fn set_secret(&self, name: &str, labels: Value, data: Value) {
        self.try_kubectl(&format!("create secret generic {name}")).await.ok();
        let metadata = json!({"name": name, "labels": labels});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data});
        self.try_with_input("replace -f -", &secret.to_string()).await.unwrap();
    }

    /// A key of `ax-secrets`.
    pub async fn secret(&self, key: &str) -> String {
        let template = format!(r#"go-template={{{{index .data "{key}" | base64decode}}}}"#);
        stdout_of(self.command().args(["get", "secret", "ax-secrets", "-o", &template]).output().await.unwrap())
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

    pub async fn try_with_input(&self, arguments: &str, input: &str) -> Result<String, String> {
        let mut kubectl = self.command();
        kubectl.args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = kubectl.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        outcome(child.wait_with_output().await.unwrap())
    }

    pub async fn try_apply(&self, object: Value) -> Result<String, String> {
        self.try_with_input("apply -f -", &object.to_string()).await
    }

    /// Applies the Agent `main`, with `more` added to its spec, and waits until the operator has seen that.
    pub async fn apply_main(&self, more: Value) {
        self.apply(crate::local::agent("main", &["anthropic/scripted"], more)).await;
        let is_seen = |agent: &Value| agent["status"]["observedGeneration"] == agent["metadata"]["generation"];
        self.until("agent/main", is_seen).await;
    }

    /// Returns once the operator has this many replicas, and no more.
    pub async fn scale_operator(&self, replicas: usize) {
        self.kubectl(&format!("scale deployment ax-operator --replicas {replicas}")).await;
        self.until(&format!("pods -l {OPERATORS}"), |pods| items(pods).len() == replicas).await;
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
        let [first, second]: [String; 2] =
            eventually("two hosts are ready", async || self.ready_pods(HOSTS).await.try_into().ok()).await;
        let connect =
            async |pod: String| (pod.clone(), Client::new(&self.forward(&pod, 8080).await, &self.admin_token, agent));
        [connect(first).await, connect(second).await]
    }
}

/// `arguments` are split at spaces, and `settings` are `--set` values. The error is what Helm said.
pub async fn helm(arguments: &str, settings: &[&str]) -> Result<String, String> {
    let mut helm = Command::new("helm");
    helm.args(arguments.split(' ')).args(settings.iter().flat_map(|value| ["--set", value]));
    outcome(helm.current_dir(repository()).output().await.unwrap())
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
                "get ax,pods -o wide",
                "events --types Warning",
                "logs -l app.kubernetes.io/name=ax --prefix --tail 40",
            ] {
                eprintln!("kubectl {view}\n{}", kubectl(view));
            }
        }
        kubectl(&format!("delete clusterrole,clusterrolebinding ax-host-{}", self.namespace));
        // A pod would otherwise go on trying to reach the host that is deleted with it.
        kubectl("delete deployments,statefulsets --all --wait=false");
        kubectl("delete pods --all --grace-period 1 --wait=false");
        kubectl(&format!("delete namespace {} --wait=false", self.namespace));
    }
}
