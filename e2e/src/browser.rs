//! As much of a browser as signing in takes: cookies, redirects and forms.

use std::collections::BTreeMap;

use reqwest::{Method, RequestBuilder, Url};

use crate::client::Reply;

pub struct Browser {
    http: reqwest::Client,
    pub cookies: BTreeMap<String, String>,
    /// Where the last redirect led.
    pub url: Url,
}

impl Browser {
    pub fn new(url: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        Self { http: http.build().unwrap(), cookies: BTreeMap::new(), url: url.parse().unwrap() }
    }

    /// With the cookies, but with nothing that says which page it comes from.
    pub fn request(&self, method: Method, url: &str) -> RequestBuilder {
        let cookies: Vec<String> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        self.http.request(method, self.url.join(url).unwrap()).header("cookie", cookies.join("; "))
    }

    pub async fn open(&mut self, url: &str) -> Reply {
        self.url = self.url.join(url).unwrap();
        self.follow(self.request(Method::GET, "")).await
    }

    /// Submits a form of the page that is open.
    pub async fn submit(&mut self, action: &str, fields: &[(&str, &str)]) -> Reply {
        self.follow(
            self.request(Method::POST, action).header("origin", self.url.origin().ascii_serialization()).form(fields),
        )
        .await
    }

    async fn follow(&mut self, mut request: RequestBuilder) -> Reply {
        loop {
            let reply = Reply::to(request.header("accept", "text/html")).await;
            for line in reply.headers.get_all("set-cookie") {
                let (name, value) = line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
                self.cookies.insert(name.into(), value.into());
            }
            self.cookies.retain(|_, value| !value.is_empty());
            if !(300..400).contains(&reply.status) {
                return reply;
            }
            self.url = self.url.join(reply.header("location")).unwrap();
            request = self.request(Method::GET, "");
        }
    }
}
