//! The scripted model and the web site as a program, for the cluster tests: `scripted-model ADDRESS`. The site takes
//! the two ports after the model's.

use std::net::SocketAddr;

use ax_e2e::{model::Model, site::Site};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address: SocketAddr = std::env::args().nth(1).as_deref().unwrap_or("127.0.0.1:8000").parse()?;
    let url = Model::start(&address.to_string()).await.url;
    let [plain, tls] = [1, 2].map(|step| SocketAddr::new(address.ip(), address.port() + step));
    Site::start(plain, tls).await;
    println!("{url}");
    signal(SignalKind::terminate())?.recv().await;
    Ok(())
}
