//! The calls to the provider. Each error is a cause, for a person.

use std::{sync::Arc, time::Duration};

use ax_protocol::{Code, Failure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, jwk::Jwk};
use parking_lot::Mutex;
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use url::{Url, form_urlencoded::byte_serialize};

use super::{Flow, Options};

const TIME_LIMIT: Duration = Duration::from_secs(15);
const DISCOVERY_KEPT: Duration = Duration::from_secs(300);

pub(crate) struct Oidc {
    pub(in crate::auth) options: Options,
    issuer: String,
    client_id: String,
    secret: Option<SecretString>,
    http: Client,
    discovered: Mutex<Option<(Instant, Arc<Discovery>)>>,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

impl Oidc {
    /// `None` if no provider is set.
    pub(crate) fn new(options: Options, secret: Option<SecretString>, http: Client) -> Option<Self> {
        let issuer = options.oidc_issuer.as_ref()?.as_str().trim_end_matches('/').to_owned();
        Some(Self {
            issuer,
            client_id: options.oidc_client_id.clone()?,
            options,
            secret,
            http,
            discovered: Mutex::default(),
        })
    }

    pub(super) async fn authorisation_url(&self, flow: &Flow) -> Result<String, Failure> {
        let unavailable = |cause| Code::Unavailable.because(cause);
        let discovery = self.discover().await.map_err(unavailable)?;
        let scopes = match &self.options.oidc_scopes[..] {
            [] if discovery.scopes_supported.iter().any(|scope| scope == "groups") => {
                "openid email profile groups".into()
            }
            [] => "openid email profile".into(),
            chosen => chosen.join(" "),
        };
        let parameters = [
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", &flow.redirect_uri),
            ("scope", &scopes),
            ("state", &flow.state),
            ("nonce", &flow.nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&flow.verifier))),
            ("code_challenge_method", "S256"),
        ];
        let url = Url::parse_with_params(&discovery.authorization_endpoint, parameters);
        Ok(url.map_err(|_| unavailable("the provider's authorization_endpoint is not a URL".into()))?.into())
    }

    /// Those of the ID token. Some providers keep the name or the groups at their userinfo endpoint.
    pub(super) async fn claims(&self, flow: &Flow, code: &str) -> Result<Value, String> {
        let discovery = self.discover().await?;
        let tokens = call("token endpoint", self.token_request(&discovery, flow, code)).await?;
        let mut claims =
            self.verified(&discovery, tokens["id_token"].as_str().ok_or("the provider gave no ID token")?).await?;
        if claims["nonce"] != flow.nonce || claims.get("azp").is_some_and(|party| *party != self.client_id) {
            return Err("the ID token is that of another sign-in".into());
        }
        let wanted = [&*self.options.oidc_user_claim, &self.options.oidc_groups_claim, "email_verified"];
        if let (Some(url), Some(token)) = (&discovery.userinfo_endpoint, tokens["access_token"].as_str())
            && wanted.iter().any(|claim| claims[claim].is_null())
        {
            let more = call("userinfo endpoint", self.http.get(url).bearer_auth(token)).await?;
            if more["sub"] != claims["sub"] {
                return Err("the provider's userinfo is that of another user".into());
            }
            for claim in wanted {
                if claims[claim].is_null() {
                    claims[claim] = more[claim].clone();
                }
            }
        }
        Ok(claims)
    }

    fn token_request(&self, discovery: &Discovery, flow: &Flow, code: &str) -> RequestBuilder {
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &flow.redirect_uri),
            ("code_verifier", &flow.verifier),
        ];
        let methods = discovery.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic = methods.is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
        let request = self.http.post(&discovery.token_endpoint);
        match self.secret.as_ref().map(|secret| secret.expose_secret().trim()) {
            Some(secret) if takes_basic => {
                let [id, secret] =
                    [&self.client_id, secret].map(|text| byte_serialize(text.as_bytes()).collect::<String>());
                request.basic_auth(id, Some(secret)).form(&form)
            }
            secret => {
                form.extend(
                    [("client_id", &*self.client_id)].into_iter().chain(secret.map(|it| ("client_secret", it))),
                );
                request.form(&form)
            }
        }
    }

    /// The keys are read for each sign-in, so a new one needs no notice.
    async fn verified(&self, discovery: &Discovery, token: &str) -> Result<Value, String> {
        let invalid = |error| format!("the ID token is not valid: {error}");
        let header = jsonwebtoken::decode_header(token).map_err(invalid)?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&discovery.issuer]);
        validation.set_audience(&[&self.client_id]);
        validation.set_required_spec_claims(&["iss", "aud", "sub", "exp"]);
        let published = call("keys", self.http.get(&discovery.jwks_uri)).await?;
        let keys = published["keys"].as_array().into_iter().flatten().filter_map(|key| Jwk::deserialize(key).ok());
        let keys = keys.filter(|key| header.kid.is_none() || key.common.key_id == header.kid);
        let keys =
            keys.filter_map(|key| DecodingKey::from_jwk(&key).ok()).filter(|key| key.family() != AlgorithmFamily::Hmac);
        let tries = keys
            .map(|key| jsonwebtoken::decode(token, &key, &validation).map(|decoded| decoded.claims).map_err(invalid));
        tries
            .reduce(Result::or)
            .unwrap_or(Err("the ID token is not signed with a key that the provider publishes".into()))
    }

    async fn discover(&self) -> Result<Arc<Discovery>, String> {
        if let Some((_, discovery)) = self.discovered.lock().clone().filter(|(at, _)| at.elapsed() < DISCOVERY_KEPT) {
            return Ok(discovery);
        }
        let document =
            call("discovery", self.http.get(format!("{}/.well-known/openid-configuration", self.issuer))).await?;
        let discovery =
            Discovery::deserialize(document).map_err(|error| format!("the provider's discovery: {error}"))?;
        if discovery.issuer.trim_end_matches('/') != self.issuer {
            return Err(format!("the provider calls itself {:.200}; set AX_OIDC_ISSUER to that", discovery.issuer));
        }
        Ok(self.discovered.lock().insert((Instant::now(), discovery.into())).1.clone())
    }
}

async fn call(what: &str, request: RequestBuilder) -> Result<Value, String> {
    let response = request.timeout(TIME_LIMIT).send().await.map_err(|error| {
        tracing::warn!("calling the sign-in provider's {what}: {:#}", anyhow::Error::from(error));
        format!("the sign-in provider's {what} can't be reached; the host's log has the cause")
    })?;
    match (response.status(), response.json::<Value>().await.unwrap_or_default()) {
        (status, body) if status.is_success() && body.is_object() => Ok(body),
        (status, body) => Err(format!(
            "the sign-in provider's {what} answered {status} {:.50}",
            body["error"].as_str().unwrap_or_default()
        )),
    }
}
