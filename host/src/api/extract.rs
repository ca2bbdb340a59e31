//! Extractors whose refusals have the API's own shape and name the cause.

use std::net::SocketAddr;

use ax_protocol::Code;
use axum::{
    extract::{ConnectInfo, FromRequest, FromRequestParts, Path, Query, Request},
    http::request::Parts,
};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use super::error::{ApiError, ApiResult};
use crate::{auth::Visitor, http};

#[derive(Clone, Copy)]
pub(super) struct BodyLimit(pub(super) usize);

/// A JSON body, whatever its `Content-Type`. No body at all reads as `{}`.
pub(super) struct Body<T>(pub(super) T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        let limit = request.extensions().get().map_or(0, |&BodyLimit(limit)| limit);
        let bytes = http::read_body(request.into_body(), limit).await?;
        Ok(Self(http::parse_json(if bytes.is_empty() { b"{}" } else { &bytes })?))
    }
}

/// The query.
pub(super) struct Params<T>(pub(super) T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        // PostgreSQL can't even be asked for such text.
        if parts.uri.query().is_some_and(|query| query.contains("%00")) {
            return Err(invalid("the query has a NUL in it"));
        }
        Query::try_from_uri(&parts.uri).map(|Query(query)| Self(query)).map_err(|error| invalid(error.body_text()))
    }
}

pub(super) fn visitor(head: &Parts) -> Visitor<'_> {
    let address = head.extensions.get().map(|ConnectInfo(address): &ConnectInfo<SocketAddr>| address.ip());
    Visitor { headers: &head.headers, address }
}

/// The one variable part of a route's path.
pub(super) struct Segment(pub(super) String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let Path(segment) = Path::from_request_parts(parts, state).await.map_err(|error| invalid(error.body_text()))?;
        Ok(Self(segment))
    }
}

pub(super) struct Page<T> {
    /// The previous page's `next`.
    pub(super) after: Option<T>,
    pub(super) limit: u32,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Paging<T> {
    /// The previous page's `next`.
    after: Option<T>,
    limit: Option<u32>,
}

pub(super) const MAX_PAGE: u32 = 1000;

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Page<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let Params(Paging { after, limit }) = Params::from_request_parts(parts, state).await?;
        match limit.unwrap_or(MAX_PAGE) {
            limit @ 1..=MAX_PAGE => Ok(Self { after, limit }),
            _ => Err(invalid(format!("limit: must be from 1 to {MAX_PAGE}"))),
        }
    }
}

impl<T> Page<T> {
    /// The item after which the next page starts, if this page is full.
    pub(super) fn last_of<'a, I>(&self, items: &'a [I]) -> Option<&'a I> {
        items.last().filter(|_| items.len() == self.limit as usize)
    }
}

pub(super) fn invalid(cause: impl Into<String>) -> ApiError {
    Code::InvalidRequest.because(cause).into()
}
