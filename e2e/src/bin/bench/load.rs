//! A load of requests, and nginx to answer or pass them on.

use std::{
    path::Path,
    process::Stdio,
    time::{Duration, Instant},
};

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

pub(crate) const CONNECTIONS: usize = 32;
pub(crate) const RUNS: usize = 3;
const RUN_TIME: Duration = Duration::from_secs(2);

pub(crate) fn nginx(dir: &Path, name: &str, server: &str) -> Child {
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

/// Requests a second, with every connection kept busy. Each response must have `answer` as its body.
pub(crate) async fn rate<S: AsyncRead + AsyncWrite + Unpin>(
    connect: impl AsyncFn() -> S,
    request: &str,
    answer: &str,
) -> f64 {
    let streams = futures::future::join_all((0..CONNECTIONS).map(|_| connect())).await;
    let started = Instant::now();
    let connection = async |stream: S| {
        let (mut stream, mut answered, mut body) = (BufReader::new(stream), 0_u32, vec![0; answer.len()]);
        while started.elapsed() < RUN_TIME {
            stream.write_all(request.as_bytes()).await.unwrap();
            stream.flush().await.unwrap();
            skip_head(&mut stream).await;
            stream.read_exact(&mut body).await.unwrap();
            assert_eq!(body, answer.as_bytes());
            answered += 1;
        }
        answered
    };
    let answered: u32 = futures::future::join_all(streams.into_iter().map(connection)).await.into_iter().sum();
    f64::from(answered) / started.elapsed().as_secs_f64()
}

pub(crate) async fn skip_head(stream: &mut BufReader<impl AsyncRead + Unpin>) {
    let mut line = Vec::new();
    while line != b"\r\n" {
        line.clear();
        assert_ne!(stream.read_until(b'\n', &mut line).await.unwrap(), 0);
    }
}

pub(crate) fn median(mut rates: Vec<f64>) -> f64 {
    *rates.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1
}
