//! The few pages that need no script: signing in, approving, and setting up skills and credentials.

use std::fmt::Write as _;

use ax_protocol::Failure;
use axum::{
    body::Body,
    http::header,
    response::{Html, IntoResponse, Response},
};
use url::form_urlencoded;

use crate::http;

const MAX_FORM_BYTES: usize = 64 << 10;
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'";
const STYLE: &str = "html{color-scheme:light dark;font:16px/1.5 system-ui}\
    body{max-width:44rem;margin:3rem auto;padding:0 1rem}\
    pre{white-space:pre-wrap;overflow-wrap:anywhere;max-height:50vh;overflow:auto;padding:1rem;background:#8882}\
    button,input{font:inherit;padding:.5rem 1rem;margin:0 .5rem .5rem 0}li{overflow-wrap:anywhere}";

/// `body` is HTML, in which whatever came from elsewhere has been [`escaped`].
pub(super) fn page(title: &str, body: &str) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    let head =
        r#"<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">"#;
    (headers, Html(format!("{head}<title>{title} · ax</title><style>{STYLE}</style><h1>{title}</h1>{body}")))
        .into_response()
}

/// Also spells out what is invisible or turns text round, so that a person reads what is really there.
pub(super) fn escaped(text: &str) -> String {
    text.chars().fold(String::new(), |mut html, c| {
        let is_hidden = (c.is_control() && !"\n\r\t".contains(c))
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{e0000}'..);
        match c {
            '&' | '<' | '>' | '"' | '\'' => write!(html, "&#{};", c as u32).unwrap_or_default(),
            _ if is_hidden => html.extend(c.escape_unicode()),
            _ => html.push(c),
        }
        html
    })
}

pub(super) async fn fields(form: Body) -> Result<Vec<(String, String)>, Failure> {
    let form = http::read_body(form, MAX_FORM_BYTES).await?;
    Ok(form_urlencoded::parse(&form).map(|(name, value)| (name.into(), value.trim().to_owned())).collect())
}

/// The value of one field, or nothing.
pub(super) async fn field(form: Body, name: &str) -> Result<String, Failure> {
    Ok(fields(form).await?.into_iter().find(|(key, _)| key == name).unwrap_or_default().1)
}

pub(super) type PageResult = Result<Response, PageError>;

pub(super) struct PageError(Failure);

impl From<Failure> for PageError {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let links = r#"<p><a href="/approvals">Approvals</a> · <a href="/auth/login">Sign in</a>"#;
        http::failure_response(&self.0, page("That did not work", &format!("<p>{}{links}", escaped(&self.0.message))))
    }
}
