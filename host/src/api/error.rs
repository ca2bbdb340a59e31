//! Failures in OpenAI's shape.

use ax_protocol::Failure;
use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::http;

pub(super) type ApiResult<T> = Result<T, ApiError>;

pub(super) struct ApiError(Failure);

impl<E: Into<Failure>> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        http::failure_response(&self.0, Json(body(&self.0)))
    }
}

pub(super) fn body(failure: &Failure) -> Value {
    let kind = match http::status(failure.code) {
        StatusCode::UNAUTHORIZED => "authentication_error",
        StatusCode::FORBIDDEN => "permission_error",
        StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
        status if status.is_client_error() => "invalid_request_error",
        _ => "server_error",
    };
    json!({"error": {"message": failure.message, "type": kind, "param": null, "code": failure.code}})
}
