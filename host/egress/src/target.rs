//! A host and a port in their one spelling, and the patterns that name them.

use std::{fmt, net::IpAddr};

use url::{Host, Url};

use crate::address;

/// `0x7f.1`, `2130706433` and `127.0.0.1` are the same target, and so are `Example.com.` and `example.com`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    host: Host,
    pub port: u16,
}

impl Target {
    pub fn new(host: &str, port: u16) -> Option<Self> {
        let host = Host::parse(host.strip_suffix('.').unwrap_or(host)).ok()?;
        let is_label = |label: &str| {
            (1..=63).contains(&label.len()) && label.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c))
        };
        match &host {
            Host::Domain(name) if name.len() > 253 || !name.split('.').all(is_label) => None,
            _ => Some(Self { host, port }),
        }
    }

    /// `host` or `host:port`, with no user's name before it.
    pub fn parse(authority: &str, default_port: u16) -> Option<Self> {
        let (host, port) = split_port(authority);
        Self::new(host, port.map_or(Some(default_port), |port| port.parse().ok())?)
    }

    pub fn of(url: &Url) -> Option<Self> {
        Self::new(url.host_str()?, url.port_or_known_default()?)
    }

    /// Without brackets, as a certificate and a resolver have it.
    pub fn name(&self) -> String {
        self.address().map_or_else(|| self.host.to_string(), |address| address.to_string())
    }

    /// As a URL has it.
    pub fn authority(&self, usual_port: u16) -> String {
        if self.port == usual_port { self.host.to_string() } else { format!("{}:{}", self.host, self.port) }
    }

    fn address(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }

    pub fn is_loopback(&self) -> bool {
        let is_localhost = matches!(&self.host, Host::Domain(name) if name.rsplit('.').next() == Some("localhost"));
        is_localhost || self.address().is_some_and(|address| address::unwrapped(address).is_loopback())
    }

    /// Whether it is private by its very spelling. A name may still resolve to a private address.
    pub fn is_private(&self) -> bool {
        self.is_loopback() || self.address().is_some_and(address::is_private)
    }

    /// A pattern is `host` or `*.host`, which covers subdomains but not the host itself. Without a port it covers all.
    pub fn matches(&self, pattern: &str) -> bool {
        let (host, port) = split_port(pattern);
        let host = host.strip_suffix('.').unwrap_or(host);
        let is_host = match (&self.host, host.strip_prefix('*')) {
            (Host::Domain(name), Some(suffix)) => {
                name.len() > suffix.len() && name[name.len() - suffix.len()..].eq_ignore_ascii_case(suffix)
            }
            (Host::Domain(name), None) => name.eq_ignore_ascii_case(host),
            (address, _) => Host::parse(host).is_ok_and(|named| named == *address),
        };
        is_host && port.is_none_or(|port| port.parse() == Ok(self.port))
    }
}

/// As people write it, without the port of HTTPS.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.authority(443))
    }
}

fn split_port(text: &str) -> (&str, Option<&str>) {
    match text.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
        _ => (text, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(text: &str) -> Target {
        Target::parse(text, 443).unwrap()
    }

    #[test]
    fn every_spelling_of_a_private_address_is_seen_through() {
        for text in ["2130706433", "0x7f.1", "0177.0.0.1", "127.1", "LocalHost.", "a.localhost:80", "[::ffff:a00:1]:80"]
        {
            assert!(target(text).is_private(), "{text}");
        }
        assert!(!target("localhost.example.com").is_private());
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in ["", "a.test@b.test", "a.test:1@b.test", "a..test", "a.test:70000", "a`b.test", "[::1", "a.test/x"]
        {
            assert_eq!(Target::parse(text, 443), None, "{text}");
        }
    }

    #[test]
    fn a_wildcard_covers_subdomains_only_and_a_port_only_itself() {
        for (pattern, text, matches) in [
            ("*.Example.com", "a.b.example.com.:8443", true),
            ("*.example.com", "example.com", false),
            ("*.example.com", "badexample.com", false),
            ("example.com", "a.example.com", false),
            ("example.com", "example.com.evil.test", false),
            ("example.com:8443", "example.com", false),
            ("example.com:443", "EXAMPLE.com", true),
            ("*.0.1", "127.0.0.1", false),
            ("[0::1]", "[::1]:80", true),
        ] {
            assert_eq!(target(text).matches(pattern), matches, "{pattern} {text}");
        }
    }
}
