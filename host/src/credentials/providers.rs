//! The OAuth clients that the admin has registered.

use ax_protocol::{Code, Failure};
use ax_skills::WebUrl;
use ax_store::Sealed;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Credentials;

const KIND: &str = "oauth-provider";

/// It has its own URLs, so that no skill can have the secret sent elsewhere.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Provider {
    /// The name that skills use.
    pub(crate) provider: String,
    pub(crate) client_id: String,
    pub(crate) client_secret: Option<String>,
    #[schemars(with = "String")]
    pub(crate) authorization_url: WebUrl,
    #[schemars(with = "String")]
    pub(crate) token_url: WebUrl,
    /// Send the secret as Basic authentication, not in the form.
    #[serde(default)]
    pub(crate) basic_auth: bool,
}

/// The one spelling of a provider's name, which is also a part of the callback's path.
pub(super) fn spelling(provider: &str) -> Result<String, Failure> {
    let name = provider.trim().to_lowercase();
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c));
    let invalid = || Code::InvalidRequest.because("provider: write 1 to 64 letters, digits, dashes and dots");
    (is_plain && name.len() <= 64).then_some(name).ok_or_else(invalid)
}

fn secret_name(provider: &str) -> Result<String, Failure> {
    Ok(format!("{KIND}-{}", spelling(provider)?))
}

impl Credentials {
    pub(crate) async fn providers(&self) -> Result<Vec<Provider>, Failure> {
        let sealed = self.store.secrets_of("", KIND).await?;
        sealed.iter().filter(|it| it.owner == KIND).map(|it| self.open(&it.name, &it.sealed)).collect()
    }

    pub(super) async fn provider(&self, provider: &str) -> Result<Option<Provider>, Failure> {
        let name = secret_name(provider)?;
        self.store.secret(&name).await?.map(|sealed| self.open(&name, &sealed)).transpose()
    }

    pub(crate) async fn register(&self, provider: &mut Provider) -> Result<(), Failure> {
        provider.provider = spelling(&provider.provider)?;
        provider.client_id = provider.client_id.trim().to_owned();
        provider.client_secret =
            provider.client_secret.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(Into::into);
        let name = secret_name(&provider.provider)?;
        let secret = Sealed { sealed: self.seal(&name, provider)?, name, agent: String::new(), owner: KIND.into() };
        Ok(self.store.put_secret(&secret).await?)
    }

    /// Returns whether there was one.
    pub(crate) async fn unregister(&self, provider: &str) -> Result<bool, Failure> {
        Ok(self.store.delete_secret(&secret_name(provider)?).await?)
    }
}
