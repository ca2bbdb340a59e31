//! Who is calling: the admin token, and users' keys.

use ax_protocol::{AgentId, Code, Failure, Token, UserId};
use ax_store::Store;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::random;

/// Begins the names of users who are no person. No key can be made for one, unless it is an agent's service user.
const RESERVED_PREFIX: &str = "ax:";
pub(crate) const ADMIN: &str = "ax:admin";
const SERVICE_PREFIX: &str = "ax:service:";
const MAX_USER_BYTES: usize = 254;

/// Someone whose token has been checked. Only this module can make one.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    user: UserId,
    admin: bool,
}

impl Caller {
    /// For work that an agent is given through the Kubernetes API, which has checked who gave it.
    pub(crate) fn service(agent: &AgentId) -> Self {
        Self { user: service_user(agent), admin: false }
    }

    pub(crate) fn user(&self) -> &UserId {
        &self.user
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.admin
    }
}

pub(crate) struct Keys {
    store: Store,
    admin_hash: String,
}

impl Keys {
    pub(crate) fn new(store: Store, admin_token: &SecretString) -> anyhow::Result<Self> {
        let token = admin_token.expose_secret().trim();
        anyhow::ensure!(!token.is_empty(), "the admin token is empty");
        Ok(Self { store, admin_hash: hash(token) })
    }

    /// Hashes are compared, not tokens, so the time that a comparison takes reveals nothing of use.
    pub(crate) async fn authenticate(&self, token: &Token) -> Result<Caller, Failure> {
        let hash = hash(token.expose());
        if hash == self.admin_hash {
            return Ok(Caller { user: UserId::new(ADMIN), admin: true });
        }
        let user = self.store.key_owner(&hash).await?;
        user.map(|user| Caller { user, admin: false })
            .ok_or_else(|| Code::InvalidApiKey.because("the bearer token is neither the admin token nor an API key"))
    }

    /// Returns the new key's id, and the key, which is not stored.
    pub(crate) async fn issue(&self, user: &UserId) -> Result<(String, Token), Failure> {
        let name = user.as_str();
        if name.is_empty() || name.len() > MAX_USER_BYTES || name.contains(char::is_control) {
            return Err(
                Code::InvalidRequest.because(format!("user: must be 1 to {MAX_USER_BYTES} bytes of plain text"))
            );
        }
        if name.starts_with(RESERVED_PREFIX) && !is_service(user) {
            return Err(
                Code::InvalidRequest.because(format!("user: names that begin with {RESERVED_PREFIX} are reserved"))
            );
        }
        let (id, key) = (random::id(), format!("axk_{}", random::secret()));
        self.store.add_key(&id, user, &hash(&key)).await?;
        Ok((id, Token::new(key)))
    }
}

/// The one spelling of a user's name: `Ada@Example.com ` and `ada@example.com` are the same person.
pub(crate) fn user_id(name: &str) -> UserId {
    UserId::new(name.trim().to_lowercase())
}

/// Owns the conversations that an agent has with nobody.
pub(crate) fn service_user(agent: &AgentId) -> UserId {
    UserId::new(format!("{SERVICE_PREFIX}{agent}"))
}

pub(crate) fn is_service(user: &UserId) -> bool {
    user.as_str().starts_with(SERVICE_PREFIX)
}

/// Tokens are long and random, so a fast hash is enough.
pub(crate) fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
