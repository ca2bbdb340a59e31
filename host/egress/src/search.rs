//! Web search with Brave, Tavily or SearXNG. Whoever runs the host chooses the address, so it is not checked.

use std::{collections::HashMap, time::Duration};

use reqwest::{Client, RequestBuilder, StatusCode, header::HeaderValue};
use serde::Deserialize;
use serde_json::json;

use crate::{Error, dialler::failed};

const TIME_LIMIT: Duration = Duration::from_secs(20);
/// What both Brave and Tavily take.
const MAX_QUERY_CHARS: usize = 400;
const MAX_QUERY_WORDS: usize = 50;
const RESULTS: usize = 8;
/// Brave's smallest plan takes one query a second.
const RETRY: Duration = Duration::from_millis(1100);
const TRIES: u32 = 3;

#[derive(Clone, Copy, Debug)]
enum Service {
    Brave,
    Tavily,
    Searxng,
}

#[derive(Debug)]
pub struct Engine {
    service: Service,
    base: String,
    key: HeaderValue,
}

#[derive(Debug, Deserialize)]
pub struct Hit {
    pub title: Option<String>,
    pub url: Option<String>,
    #[serde(alias = "description")]
    pub content: Option<String>,
}

/// Brave has its results under `web`, which is missing when there are none.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Found {
    results: Vec<Hit>,
    web: Option<Box<Found>>,
    unresponsive_engines: Vec<serde::de::IgnoredAny>,
}

impl Engine {
    /// The first of the three that the variables set up.
    pub fn from_env(variables: &HashMap<String, String>) -> Option<Self> {
        let variable = |name: String| variables.get(&name).map(|value| value.trim()).filter(|value| !value.is_empty());
        let hosted = |service: Service, prefix: &str, usual: &str, scheme: &str| {
            let mut key = HeaderValue::try_from(scheme.to_owned() + variable(format!("{prefix}_API_KEY"))?).ok()?;
            key.set_sensitive(true);
            Some(Self { service, base: variable(format!("{prefix}_BASE_URL")).unwrap_or(usual).to_owned(), key })
        };
        let own = |base: &str| Self { service: Service::Searxng, base: base.into(), key: HeaderValue::from_static("") };
        hosted(Service::Brave, "BRAVE", "https://api.search.brave.com", "")
            .or_else(|| hosted(Service::Tavily, "TAVILY", "https://api.tavily.com", "Bearer "))
            .or_else(|| variable("SEARXNG_BASE_URL".into()).map(own))
    }

    /// `http` must not follow redirects, which would carry the key along.
    pub async fn search(&self, http: &Client, query: &str) -> Result<Vec<Hit>, Error> {
        if query.chars().count() > MAX_QUERY_CHARS || !(1..=MAX_QUERY_WORDS).contains(&query.split_whitespace().count())
        {
            return Err(failed(format!(
                "a query has 1 to {MAX_QUERY_WORDS} words, and {MAX_QUERY_CHARS} characters at most"
            )));
        }
        let broken = |error: reqwest::Error| {
            failed(format!("{:?} did not answer properly: {}", self.service, error.without_url()))
        };
        let send = || self.request(http, query).timeout(TIME_LIMIT).send();
        let mut response = send().await.map_err(broken)?;
        for _ in 1..TRIES {
            if response.status() == StatusCode::TOO_MANY_REQUESTS {
                tokio::time::sleep(RETRY).await;
                response = send().await.map_err(broken)?;
            }
        }
        if !response.status().is_success() {
            return Err(failed(self.explain(response.status().as_u16())));
        }
        let found: Found = response.json().await.map_err(broken)?;
        if found.results.is_empty() && !found.unresponsive_engines.is_empty() {
            return Err(failed("SearXNG found nothing, and some of its engines did not answer"));
        }
        let hits = found.web.map_or(found.results, |web| web.results);
        Ok(hits.into_iter().filter(|hit| hit.url.is_some()).take(RESULTS).collect())
    }

    fn request(&self, http: &Client, query: &str) -> RequestBuilder {
        let base = self.base.trim_end_matches('/');
        match self.service {
            Service::Brave => http
                .get(format!("{base}/res/v1/web/search"))
                .header("accept", "application/json")
                .header("x-subscription-token", &self.key)
                .query(&json!({"q": query, "count": RESULTS, "result_filter": "web", "text_decorations": false})),
            Service::Tavily => http
                .post(format!("{base}/search"))
                .header("authorization", &self.key)
                .json(&json!({"query": query, "max_results": RESULTS})),
            Service::Searxng => http.get(format!("{base}/search")).query(&[("q", query), ("format", "json")]),
        }
    }

    fn explain(&self, status: u16) -> String {
        let remedy = match (self.service, status) {
            (Service::Brave, 401 | 403 | 422) => "; check BRAVE_API_KEY",
            (Service::Tavily, 401) => "; check TAVILY_API_KEY",
            (Service::Searxng, 403) => "; add json to search.formats in its settings",
            (Service::Searxng, 302 | 429) => "; put the host on its limiter's pass list",
            (_, 402 | 429 | 432 | 433) => "; the plan's limit has been reached",
            _ => "",
        };
        format!("{:?} answered {status}{remedy}", self.service)
    }
}
