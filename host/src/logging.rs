//! One JSON object a line on standard error, each with the fields of the span that it was logged in.

use tracing_subscriber::EnvFilter;

pub fn init() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info,sqlx=warn"));
    let format = tracing_subscriber::fmt().json().flatten_event(true).with_span_list(false);
    format.with_env_filter(filter).with_writer(std::io::stderr).init();
}
