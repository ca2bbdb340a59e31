//! The web proxy beside a direct connection and beside mitmproxy, and what a large download costs it.

use std::{
    net::SocketAddr,
    process::Stdio,
    sync::Arc,
    time::{Duration, Instant},
};

use ax_e2e::{
    built, eventually,
    local::{Host, status_field},
    model::bash,
    scenarios::hold_turn,
    site::{Page, Site},
    stage::{LocalStage, fetch, resources},
    stdout_of,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpStream, UnixStream},
    process::Command,
};
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{self, pki_types::pem::PemObject},
};

use crate::{
    load::{RUNS, median, nginx, rate, skip_head},
    report::{self, Samples},
};

pub(crate) async fn run() {
    requests().await;
    let stage = LocalStage::start(Value::Null, &[]).await;
    downloads(&stage).await;
    pages(&stage).await;
}

fn free_address() -> SocketAddr {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// `opening` is a CONNECT, or nothing.
async fn secured<S: AsyncRead + AsyncWrite + Unpin>(mut stream: S, opening: &str, authority: &str) -> TlsStream<S> {
    if !opening.is_empty() {
        stream.write_all(opening.as_bytes()).await.unwrap();
        skip_head(&mut BufReader::new(&mut stream)).await;
    }
    let mut roots = rustls::RootCertStore::empty();
    roots.add(PemObject::from_pem_slice(authority.as_bytes()).unwrap()).unwrap();
    let config = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config =
        config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
    TlsConnector::from(Arc::new(config)).connect("localhost".try_into().unwrap(), stream).await.unwrap()
}

async fn requests() {
    let (dir, [upstream, peer]) = (tempfile::tempdir().unwrap(), [(); 2].map(|()| free_address()));
    let site = Site::start(free_address(), free_address()).await;
    let answers = [("1 KB", "x".repeat(1000)), ("100 KB", "x".repeat(100_000))];
    let files = [
        ("authority", &site.authority),
        ("identity", &site.identity),
        ("1000", &answers[0].1),
        ("100000", &answers[1].1),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(dir.path().join(name), text).unwrap());
    let server =
        format!("server {{ listen {upstream} ssl; ssl_certificate identity; ssl_certificate_key identity; root .; }}");
    let _upstream = nginx(dir.path(), "upstream", &server);
    let mut mitmproxy = Command::new(built("../mitmproxy/bin/mitmdump"));
    mitmproxy.env_clear().current_dir(&dir).args(["-q", "--listen-host", "127.0.0.1", "-p", &peer.port().to_string()]);
    mitmproxy.args(["--set", "confdir=.", "--set", "ssl_verify_upstream_trusted_ca=authority"]);
    let _peer = mitmproxy.stdin(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    eventually("the peer listens", async || TcpStream::connect(peer).await.ok()).await;
    let peers_authority = std::fs::read_to_string(dir.path().join("mitmproxy-ca-cert.pem")).unwrap();

    let (target, trusted) = (format!("localhost:{}", upstream.port()), dir.path().join("authority"));
    let [agent, secret, mut credential] = resources(json!({"egress": {"allowPrivate": [target]}}));
    credential["spec"]["domains"] = json!([target]);
    let settings = [("TOKIO_WORKER_THREADS", "1"), ("SSL_CERT_FILE", trusted.to_str().unwrap())];
    let host = Host::with(&[agent, secret, credential], &settings).await;
    let shown = host.run("s", [bash("echo $TOKEN; cat $SSL_CERT_FILE")]).await;
    let ((placeholder, our_authority), (_turn, token)) = (shown.split_once('\n').unwrap(), hold_turn(&host, "s").await);
    let ((socket, _handle), password) = (host.socket("web-proxy.sock"), BASE64_STANDARD.encode(format!("ax:{token}")));
    let opening =
        format!("CONNECT {target} HTTP/1.1\r\nhost: {target}\r\nproxy-authorization: Basic {password}\r\n\r\n");
    let tcp = async |address| TcpStream::connect(address).await.inspect(|it| it.set_nodelay(true).unwrap()).unwrap();
    for (label, answer) in &answers {
        let request =
            format!("GET /{} HTTP/1.1\r\nhost: {target}\r\nauthorization: Bearer {placeholder}\r\n\r\n", answer.len());
        let (mut ours, mut theirs, mut direct) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..RUNS {
            let through_ax =
                async || secured(UnixStream::connect(&socket).await.unwrap(), &opening, our_authority).await;
            ours.push(rate(through_ax, &request, answer).await);
            theirs.push(
                rate(async || secured(tcp(peer).await, &opening, &peers_authority).await, &request, answer).await,
            );
            direct.push(rate(async || secured(tcp(upstream).await, "", &site.authority).await, &request, answer).await);
        }
        let (what, ours) = (format!("Web proxy, responses of {label}, with a credential"), median(ours));
        report::rate(&what, ours, "mitmproxy", median(theirs));
        report::rate(&what, ours, "a direct connection", median(direct));
    }
}

async fn downloads(stage: &LocalStage) {
    let (options, peak) =
        ("-fsSo /dev/null -w took=%{time_total}=", || status_field(stage.host.pid(), "VmHWM").unwrap() as f64 / 1024.0);
    let took = |said: &str| {
        Duration::from_secs_f64(said.split("took=").nth(1).unwrap().split('=').next().unwrap().parse().unwrap())
    };
    let through_ax = async |size: usize| {
        took(&stage.bob.run("s", [bash(&format!("curl {options} https://api.site.test/mebibytes/{size}"))]).await)
    };
    through_ax(10).await;
    let (small, mut ours, mut direct) = (peak(), Samples::default(), Samples::default());
    for _ in 0..RUNS {
        ours.push(through_ax(1024).await);
        let mut curl = Command::new("curl");
        curl.env_clear().args(options.split(' ')).args(["-k", &format!("https://{}/mebibytes/1024", stage.site.tls)]);
        direct.push(took(&stdout_of(curl.output().await.unwrap())));
    }
    report::time("Download of 1 GiB, with a credential", &ours, "a direct connection", direct.median());
    report::figure("Host's peak memory", &format!("{small:.1} MiB after 10 MiB, {:.1} MiB after 3 of 1 GiB", peak()));
}

async fn pages(stage: &LocalStage) {
    let section =
        r#"<h2>A heading</h2><p>Some <b>prose</b>, with <a href="/more?page=2">a link</a>.<ul><li>An item</ul>"#;
    for (label, count) in [("10 KB", 100), ("2 MB", 20_000)] {
        stage.publish("/page", Page::of("text/html", section.repeat(count))).await;
        let mut ours = Samples::default();
        for session in 0..15 {
            stage.bob.run(&format!("{count}-{session}"), [fetch("https://docs.site.test/page")]).await;
            let calls: Vec<Instant> = stage.host.model.take_received().iter().rev().map(|call| call.at).collect();
            ours.push(calls[0] - calls[1]);
        }
        report::figure(&format!("web_fetch of {label} of HTML, as a tool step"), &format!("{:.2} ms", ours.median()));
    }
}
