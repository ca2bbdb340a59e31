use ax_host::modes::git_server;
use clap::Parser;

#[tokio::main]
async fn main() -> std::process::ExitCode {
    let options = git_server::Options::parse();
    ax_host::logging::exit_code(git_server::serve(options)).await
}
