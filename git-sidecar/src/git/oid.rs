//! The names of git's objects.

use std::{fmt, io, str::FromStr};

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Oid(#[serde(with = "hex")] [u8; 20]);

impl Oid {
    /// In git's protocol, no object.
    pub const ZERO: Self = Self([0; 20]);

    pub(crate) fn from_hex(digits: &[u8]) -> io::Result<Self> {
        hex::FromHex::from_hex(digits).map(Self).map_err(|_| io::Error::other("an object id is not 40 hex digits"))
    }

    pub(crate) fn of_blob(content: &[u8]) -> Self {
        let mut hasher = BlobHasher::new(content.len() as u64);
        hasher.0.update(content);
        hasher.finish()
    }
}

impl FromStr for Oid {
    type Err = io::Error;

    fn from_str(digits: &str) -> io::Result<Self> {
        Self::from_hex(digits.as_bytes())
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Gives the id that git would give to the bytes that are written to it.
pub(crate) struct BlobHasher(Sha1);

impl BlobHasher {
    pub(crate) fn new(size: u64) -> Self {
        Self(Sha1::new_with_prefix(format!("blob {size}\0")))
    }

    pub(crate) fn finish(self) -> Oid {
        Oid(self.0.finalize().into())
    }
}

impl io::Write for BlobHasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
