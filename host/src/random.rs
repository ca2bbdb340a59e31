//! New ids and secrets, from a generator that is fit for keys.

/// 32 hex digits. Ids begin with the time, so that new rows land together in an index.
pub(crate) fn id() -> String {
    format!("{:012x}{}", jiff::Timestamp::now().as_millisecond(), hex::encode(rand::random::<[u8; 10]>()))
}

/// An id that is always the same for the same `content`.
pub(crate) fn id_for(content: &str) -> String {
    crate::auth::hash(content)[..32].to_owned()
}

/// 64 hex digits.
pub(crate) fn secret() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// Whether text from outside has the form of an id, and so is safe in a query or a subject.
pub(crate) fn is_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
