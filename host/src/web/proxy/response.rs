//! A server's response on its way to the sandbox: counted as external before it arrives, and with no credential in it.

use std::{io, sync::Arc};

use ax_egress::body;
use ax_guard::{Literals, Masker, Style};
use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, Method, header},
    response::Response,
};
use bytes::Bytes;
use futures::TryStreamExt;
use hyper::body::{Body as _, Incoming};
use serde_json::Value;
use tokio::{sync::OwnedSemaphorePermit, time::Instant};

use super::{Refusal, exchange::drop_hop_by_hop};
use crate::{audit::deed, guard::Guard, internal::LiveTurn};

/// Puts the outcome on record when it is dropped, so also when the client hangs up.
pub(super) struct Delivery {
    guard: Arc<Guard>,
    turn: Arc<LiveTurn>,
    is_head: bool,
    detail: Value,
    started: Instant,
    status: Option<u16>,
    bytes: usize,
    is_redacted: bool,
    _place: Option<OwnedSemaphorePermit>,
}

impl Delivery {
    pub(super) fn new(
        guard: &Arc<Guard>,
        turn: &Arc<LiveTurn>,
        method: &Method,
        detail: Value,
        place: Option<OwnedSemaphorePermit>,
    ) -> Self {
        let (guard, turn, is_head, started) = (guard.clone(), turn.clone(), method == Method::HEAD, Instant::now());
        Self { guard, turn, is_head, detail, started, status: None, bytes: 0, is_redacted: false, _place: place }
    }

    /// The body of a server that `is_trusted` with a credential is decompressed, so that it can be searched.
    pub(super) async fn deliver(
        mut self,
        response: hyper::Response<Incoming>,
        secrets: Literals,
        is_trusted: bool,
    ) -> Result<Response, Refusal> {
        let (mut head, incoming) = response.into_parts();
        let is_empty = self.is_head || incoming.is_end_stream();
        let mut pieces = body::pieces(incoming);
        if is_trusted && !is_empty {
            pieces = body::decoded(&mut head.headers, pieces)?;
        }
        drop_hop_by_hop(&mut head.headers);
        head.headers.remove(header::ALT_SVC);
        self.is_redacted = redact(&mut head.headers, &secrets);
        self.guard.count_download(&self.turn, head.headers.values().map(HeaderValue::len).sum()).await?;
        self.status = Some(head.status.as_u16());

        let mut masker = (!secrets.is_empty()).then(|| Masker::new(secrets, Style::Stars));
        let pieces = async_stream::try_stream! {
            let mut delivery = self;
            while let Some(piece) = delivery.turn.while_running(pieces.try_next()).await.map_err(io::Error::other)?? {
                delivery.guard.count_download(&delivery.turn, piece.len()).await.map_err(io::Error::other)?;
                delivery.bytes += piece.len();
                let piece = masker.as_mut().map_or_else(|| piece.clone(), |masker| masker.push(&piece).into());
                delivery.is_redacted |= masker.as_ref().is_some_and(Masker::has_found);
                yield piece;
            }
            yield masker.map_or_else(Bytes::new, |mut masker| masker.finish().into());
        };
        // A new response, since the old one's reason phrase is the server's to choose too.
        let mut response = Response::new(if is_empty { Body::empty() } else { Body::new(body::streamed(pieces)) });
        (*response.status_mut(), *response.headers_mut()) = (head.status, head.headers);
        Ok(response)
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let Some(status) = self.status else { return };
        let mut detail = self.detail.take();
        (detail["status"], detail["bytes"]) = (status.into(), self.bytes.into());
        detail["duration_ms"] = (self.started.elapsed().as_millis() as u64).into();
        let verdict = if self.is_redacted { "redacted" } else { "completed" };
        self.guard.audit.note(deed(self.turn.actor.clone(), "web_proxy", verdict, detail));
    }
}

/// Returns whether there was anything to hide.
fn redact(headers: &mut HeaderMap, secrets: &Literals) -> bool {
    let named: Vec<_> = headers.keys().filter(|name| secrets.is_in(name.as_ref())).cloned().collect();
    let mut is_redacted = named.iter().filter_map(|name| headers.remove(name)).count() > 0;
    for value in headers.values_mut().filter(|value| secrets.is_in(value.as_bytes())) {
        let text = secrets.redact(String::from_utf8_lossy(value.as_bytes()).into_owned());
        (*value, is_redacted) = (HeaderValue::try_from(text).unwrap_or(HeaderValue::from_static("")), true);
    }
    is_redacted
}
