use ax_host::modes::cluster;
use clap::Parser;

#[tokio::main]
async fn main() -> std::process::ExitCode {
    let options = cluster::Options::parse();
    ax_host::logging::init();
    let result = cluster::serve(options).await.inspect_err(|error| tracing::error!("{error:#}"));
    u8::from(result.is_err()).into()
}
