//! The `ax` command: the local server, and a client for any server.

mod client;
mod send;
mod validate;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use ax_host::modes::local;
use clap::{Parser, Subcommand};

/// An AI assistant with a shell and files, in a sandbox, behind an OpenAI-compatible API
#[derive(Parser)]
#[command(name = "ax", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run agents on this machine
    Serve(Box<local::Options>),
    /// Send one message to an agent and print its answer
    Send(send::Options),
    /// Check resources as the server would
    Validate {
        /// A YAML file, or a folder of them
        #[arg(short, long = "file", value_name = "FILE_OR_DIR", required = true)]
        files: Vec<PathBuf>,
    },
    /// What `ax serve` runs inside each sandbox, unless `ax-agent` is beside this program
    #[command(hide = true)]
    Agent,
}

fn main() -> ExitCode {
    if let Some(status) = ax_tools::select::serve_if_asked() {
        return status;
    }
    let result = match Cli::parse().command {
        Command::Agent => return ax_agent::main(),
        Command::Serve(options) => block_on(serve(*options)),
        Command::Send(options) => block_on(send::run(options)),
        Command::Validate { files } => validate::run(&files),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    tokio::runtime::Runtime::new()?.block_on(command)
}

async fn serve(options: local::Options) -> anyhow::Result<()> {
    ax_host::logging::init();
    // `ax-agent` is the same agent without the host linked in, and takes a third of the memory.
    let this = std::env::current_exe().context("can't find the ax program itself")?;
    let agent = Some(this.with_file_name("ax-agent")).filter(|program| program.is_file()).unwrap_or(this);
    local::serve(options, &agent).await
}
