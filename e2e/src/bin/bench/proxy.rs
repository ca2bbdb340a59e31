//! The LLM proxy beside nginx adding a header. Each has one worker, is called over a Unix socket, and
//! calls the same upstream: a second nginx that returns a fixed message.

use ax_e2e::{
    client::user,
    eventually,
    local::{Host, agent},
    scenarios::hold_turn,
};
use serde_json::json;
use tokio::net::UnixStream;

use crate::{
    load::{CONNECTIONS, RUNS, median, nginx, rate},
    report,
};

const ANSWER: &str =
    r#"{"type":"message","content":[{"type":"text","text":"ok"}],"usage":{"input_tokens":9,"output_tokens":1}}"#;

pub(crate) async fn run() {
    let dir = tempfile::tempdir().unwrap();
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let reply = format!(
        "server {{ listen {address}; location / {{ default_type application/json; return 200 '{ANSWER}'; }} }}"
    );
    let _upstream = nginx(dir.path(), "upstream", &reply);
    let socket = dir.path().join("peer.sock");
    let forward = format!(
        "upstream model {{ server {address}; keepalive {CONNECTIONS}; keepalive_requests 100000000; }}
         server {{ listen unix:{}; location / {{
             proxy_pass http://model; proxy_http_version 1.1;
             proxy_set_header Connection ''; proxy_set_header x-api-key key;
         }} }}",
        socket.display()
    );
    let _peer = nginx(dir.path(), "peer", &forward);
    eventually("nginx listens", async || {
        UnixStream::connect(&socket).await.ok().and(std::net::TcpStream::connect(address).ok())
    })
    .await;

    // The turn itself runs on the scripted model, and the proxied calls go to the upstream.
    let main = agent("main", &["openai/scripted", "anthropic/fixed"], json!({}));
    let host =
        Host::with(&[main], &[("TOKIO_WORKER_THREADS", "1"), ("ANTHROPIC_BASE_URL", &format!("http://{address}"))])
            .await;
    let (_turn, token) = hold_turn(&host, "s").await;
    let (internal, _handle) = host.socket("internal.sock");
    for (label, words) in [("100 B", 1), ("50 KB", 250)] {
        let messages = vec![user("word ".repeat(words.min(36))); words];
        let body = json!({"model": "fixed", "max_tokens": 9, "messages": messages}).to_string();
        let head = format!("POST /internal/llm-proxy/v1/messages HTTP/1.1\r\nhost: ax\r\nx-api-key: {token}\r\n");
        let request = format!("{head}content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            ours.push(rate(async || UnixStream::connect(&internal).await.unwrap(), &request, ANSWER).await);
            theirs.push(rate(async || UnixStream::connect(&socket).await.unwrap(), &request, ANSWER).await);
        }
        report::rate(&format!("LLM proxy, requests of {label}"), median(ours), "nginx", median(theirs));
    }
}
