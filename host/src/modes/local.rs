//! `ax serve`: the host on one machine, with SQLite, agents from files, and bubblewrap sandboxes.

use std::{
    fs, io,
    os::unix::fs::{FileTypeExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, anyhow};
use ax_crds::{AgentSpec, ModelName};
use ax_git::{Git, Server};
use ax_models::{ModelId, Providers};
use ax_store::Store;
use axum::serve::Listener;
use secrecy::SecretString;
use tokio::net::{UnixListener, UnixStream};

use super::{
    data_dir::{self, ADMIN_TOKEN_FILE, DataDir, INTERNAL_SOCKET},
    server::{self, Servers, Signals},
};
use crate::{
    Limits,
    agents::{self, Agents, Task},
    bus::{self, Bus},
    sandboxes::local::{Bubblewrap, Checkouts, LocalSandboxes},
};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Agents to serve, reloaded on change. Without this, there is one agent, named `main`
    #[arg(short, long = "file", value_name = "FILE_OR_DIR")]
    files: Vec<PathBuf>,
    /// The model of the agent `main`, as provider/model [default: chosen by the key that is set]
    #[arg(long, value_name = "ID", conflicts_with = "files")]
    model: Option<ModelId>,
    /// The address to listen on [default: 127.0.0.1:8080, unless --socket is given]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// A Unix socket to listen on
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Where conversations, files and the admin token are kept [default: ~/.ax]
    #[arg(long, value_name = "DIR", env = "AX_DATA_DIR")]
    data_dir: Option<PathBuf>,
    /// What isolates the agent
    #[arg(long, value_name = "KIND", default_value = "auto")]
    sandbox: SandboxKind,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum SandboxKind {
    Auto,
    Bubblewrap,
}

/// Secrets are read from the environment only, since anyone on the machine can read a command line.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Serves until told to stop. `agent_program` must run the agent when given the argument `agent`.
pub async fn serve(options: Options, agent_program: &Path) -> anyhow::Result<()> {
    let signals = Signals::new()?;
    let providers = super::providers();
    let agents = load_agents(&options, &providers)?;
    let root = data_dir::locate(options.data_dir.clone())?;
    let dir = Arc::new(DataDir::open(&root).with_context(|| format!("can't use the data folder {}", root.display()))?);
    let (admin_token, token_source): (SecretString, String) = match variable("AX_ADMIN_TOKEN") {
        Some(token) => (token.into(), "$AX_ADMIN_TOKEN".into()),
        None => (
            dir.admin_token().context("can't keep the admin token")?,
            dir.root().join(ADMIN_TOKEN_FILE).display().to_string(),
        ),
    };
    let bus = match variable("AX_NATS_URL") {
        Some(url) => Bus::Nats(bus::connect_nats(&url).await.context("can't connect to AX_NATS_URL")?),
        None => Bus::in_process(),
    };
    let hidden = [&options.files[..], &[dir.root().to_owned()]].concat();
    let (SandboxKind::Auto | SandboxKind::Bubblewrap) = options.sandbox;
    let bubblewrap = Bubblewrap::new(&dir, agent_program, &hidden)?;
    let repositories = Server::start(dir.repositories());
    repositories.check().await.context("ax keeps files in git; install git 2.36 or later")?;

    let workspaces =
        super::git_side(open_store(&dir).await?, bus, Git::local(repositories.clone()), &agents, options.limits).await;
    let checkouts = Checkouts::start(dir.clone(), repositories, workspaces.clone(), bubblewrap.owner()).await;
    let checkouts = checkouts.context("can't read the files that the last run left")?;
    let (ipc, internal_routes) = super::inner_side(&workspaces, Some(checkouts.clone()), &agents, providers).await?;
    let (internal, public) = (Servers::default(), Servers::default());
    internal.serve(
        dir.listen(INTERNAL_SOCKET).context("can't open the sandboxes' socket; local mode needs Linux")?,
        internal_routes,
    );
    let sandboxes = LocalSandboxes::start(bubblewrap, dir, ipc.clone(), checkouts, agents.clone()).await?;
    let (pipeline, routes) = super::outer_side(&ipc, workspaces, agents.clone(), sandboxes.clone(), &admin_token)?;

    let mut urls = Vec::new();
    if let Some(address) = options.listen.as_deref().or(options.socket.is_none().then_some(DEFAULT_ADDRESS)) {
        let listener =
            server::tcp(address).await.map_err(|error| anyhow!("{error:#}; choose another address with --listen"))?;
        urls.push(format!("http://{}", listener.local_addr()?));
        public.serve(listener, routes.clone());
    }
    if let Some(path) = &options.socket {
        public.serve(unix(path).await.with_context(|| format!("can't listen on {}", path.display()))?, routes);
        urls.push(format!("unix:{}", path.display()));
    }
    let names: Vec<String> = agents.all().iter().map(|agent| agent.id.to_string()).collect();
    println!(
        "ax is listening on {}\n  agents:       {}\n  admin token:  {token_source}",
        urls.join(" and "),
        names.join(", ")
    );

    server::drain_on_signal(signals, &pipeline, public, internal).await;
    sandboxes.shut_down().await;
    options.socket.map_or(Ok(()), fs::remove_file).context("can't remove the socket")
}

fn load_agents(options: &Options, providers: &Providers) -> anyhow::Result<Agents> {
    let agents = Agents::default();
    if options.files.is_empty() {
        let model = options.model.clone().or_else(|| providers.default_model()).context(
            "no model key is set. Export one and start again, for example:
  export ANTHROPIC_API_KEY=...    (or OPENAI_API_KEY, OPENROUTER_API_KEY, GROQ_API_KEY, DEEPINFRA_API_KEY)
For a model of your own, name it: ax serve --model ollama/MODEL, or --model NAME/MODEL with NAME_BASE_URL set",
        )?;
        let models = ax_crds::Models { default: vec![ModelName(model.to_string())], ..Default::default() };
        agents.replace([ax_crds::Agent::new("main", AgentSpec { models, ..Default::default() })]);
    } else {
        agents::files::follow(options.files.clone(), agents.clone())?;
    }
    let all = agents.all();
    let faults = all.iter().filter_map(|agent| {
        Some(format!("agent {}: {}", agent.id, providers.usable(agent.chain(Task::Default)).err()?))
    });
    let faults: Vec<String> = faults.collect();
    anyhow::ensure!(faults.len() < all.len(), "{}", faults.join("\n"));
    for agent in &all {
        for unusable in agent.models().filter_map(|model| providers.get(model).err()) {
            tracing::warn!(agent = %agent.id, "a model is passed over: {unusable}");
        }
    }
    Ok(agents)
}

async fn open_store(dir: &DataDir) -> anyhow::Result<Store> {
    if let Some(url) = variable("AX_DATABASE_URL") {
        return Store::postgres(&url).await.map_err(|error| anyhow!("can't use AX_DATABASE_URL: {error}"));
    }
    let file = dir.database()?;
    let store = Store::sqlite(&file).await.map_err(|error| anyhow!("can't open {}: {error}", file.display()))?;
    // This process holds the folder's lock, so any turn that is marked as running died with the last one.
    store.end_all_turns().await?;
    Ok(store)
}

/// Replaces a socket that a dead host left behind, but never a live one or another kind of file.
async fn unix(path: &Path) -> io::Result<UnixListener> {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
    if is_socket && UnixStream::connect(path).await.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    {
        fs::remove_file(path)?;
    }
    let listener = UnixListener::bind(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
    Ok(listener)
}
