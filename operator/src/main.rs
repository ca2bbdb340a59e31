use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

/// The ax operator, as the Helm chart runs it
#[derive(Parser)]
#[command(name = "ax-operator", version)]
enum Command {
    /// Keep each Agent's policy, pods and status in line with it
    Run(Box<ax_operator::Options>),
    /// Give the Secret `ax-secrets` the keys that it lacks, before an install or an upgrade
    Prepare {
        /// Also bring the CRDs up to this version
        #[arg(long)]
        crds: bool,
    },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let command = Command::parse();
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    let format = tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false);
    format.with_env_filter(filter).with_writer(std::io::stderr).init();
    u8::from(execute(command).await.inspect_err(|error| tracing::error!("{error:#}")).is_err()).into()
}

async fn execute(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Run(options) => ax_operator::run(*options).await,
        Command::Prepare { crds } => ax_operator::prepare::run(crds).await,
    }
}
