//! Making and revoking API keys.

use ax_protocol::{Code, Failure, Token, UserId};
use ax_store::ApiKey;
use serde_json::json;

use super::{Caller, Gate, SERVICE_PREFIX, check_person, hash};
use crate::{
    audit::{self, deed},
    random,
};

const MAX_GROUPS: usize = 100;

impl Gate {
    /// Also returns the key itself, which is not stored.
    pub(crate) async fn issue(
        &self,
        by: &Caller,
        owner: UserId,
        groups: Vec<String>,
        is_delegating: bool,
    ) -> Result<(ApiKey, Token), Failure> {
        check_person(&UserId::new(owner.as_str().trim_start_matches(SERVICE_PREFIX)), "user")?;
        if groups.len() > MAX_GROUPS || groups.iter().any(|group| !(1..=256).contains(&group.trim().len())) {
            return Err(Code::InvalidRequest.because(format!("groups: at most {MAX_GROUPS}, each of 1 to 256 bytes")));
        }
        let key = ApiKey {
            id: random::id(),
            owner,
            groups,
            is_delegating,
            created_at: jiff::Timestamp::now().as_millisecond(),
        };
        let detail = json!({"id": key.id, "user": key.owner, "groups": key.groups, "delegating": is_delegating});
        self.audit.record(deed(audit::person(by.user()), "api_key", "issued", detail)).await?;
        let token = format!("axk_{}", random::secret());
        self.store.add_key(&key, &hash(&token)).await?;
        Ok((key, Token::new(token)))
    }

    /// Whoever has signed in with it is signed out too.
    pub(crate) async fn revoke(&self, by: &Caller, id: &str) -> Result<(), Failure> {
        if !random::is_id(id) || !self.store.delete_key(id).await? {
            return Err(Code::NotFound.because("there is no key with that id"));
        }
        self.audit.record(deed(audit::person(by.user()), "api_key", "revoked", json!({"id": id}))).await
    }
}
