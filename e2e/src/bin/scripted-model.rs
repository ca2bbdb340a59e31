//! The scripted model as a program, for the cluster tests: `scripted-model ADDRESS`.

use tokio::signal::unix::{SignalKind, signal};

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:8000".into());
    println!("{}", ax_e2e::model::Model::start(&address).await.url);
    signal(SignalKind::terminate())?.recv().await;
    Ok(())
}
