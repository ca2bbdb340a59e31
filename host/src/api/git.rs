//! `/git/{agent}.git` and `/git/{agent}/workspace.git`

use ax_git::RepoId;
use ax_protocol::{Code, Failure};
use axum::{
    Extension,
    extract::{Request, State},
    response::Response,
};

use super::Api;
use crate::{
    auth::Caller,
    smart_http::{self, Access, Pusher},
};

pub(super) async fn serve(State(api): State<Api>, Extension(caller): Extension<Caller>, request: Request) -> Response {
    answer(&api, caller, request).await.unwrap_or_else(|failure| smart_http::refusal(&failure))
}

async fn answer(api: &Api, caller: Caller, request: Request) -> Result<Response, Failure> {
    let unknown = || Code::NotFound.because("the repositories are /git/AGENT.git and /git/AGENT/workspace.git");
    let path = request.uri().path().to_owned();
    let (repository, route) =
        path.strip_prefix("/git/").and_then(|path| path.split_once(".git/")).ok_or_else(unknown)?;
    // An agent called `workspace` in another namespace needs its slash escaped.
    let workspace_of = repository.strip_suffix("/workspace").map(|agent| agent.replace("%2F", "/"));
    let permit = api.agents.authorise(&caller, workspace_of.as_ref().unwrap_or(&repository.replace("%2F", "/")))?;
    let (agent, workspaces) = (permit.agent(), &api.pipeline.workspaces);
    let access = if workspace_of.is_some() {
        Access { repo: agent.workspace_of(caller.user()), pusher: Pusher::User }
    } else {
        // So that a first clone has the starter files, whoever comes first.
        workspaces.governance.identities.head(&agent.id).await?;
        let pusher = match agent.is_administered_by(&caller) {
            true => Pusher::Admin(agent.id.clone()),
            false => Pusher::Refused("only the agent's admins can push here; ask the agent to propose the change"),
        };
        Access { repo: RepoId::of_agent(&agent.id), pusher }
    };
    smart_http::serve(workspaces, access, route, request).await
}
