//! Seals secrets with AES-256-GCM, under one key now and any number of earlier ones.

use std::{fmt, str::FromStr};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum VaultError {
    #[error("must be 64 hex digits, such as `openssl rand -hex 32` prints")]
    BadKey,
    #[error("it was sealed with another key, or has been changed")]
    Unreadable,
    #[error("the cipher failed")]
    Cipher,
}

pub struct SecretKey(RandomizedNonceKey);

impl FromStr for SecretKey {
    type Err = VaultError;

    fn from_str(digits: &str) -> Result<Self, VaultError> {
        let bytes = hex::decode(digits.trim()).map_err(|_| VaultError::BadKey)?;
        RandomizedNonceKey::new(&AES_256_GCM, &bytes).map(Self).map_err(|_| VaultError::BadKey)
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SecretKey(..)")
    }
}

impl SecretKey {
    fn open(&self, name: &str, sealed: &str) -> Option<String> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let plain = self.0.open_in_place(Nonce::from(&*nonce), Aad::from(name), rest).ok()?;
        String::from_utf8(plain.to_vec()).ok()
    }
}

#[derive(Debug)]
pub struct Vault {
    pub key: SecretKey,
    pub earlier: Vec<SecretKey>,
}

impl Vault {
    /// The result is base64url of nonce, ciphertext and tag. It opens only under the same `name`.
    pub fn seal(&self, name: &str, plain: &str) -> Result<String, VaultError> {
        let mut bytes = plain.as_bytes().to_vec();
        let nonce = self.key.0.seal_in_place_append_tag(Aad::from(name), &mut bytes).map_err(|_| VaultError::Cipher)?;
        Ok(BASE64_URL_SAFE_NO_PAD.encode([nonce.as_ref(), &bytes[..]].concat()))
    }

    pub fn open(&self, name: &str, sealed: &str) -> Result<String, VaultError> {
        let mut keys = std::iter::once(&self.key).chain(&self.earlier);
        keys.find_map(|key| key.open(name, sealed)).ok_or(VaultError::Unreadable)
    }

    /// The value under the present key, unless that is how it is sealed already.
    pub fn reseal(&self, name: &str, sealed: &str) -> Result<Option<String>, VaultError> {
        if self.key.open(name, sealed).is_some() {
            Ok(None)
        } else {
            self.seal(name, &self.open(name, sealed)?).map(Some)
        }
    }
}
