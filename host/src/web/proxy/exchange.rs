//! One request, from top to bottom.

use std::{io, sync::Arc};

use ax_egress::{Target, body};
use ax_guard::{Literals, Masker, Style};
use axum::{
    body::{Body, BodyDataStream},
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri, Version, header, request::Parts, uri::PathAndQuery},
    response::{IntoResponse, Response},
};
use bytes::{Bytes, BytesMut};
use futures::TryStreamExt;
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::{Origin, Refusal, admission::Intent, placeholders, response::Delivery};
use crate::{
    audit::deed,
    guard,
    internal::LiveTurn,
    web::{Listing, Web},
};

/// How much of a body is read before anything is decided. The rest streams.
const START_BYTES: usize = 64 << 10;
/// A shorter credential is looked for only at its own domains. Elsewhere it is more likely a word in a download.
const UNMISTAKABLE_BYTES: usize = 16;
const CANARY: &str = "the request has a part of the system prompt in it";
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

impl Web {
    /// `place` is held until the response has been sent.
    pub(super) async fn exchange(
        &self,
        turn: &Arc<LiveTurn>,
        origin: &Origin,
        request: Request,
        place: Option<OwnedSemaphorePermit>,
    ) -> Response {
        let url = origin.url(request.uri());
        let [method, recorded] = [request.method().as_str(), &url].map(|text| self.guard.for_record(turn, text));
        let detail = json!({"method": method.await, "url": recorded.await});
        let passed = turn.while_running(self.pass(turn, origin, request, &url, &detail, place)).await;
        match passed.unwrap_or_else(|ended| Err(ended.into())) {
            Ok(response) => response,
            Err(Refusal(StatusCode::BAD_GATEWAY, cause)) => {
                let (mut detail, cause) = (detail, self.guard.for_record(turn, &cause).await);
                detail["cause"] = cause.as_str().into();
                self.guard.audit.note(deed(turn.actor.clone(), "web_proxy", "failed", detail));
                Refusal(StatusCode::BAD_GATEWAY, cause).into_response()
            }
            Err(refusal) => {
                self.guard.refused(turn, "web_proxy", detail, &refusal.1).await;
                refusal.into_response()
            }
        }
    }

    async fn pass(
        &self,
        turn: &Arc<LiveTurn>,
        origin: &Origin,
        request: Request,
        url: &str,
        detail: &Value,
        place: Option<OwnedSemaphorePermit>,
    ) -> Result<Response, Refusal> {
        // As it is now, so that a change of its lists holds on a connection that is open.
        let (agent, target, guard) = (self.agents.get(&turn.agent.id)?, &origin.target, &self.guard);
        let ((mut head, body), listing) =
            (request.into_parts(), Listing::of(&agent, self.skills.of_turn(turn).await?, target));
        let (start, rest) = read_start(body).await?;
        let texts = head.headers.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        if texts
            .chain([url.as_bytes(), head.method.as_str().as_bytes(), &start])
            .any(|it| turn.guarded.canary_forms.is_in(it))
        {
            guard.condemn(turn).await?;
            return Err(Refusal::forbidden(CANARY));
        }
        let reach = listing.reach(target)?;
        origin.check(&head, listing)?;
        // Now, so that what is judged and shown is what is sent.
        drop_hop_by_hop(&mut head.headers);
        let held = guard.held(turn).await?;
        let credentials = held.visible();
        let used = placeholders::used(&head, &turn.session, &credentials, target)?;
        let variables: Vec<String> = used.iter().map(|it| it.terms.variable.clone()).collect();
        let intent = Intent { head: &head, url, start: &start, is_whole: rest.is_none(), variables: &variables };
        self.admit(turn, target, listing, intent).await?;

        let mut values = Vec::new();
        for credential in used {
            values.push((credential, guard.credentials.value(&agent, credential).await?));
        }
        let (own, others): (Vec<_>, Vec<_>) = held.all().iter().partition(|it| it.terms.covers(target));
        let is_trusted = !own.is_empty();
        let mut secrets = guard.credentials.known_values(others).await;
        secrets.retain(|value| value.len() >= UNMISTAKABLE_BYTES);
        secrets.extend(guard.credentials.known_values(own).await);
        secrets.extend(placeholders::swap(&mut head, &turn.session, &values)?);
        secrets.retain(|value| guard::is_findable(value));
        let mut allowed = detail.clone();
        allowed["credentials"] = variables.into();
        guard.audit.record(deed(turn.actor.clone(), "web_proxy", "allowed", allowed)).await?;

        let delivery = Delivery::new(guard, turn, &head.method, detail.clone(), place);
        let body = match rest {
            None => body::whole(start),
            Some(rest) => body::streamed(self.watched(turn, detail.clone(), start, rest)),
        };
        let response = self.dialler.send(reach, origin.onward(head, is_trusted)?.map(|()| body)).await?;
        delivery.deliver(response, Literals::new(secrets), is_trusted).await
    }

