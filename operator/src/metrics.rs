//! `/healthz`, `/readyz` and `/metrics`. They need no token, so no metric names an Agent or a namespace.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{
    Router,
    extract::State,
    http::{Request, StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use kube::client::{Body, ClientBuilder};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use tower::util::MapRequestLayer;

type ByLabel<M> = Family<[(&'static str, String); 1], M>;

pub(crate) struct Metrics {
    /// Whether this replica can reach the API server, and so could lead.
    pub(crate) is_ready: AtomicBool,
    pub(crate) leader: Gauge,
    pub(crate) pass_seconds: Histogram,
    pub(crate) failed_passes: Counter,
    pub(crate) pods_created: Counter,
    pub(crate) pods_deleted: Counter,
    pub(crate) agents: ByLabel<Gauge>,
    pub(crate) sandboxes: ByLabel<Gauge>,
    api_requests: ByLabel<Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            is_ready: false.into(),
            leader: Gauge::default(),
            pass_seconds: Histogram::new(exponential_buckets(0.001, 4.0, 8)),
            failed_passes: Counter::default(),
            pods_created: Counter::default(),
            pods_deleted: Counter::default(),
            agents: Family::default(),
            sandboxes: Family::default(),
            api_requests: Family::default(),
        }
    }
}

impl Metrics {
    /// A client whose requests are counted. Those for the Lease never stop, so they are counted apart.
    pub(crate) async fn client(&self) -> anyhow::Result<kube::Client> {
        let requests = self.api_requests.clone();
        let count = MapRequestLayer::new(move |request: Request<Body>| {
            let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
            let verb = match request.method().as_str() {
                _ if request.uri().path().starts_with("/apis/coordination.k8s.io/") => "LEASE",
                "GET" if is_watch => "WATCH",
                method => method,
            };
            requests.get_or_create(&[("verb", verb.into())]).inc();
            request
        });
        Ok(ClientBuilder::try_from(kube::Config::infer().await?)?.with_layer(&count).build())
    }

    pub(crate) fn routes(self: Arc<Self>) -> Router {
        let ready = async |State(metrics): State<Arc<Self>>| match metrics.is_ready.load(Ordering::Relaxed) {
            true => (StatusCode::OK, "ok\n"),
            false => (StatusCode::SERVICE_UNAVAILABLE, "the API server can't be reached\n"),
        };
        Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(ready))
            .route("/metrics", get(async |State(metrics): State<Arc<Self>>| metrics.page()))
            .with_state(self)
    }

    fn page(&self) -> impl IntoResponse + use<> {
        let mut registry = Registry::with_prefix("ax_operator");
        registry.register("leader", "Whether this replica is the leader", self.leader.clone());
        registry.register("agents", "Agents, by whether they are ready", self.agents.clone());
        registry.register("sandboxes", "Sandboxes that are warm, bound or waited for", self.sandboxes.clone());
        registry.register("reconcile_seconds", "How long a pass over one Agent takes", self.pass_seconds.clone());
        registry.register("reconcile_errors", "Passes that failed", self.failed_passes.clone());
        registry.register("pods_created", "Pods created", self.pods_created.clone());
        registry.register("pods_deleted", "Pods deleted", self.pods_deleted.clone());
        registry.register("api_requests", "Requests to the API server", self.api_requests.clone());
        let mut text = String::new();
        let page = encode(&mut text, &registry).map(|()| text).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
        ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page)
    }
}

/// One Agent's part of the gauges, which goes when it is dropped.
pub(crate) struct Share([(Gauge, i64); 4]);

impl Share {
    pub(crate) fn new(metrics: &Metrics, status: &ax_crds::AgentStatus) -> Self {
        let is_ready = status.conditions.get(ax_crds::ConditionType::Ready).is_some_and(|ready| !ready.is_false());
        let sandboxes = |state: &str, count: u32| {
            (metrics.sandboxes.get_or_create_owned(&[("state", state.into())]), i64::from(count))
        };
        let parts = [
            (metrics.agents.get_or_create_owned(&[("ready", is_ready.to_string())]), 1),
            sandboxes("warm", status.warm),
            sandboxes("bound", status.sessions),
            sandboxes("pending", status.pending),
        ];
        for (gauge, amount) in &parts {
            gauge.inc_by(*amount);
        }
        Self(parts)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        for (gauge, amount) in &self.0 {
            gauge.dec_by(*amount);
        }
    }
}
