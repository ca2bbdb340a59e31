use std::process::ExitCode;

use ax_host::modes::cluster;
use clap::Parser;

fn main() -> ExitCode {
    ax_tools::select::serve_if_asked().unwrap_or_else(serve)
}

#[tokio::main]
async fn serve() -> ExitCode {
    let options = cluster::Options::parse();
    ax_host::logging::exit_code(cluster::serve(options)).await
}
