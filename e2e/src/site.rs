//! A web site, over HTTP and over TLS as any host of `*.site.test`, that remembers what it is asked.
//!
//! A test sets it up over HTTP, below `/_`, so that it can be a pod too.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, Write},
    net::SocketAddr,
    process::Stdio,
    sync::Arc,
};

use axum::{
    Json, Router,
    body::Body,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::{HeaderName, StatusCode, request::Parts},
    response::{IntoResponse, Redirect, Response},
    routing::{get, put},
    serve::Listener,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde::{Deserialize, Serialize};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
};
use tokio_rustls::{TlsAcceptor, rustls, server::TlsStream};

/// A request that the site has had.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hit {
    pub method: String,
    pub uri: String,
    /// Basic authentication is decoded.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Page {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// What `Authorization` must hold.
    pub secret: String,
    /// A bare repository to serve below this path, in place of all the above but the secret.
    pub repository: Option<String>,
}

impl Page {
    pub fn of(kind: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: vec![("content-type".into(), kind.into())], body: body.into(), ..Self::default() }
    }

    pub fn redirect(to: &str) -> Self {
        Self { status: 302, headers: vec![("location".into(), to.into())], ..Self::default() }
    }
}

#[derive(Default)]
struct Memory {
    pages: HashMap<String, Page>,
    hits: Vec<Hit>,
}

type Shared = Arc<Mutex<Memory>>;

pub struct Site {
    pub plain: SocketAddr,
    pub tls: SocketAddr,
    /// In PEM: its authority, and its own certificate and key.
    pub authority: String,
    pub identity: String,
}

impl Site {
    pub async fn start(plain: SocketAddr, tls: SocketAddr) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "site.test CA");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let (key, names) = (KeyPair::generate().unwrap(), ["*.site.test", "localhost", "127.0.0.1"].map(String::from));
        let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &issuer).unwrap();
        let (authority, identity) = (issuer.pem(), certificate.pem() + &key.serialize_pem());
        let key = rustls::pki_types::PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], key);

        let set = async |State(memory): State<Shared>, Json((path, page)): Json<(String, Page)>| {
            memory.lock().pages.insert(path, page);
        };
        let redirect = async |Query(query): Query<HashMap<String, String>>| Redirect::to(&query["to"]);
        let routes = Router::new()
            .route("/_/authority", get(authority.clone()))
            .route("/_/hits", get(async |State(memory): State<Shared>| Json(memory.lock().hits.clone())))
            .route("/_/pages", put(set))
            .route("/redirect", get(redirect))
            .route("/mebibytes/{count}", get(mebibytes))
            .fallback(answer)
            .layer(DefaultBodyLimit::disable())
            .with_state(Shared::default())
            .merge(crate::tracker::routes());
        let (plain, tls) = (TcpListener::bind(plain).await.unwrap(), TcpListener::bind(tls).await.unwrap());
        let site = Self { plain: plain.local_addr().unwrap(), tls: tls.local_addr().unwrap(), authority, identity };
        tokio::spawn(axum::serve(plain, routes.clone()).into_future());
        tokio::spawn(axum::serve(Tls(tls, Arc::new(config.unwrap()).into()), routes).into_future());
        site
    }
}

struct Tls(TcpListener, TlsAcceptor);

impl Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.0).await;
            stream.set_nodelay(true).ok();
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

async fn mebibytes(Path(count): Path<usize>) -> Body {
    let piece: Bytes = (0..1 << 20).map(|_| rand::random::<u8>()).collect();
    Body::from_stream(futures::stream::iter(std::iter::repeat_n(piece, count).map(Ok::<_, io::Error>)))
}

/// A path with no page echoes the request, compressed if the path says so.
async fn answer(State(memory): State<Shared>, head: Parts, body: Bytes) -> Response {
    let decoded = |value: &[u8]| {
        let pair = value.strip_prefix(b"Basic ").and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        String::from_utf8_lossy(pair.as_deref().unwrap_or(value)).into_owned()
    };
    let headers = head.headers.iter().map(|(name, value)| (name.to_string(), decoded(value.as_bytes()))).collect();
    let hit = Hit {
        method: head.method.to_string(),
        uri: head.uri.to_string(),
        headers,
        body: String::from_utf8_lossy(&body).into(),
    };
    memory.lock().hits.push(hit.clone());
    let (path, route) = head.uri.path().split_once(".git/").unwrap_or((head.uri.path(), ""));
    let page = memory.lock().pages.get(path).cloned();
    let Some(page) = page else {
        let sent = head.headers.get("authorization").map_or("", |value| value.to_str().unwrap());
        let echo = format!("{} {sent}", serde_json::json!(hit));
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(echo.as_bytes()).unwrap();
        return match path {
            "/gzip" => ([("content-encoding", "gzip")], packed.finish().unwrap()).into_response(),
            _ => ([("x-echo", sent)], echo).into_response(),
        };
    };
    if !hit.headers.get("authorization").map_or("", String::as_str).contains(&page.secret) {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"site\"")]).into_response();
    }
    if let Some(repository) = &page.repository {
        return serve_git(repository, head.uri.query().and_then(|it| it.strip_prefix("service=")), route, &body).await;
    }
    let mut response = (StatusCode::from_u16(page.status).unwrap(), page.body).into_response();
    for (name, value) in page.headers {
        response.headers_mut().insert(HeaderName::try_from(name).unwrap(), value.parse().unwrap());
    }
    response
}

async fn serve_git(repository: &str, advertised: Option<&str>, route: &str, request: &[u8]) -> Response {
    let service = advertised.unwrap_or(route);
    let mut git = crate::git::git();
    git.args([&service["git-".len()..], "--stateless-rpc"])
        .args(advertised.map(|_| "--advertise-refs"))
        .arg(repository);
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(request).await.unwrap();
    let (opening, kind) = match advertised {
        Some(_) => (format!("{:04x}# service={service}\n0000", service.len() + 15), "advertisement"),
        None => (String::new(), "result"),
    };
    let answer = [opening.into_bytes(), child.wait_with_output().await.unwrap().stdout].concat();
    ([("content-type", format!("application/x-{service}-{kind}"))], answer).into_response()
}
