//! OpenAI's Chat Completions API, as it and the many servers that imitate it speak it.

mod calls;
mod request;
mod stream;

pub(crate) use request::body;
pub use request::part;
pub(crate) use stream::Decoder;
