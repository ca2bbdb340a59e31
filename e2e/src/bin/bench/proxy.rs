//! The LLM proxy beside nginx adding a header. Each has one worker, is called over a Unix socket, and
//! calls the same upstream: a second nginx that returns a fixed message.

use std::{
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use ax_e2e::{
    client::user,
    eventually,
    local::{Host, agent},
    scenarios::hold_turn,
};
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    process::{Child, Command},
};

use crate::report;

const CONNECTIONS: usize = 32;
const RUNS: usize = 3;
const RUN_TIME: Duration = Duration::from_secs(2);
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
    let (internal, _handle) = host.internal_socket();
    for (label, words) in [("100 B", 1), ("50 KB", 250)] {
        let messages = vec![user("word ".repeat(words.min(36))); words];
        let body = json!({"model": "fixed", "max_tokens": 9, "messages": messages}).to_string();
        let head = format!("POST /internal/llm-proxy/v1/messages HTTP/1.1\r\nhost: ax\r\nx-api-key: {token}\r\n");
        let request = format!("{head}content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            ours.push(rate(&internal, &request).await);
            theirs.push(rate(&socket, &request).await);
        }
        let [ours, theirs] = [ours, theirs].map(|mut rates| *rates.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
        report::rate(&format!("LLM proxy, requests of {label}"), ours, "nginx", theirs);
    }
}

fn nginx(dir: &Path, name: &str, server: &str) -> Child {
    let temp: String =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path .;")).concat();
    let config = format!(
        "daemon off; master_process off; pid {name}.pid; events {{}}
         http {{ access_log off; keepalive_requests 100000000; client_body_buffer_size 1m; {temp} {server} }}"
    );
    std::fs::write(dir.join(name), config).unwrap();
    let mut nginx = Command::new("nginx");
    nginx.env_clear().env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
    nginx.arg("-p").arg(dir).args(["-e", "stderr", "-c", name]).stdin(Stdio::null()).kill_on_drop(true).spawn().unwrap()
}

/// Requests a second, with every connection kept busy.
async fn rate(socket: &Path, request: &str) -> f64 {
    let started = Instant::now();
    let connection = async |_| {
        let mut stream = BufReader::new(UnixStream::connect(socket).await.unwrap());
        let (mut answered, mut line, mut body) = (0_u32, Vec::new(), [0; ANSWER.len()]);
        while started.elapsed() < RUN_TIME {
            stream.write_all(request.as_bytes()).await.unwrap();
            while line != b"\r\n" {
                line.clear();
                assert_ne!(stream.read_until(b'\n', &mut line).await.unwrap(), 0);
            }
            line.clear();
            stream.read_exact(&mut body).await.unwrap();
            assert_eq!(body, ANSWER.as_bytes());
            answered += 1;
        }
        answered
    };
    let answered: u32 = futures::future::join_all((0..CONNECTIONS).map(connection)).await.into_iter().sum();
    f64::from(answered) / started.elapsed().as_secs_f64()
}
