//! What follows a CONNECT. Nothing is dialled for it: the proxy answers as the server, and takes requests one by one.

use std::{convert::Infallible, error::Error, pin::pin, sync::Arc};

use ax_egress::Target;
use hyper::{server::conn::http1, service::service_fn, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader},
    sync::OwnedSemaphorePermit,
};
use tokio_rustls::TlsAcceptor;

use super::{Origin, Proxy};
use crate::internal::LiveTurn;

const TLS_HANDSHAKE: u8 = 0x16;
/// The most that one connection buffers, which is also the most that a request's head may take.
const BUFFER_BYTES: usize = 256 << 10;

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

impl Proxy {
    pub(super) async fn tunnel(
        self: Arc<Self>,
        turn: Arc<LiveTurn>,
        target: Target,
        opened: OnUpgrade,
        _place: OwnedSemaphorePermit,
    ) {
        let served = async {
            let mut stream = BufReader::new(TokioIo::new(opened.await?));
            // Some clients make a tunnel for plain HTTP too.
            let origin =
                Origin { target: target.clone(), is_tls: stream.fill_buf().await?.first() == Some(&TLS_HANDSHAKE) };
            if !origin.is_tls {
                return self.take_requests(&turn, &origin, stream).await;
            }
            let stream = TlsAcceptor::from(self.web.authority.impersonate(&target)?).accept(stream).await?;
            match stream.get_ref().1.server_name() {
                Some(name) if Target::new(name, target.port).as_ref() != Some(&target) => {
                    Err("TLS names another host".into())
                }
                _ => self.take_requests(&turn, &origin, stream).await,
            }
        };
        if let Ok(Err(error)) = turn.while_running(served).await {
            let detail =
                json!({"method": "CONNECT", "url": self.web.guard.for_record(&turn, &target.to_string()).await});
            self.web.guard.refused(&turn, "web_proxy", detail, &error.to_string()).await;
        }
    }

    /// curl sends a URL's `"`, `<` and `>` as they are, which hyper can't read. They are escaped in a connection's
    /// first line, which is the only one whose place is known here.
    async fn take_requests(
        &self,
        turn: &Arc<LiveTurn>,
        origin: &Origin,
        stream: impl AsyncRead + AsyncWrite + Unpin,
    ) -> Outcome {
        let mut stream = BufReader::new(stream);
        let line = stream.fill_buf().await.unwrap_or_default().split(|&byte| byte == b'\n').next().unwrap_or_default();
        let escape =
            |byte: &u8| if b"\"<>`".contains(byte) { format!("%{byte:02X}").into_bytes() } else { vec![*byte] };
        let (read, escaped): (usize, Vec<u8>) = (line.len(), line.iter().flat_map(escape).collect());
        if escaped.len() == read {
            return self.serve_requests(turn, origin, stream).await;
        }
        stream.consume(read);
        let (rest, back) = tokio::io::split(stream);
        self.serve_requests(turn, origin, tokio::io::join(escaped.as_slice().chain(rest), back)).await
    }

    async fn serve_requests(
        &self,
        turn: &Arc<LiveTurn>,
        origin: &Origin,
        stream: impl AsyncRead + AsyncWrite + Unpin,
    ) -> Outcome {
        let service = service_fn(|request: hyper::Request<_>| async {
            Ok::<_, Infallible>(self.web.exchange(turn, origin, request.map(axum::body::Body::new), None).await)
        });
        let mut connection =
            pin!(http1::Builder::new().max_buf_size(BUFFER_BYTES).serve_connection(TokioIo::new(stream), service));
        let ended = match self.closing.run_until_cancelled(connection.as_mut()).await {
            Some(ended) => ended,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        // A client that hangs up is no news.
        match ended {
            Err(error) if error.is_parse() => Err(format!("the request is not valid HTTP/1: {error}").into()),
            _ => Ok(()),
        }
    }
}
