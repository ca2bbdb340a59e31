//! The variables with which a command finds the host's two proxies.

use std::fs;

use ax_protocol::{Work, sandbox};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const AUTHORITY_FILE: &str = "/tmp/.ax-proxy-ca.pem";
const PROXY_VARIABLES: [&str; 5] = ["AX_WEB_PROXY_URL", "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
const AUTHORITY_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "npm_config_cafile",
    "CARGO_HTTP_CAINFO",
];
const FIXED: [(&str, &str); 14] = [
    ("HOME", sandbox::HOME),
    ("LANG", "C.UTF-8"),
    ("TERM", "dumb"),
    // git commits only when it has an address.
    ("EMAIL", "agent@sandbox.invalid"),
    // Otherwise git first tries without the turn's token.
    ("GIT_HTTP_PROXY_AUTHMETHOD", "basic"),
    ("NODE_USE_ENV_PROXY", "1"),
    // The system is read-only, so pip then installs in the home folder.
    ("PIP_BREAK_SYSTEM_PACKAGES", "1"),
    // A request may be held for ten minutes while someone is asked.
    ("PIP_DEFAULT_TIMEOUT", "660"),
    ("UV_HTTP_TIMEOUT", "660"),
    ("CARGO_HTTP_TIMEOUT", "660"),
    ("npm_config_fetch_timeout", "660000"),
    // These would each ask for an approval that nobody wants to give.
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("npm_config_update_notifier", "false"),
    ("npm_config_audit", "false"),
];

/// The host as a sandbox reaches it.
pub struct Gateway {
    /// As a URL has it.
    pub host: String,
    /// That of `/internal/*`.
    pub port: u16,
}

impl Gateway {
    /// Of two with the same name, the later counts.
    pub(super) fn variables(&self, work: &Work) -> Vec<(String, String)> {
        // Checked each time, since a command may have emptied /tmp.
        if fs::read(AUTHORITY_FILE).ok().as_deref() != Some(work.web.authority.as_bytes()) {
            // With /tmp full, the command that makes room must still run.
            fs::write(AUTHORITY_FILE, &work.web.authority).ok();
        }
        let (Self { host, port }, token) = (self, work.token.expose());
        let (url, proxy) =
            (format!("http://{host}:{port}"), format!("http://ax:{token}@{host}:{}", sandbox::WEB_PROXY_PORT));
        let loopback = if work.web.has_loopback { "" } else { ",localhost,127.0.0.1,::1" };
        let direct = format!("{},0.0.0.0{loopback}", host.trim_matches(['[', ']']));
        let path = format!("{}:{}/.local/bin", std::env::var("PATH").unwrap_or(DEFAULT_PATH.into()), sandbox::HOME);
        let models = format!("{url}/internal/llm-proxy");
        let own = [
            ("PATH", &*path),
            ("NO_PROXY", &direct),
            ("no_proxy", &direct),
            (sandbox::HOST_URL_VAR, &url),
            ("AX_REQUEST_ID", work.turn.as_str()),
            ("ANTHROPIC_BASE_URL", &models),
            ("ANTHROPIC_API_KEY", token),
            ("ANTHROPIC_MODEL", &work.proxy_model),
        ];
        let web = PROXY_VARIABLES
            .map(|name| (name, &*proxy))
            .into_iter()
            .chain(AUTHORITY_VARIABLES.map(|name| (name, AUTHORITY_FILE)));
        let ours = FIXED.into_iter().chain(web).chain(own).map(|(name, value)| (name.to_owned(), value.to_owned()));
        work.web.placeholders.iter().cloned().chain(ours).collect()
    }
}
