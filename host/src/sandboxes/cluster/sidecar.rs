//! `/internal/git/*`, for the pods' git sidecars. A pod's token gives it one workspace, that of the session
//! which it serves or has served, and the right to read its agent's repository.

use std::{net::SocketAddr, sync::Arc};

use ax_git::RepoId;
use ax_git_sidecar::{Host, report::Report};
use ax_protocol::{Code, Failure, sandbox::GIT_TOKEN_AUDIENCE};
use axum::{
    Json, Router,
    extract::{ConnectInfo, Request, State},
    response::{IntoResponse, Response},
    routing::any,
};
use serde::Serialize;

use super::Pods;
use crate::{
    http,
    smart_http::{self, Access, Pusher},
    workspaces::Tenant,
};

const PREFIX: &str = "/internal/git/";
/// Room for the most that a save may change under `.ax/`, in base64.
const MAX_REPORT_BYTES: usize = 16 << 20;

pub(super) fn routes() -> Router<Arc<Pods>> {
    Router::new().route("/internal/git/{*route}", any(serve))
}

async fn serve(
    State(pods): State<Arc<Pods>>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    request: Request,
) -> Response {
    answer(&pods, from, request).await.unwrap_or_else(|failure| http::failure_response(&failure, Json(&failure)))
}

async fn answer(pods: &Pods, from: SocketAddr, request: Request) -> Result<Response, Failure> {
    let pod = pods.reviews.identify(from.ip(), http::bearer(request.headers()), GIT_TOKEN_AUDIENCE).await?.id;
    let tenancy = pods.ipc.store.tenancy(&pod).await?;
    let tenancy = tenancy.ok_or_else(|| Code::Forbidden.because("this sandbox has served no session"))?;
    let tenant = Tenant { workspaces: pods.workspaces.clone(), tenancy };
    let path = request.uri().path().trim_start_matches(PREFIX).to_owned();
    let (access, route) = match path.split_once('/').unwrap_or((&path, "")) {
        ("heads", "") => return tenant.heads().await.map(json),
        ("terms", "") => return tenant.terms().await.map(json),
        ("report", "") => {
            let report: Report = http::parse_json(&http::read_body(request.into_body(), MAX_REPORT_BYTES).await?)?;
            let has_saved = report.saved.is_some();
            tenant.report(report).await?;
            if has_saved {
                pods.release_if_parting(&pod).await?;
            }
            return Ok(json(()));
        }
        ("workspace.git", route) => (Access { repo: tenant.workspace()?, pusher: Pusher::Sidecar }, route),
        ("agent.git", route) => {
            let pusher = Pusher::Refused("changes to the agent's repository go through governance");
            (Access { repo: RepoId::of_agent(&tenant.tenancy.agent), pusher }, route)
        }
        _ => return Err(Code::NotFound.because("there is no such route")),
    };
    smart_http::serve(&pods.workspaces, access, route, request).await
}

fn json(value: impl Serialize) -> Response {
    Json(value).into_response()
}