    /// A long body, which breaks off before the canary.
    fn watched(
        &self,
        turn: &Arc<LiveTurn>,
        detail: Value,
        start: Bytes,
        mut rest: BodyDataStream,
    ) -> impl futures::Stream<Item = io::Result<Bytes>> + use<> {
        let (guard, turn) = (self.guard.clone(), turn.clone());
        async_stream::try_stream! {
            let (mut masker, mut next) = (Masker::new(turn.guarded.canary_forms.clone(), Style::Stars), Some(start));
            while let Some(piece) = next {
                let clear = masker.push(&piece);
                if masker.has_found() {
                    guard.refused(&turn, "web_proxy", detail.clone(), CANARY).await;
                    guard.condemn(&turn).await.map_err(io::Error::other)?;
                    Err(io::Error::other(CANARY))?;
                }
                yield clear.into();
                next = rest.try_next().await.map_err(io::Error::other)?;
            }
            yield masker.finish().into();
        }
    }
}

/// Also returns the rest, unless that was all.
async fn read_start(body: Body) -> Result<(Bytes, Option<BodyDataStream>), Refusal> {
    let (mut pieces, mut start) = (body.into_data_stream(), BytesMut::new());
    let broken = |_| Refusal(StatusCode::BAD_REQUEST, "the request's body broke off".into());
    while start.len() <= START_BYTES {
        match pieces.try_next().await.map_err(broken)? {
            Some(piece) => start.extend_from_slice(&piece),
            None => return Ok((start.freeze(), None)),
        }
    }
    Ok((start.freeze(), Some(pieces)))
}

impl Origin {
    /// With the path as it was sent.
    fn url(&self, uri: &Uri) -> String {
        let (scheme, path) =
            (if self.is_tls { "https" } else { "http" }, uri.path_and_query().map_or("/", PathAndQuery::as_str));
        format!(
            "{scheme}://{}{}{path}",
            self.target.authority(self.usual_port()),
            if path.starts_with('/') { "" } else { "/" }
        )
    }

    fn usual_port(&self) -> u16 {
        if self.is_tls { 443 } else { 80 }
    }

    fn check(&self, head: &Parts, listing: Listing) -> Result<(), Refusal> {
        let hosts = head.headers.get_all(header::HOST).iter().map(|host| host.to_str().unwrap_or_default());
        let is_other = |host: &str| Target::parse(host, self.target.port).as_ref() != Some(&self.target);
        let cause = if hosts.chain(head.uri.authority().map(|it| it.as_str())).any(is_other) {
            "the Host header names another host than the one that was connected to"
        } else if !self.is_tls && listing != Listing::AllowPrivate {
            "plain HTTP is only for the hosts in the Agent's egress.allowPrivate; use https"
        } else if head.method == axum::http::Method::CONNECT || head.headers.contains_key(header::SEC_WEBSOCKET_KEY) {
            "the proxy carries neither WebSockets nor tunnels within tunnels"
        } else {
            return Ok(());
        };
        Err(Refusal::forbidden(cause))
    }

    /// A server that is trusted with a credential must answer whole and uncompressed, so that an echo is seen.
    fn onward(&self, mut head: Parts, is_trusted: bool) -> Result<axum::http::Request<()>, Refusal> {
        head.uri = self
            .url(&head.uri)
            .try_into()
            .map_err(|_| Refusal(StatusCode::URI_TOO_LONG, "the URL is too long".into()))?;
        (head.version, head.extensions) = (Version::HTTP_11, Default::default());
        head.headers.remove(header::HOST);
        head.headers.remove(header::EXPECT);
        if is_trusted {
            head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            head.headers.remove(header::RANGE);
        }
        Ok(axum::http::Request::from_parts(head, ()))
    }
}

pub(super) fn drop_hop_by_hop(headers: &mut HeaderMap) {
    let listed =
        headers.get_all(header::CONNECTION).iter().flat_map(|list| list.to_str().unwrap_or_default().split(','));
    let listed: Vec<HeaderName> = listed.filter_map(|name| name.trim().parse().ok()).collect();
    listed.iter().map(HeaderName::as_str).chain(HOP_BY_HOP).for_each(|name| drop(headers.remove(name)));
}
