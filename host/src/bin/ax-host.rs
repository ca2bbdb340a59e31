use ax_host::modes::cluster;
use clap::Parser;

#[tokio::main]
async fn main() -> std::process::ExitCode {
    let options = cluster::Options::parse();
    ax_host::logging::exit_code(cluster::serve(options)).await
}
