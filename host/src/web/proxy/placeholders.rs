//! Puts credentials in the place of their placeholders: in a header, within Basic authentication, or in the query.

use ax_egress::Target;
use ax_protocol::SessionId;
use axum::http::{HeaderValue, request::Parts};
use base64::{Engine, prelude::BASE64_STANDARD};
use bstr::ByteSlice;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Refusal;
use crate::credentials::{Credential, PLACEHOLDER_PREFIX, placeholder};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// How the prefix reads in a query.
const ESCAPED_PREFIXES: [&str; 2] = ["ax-cred%3A", "ax-cred%3a"];
const DIGITS: usize = 32;

/// The credentials whose placeholders the request has. One that is not meant for `target` refuses the request.
pub(super) fn used<'a>(
    head: &Parts,
    session: &SessionId,
    credentials: &[&'a Credential],
    target: &Target,
) -> Result<Vec<&'a Credential>, Refusal> {
    let headers = head.headers.values().map(|value| in_basic(value).unwrap_or_else(|| value.as_bytes().to_vec()));
    let mut used: Vec<&Credential> = Vec::new();
    for text in headers.chain([query(head).into_bytes()]) {
        let found =
            text.find_iter(PLACEHOLDER_PREFIX).filter_map(|at| text.get(at..at + PLACEHOLDER_PREFIX.len() + DIGITS));
        for found in found.filter(|it| it[PLACEHOLDER_PREFIX.len()..].iter().all(u8::is_ascii_hexdigit)) {
            let is_meant = |it: &&&Credential| placeholder(session, &it.terms.variable).as_bytes() == found;
            let meant: Vec<_> = credentials.iter().filter(is_meant).collect();
            let unknown = || Refusal::forbidden("the request has a placeholder that is not one of this conversation's");
            let name = &meant.first().ok_or_else(unknown)?.terms.variable;
            let misdirected =
                || Refusal::forbidden(format!("{target} is not among the domains of the credential {name}"));
            let credential = meant.iter().find(|it| it.terms.covers(target)).ok_or_else(misdirected)?;
            if used.iter().all(|it| it.terms.variable != *name) {
                used.push(credential);
            }
        }
    }
    Ok(used)
}

/// Returns what has been put in, as it now stands in the request.
pub(super) fn swap(
    head: &mut Parts,
    session: &SessionId,
    values: &[(&Credential, String)],
) -> Result<Vec<String>, Refusal> {
    let unfit = || Refusal::forbidden("the credential's value does not fit where its placeholder is");
    let mut sent = Vec::new();
    for (credential, value) in values {
        let placeholder = placeholder(session, &credential.terms.variable);
        for header in head.headers.values_mut() {
            let swapped = match in_basic(header) {
                Some(pair) if pair.contains_str(&placeholder) => {
                    let mut pair = pair.replace(&placeholder, value);
                    // `https://$TOKEN@host` has only the placeholder's own colon.
                    pair.extend((!pair.contains(&b':')).then_some(b':'));
                    sent.push(BASE64_STANDARD.encode(pair));
                    format!("Basic {}", sent[sent.len() - 1]).into_bytes()
                }
                _ if header.as_bytes().contains_str(&placeholder) => header.as_bytes().replace(&placeholder, value),
                _ => continue,
            };
            *header = HeaderValue::from_bytes(&swapped).map_err(|_| unfit())?;
            header.set_sensitive(true);
        }
        let query = query(head);
        // A server would decode the value's start, and its echo of the rest would not be known.
        if query.match_indices(&placeholder).any(|(at, _)| query.as_bytes()[at.saturating_sub(2)..at].contains(&b'%')) {
            return Err(unfit());
        }
        if query.contains(&placeholder) {
            let query = query.replace(&placeholder, &utf8_percent_encode(value, RESERVED).to_string());
            head.uri = format!("{}?{query}", head.uri.path()).try_into().map_err(|_| unfit())?;
        }
        sent.push(value.clone());
    }
    Ok(sent)
}

fn in_basic(header: &HeaderValue) -> Option<Vec<u8>> {
    let (scheme, encoded) = header.as_bytes().split_once_str(" ")?;
    scheme.eq_ignore_ascii_case(b"basic").then(|| BASE64_STANDARD.decode(encoded.trim_ascii()).ok())?
}

fn query(head: &Parts) -> String {
    let query = head.uri.query().unwrap_or_default().to_owned();
    ESCAPED_PREFIXES.iter().fold(query, |query, escaped| query.replace(escaped, PLACEHOLDER_PREFIX))
}
