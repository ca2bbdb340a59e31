//! The certificate authority under which the proxy ends TLS. Only sandboxes trust it.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer};
use time::{Duration, OffsetDateTime};

use crate::{Error, Target, dialler::failed};

const LIFE: Duration = Duration::days(30 * 365);
const LEAF_LIFE: Duration = Duration::days(30);
/// A leaf is made again when it is this old. Clocks may differ by as much.
const DAY: Duration = Duration::days(1);
const MAX_LEAVES: usize = 1024;
const CERTIFICATE_START: &str = "-----BEGIN CERTIFICATE-----";

pub struct Authority {
    certificate: String,
    issuer: Issuer<'static, KeyPair>,
    /// Every leaf has this key, which never leaves the process.
    leaf_key: KeyPair,
    leaves: Mutex<HashMap<String, (OffsetDateTime, Arc<ServerConfig>)>>,
}

impl Authority {
    /// A new authority's key and certificate, in PEM.
    pub fn generate() -> Result<String, Error> {
        let key = KeyPair::generate().map_err(failed)?;
        Ok(key.serialize_pem() + &own_params().self_signed(&key).map_err(failed)?.pem())
    }

    /// Takes what [`Authority::generate`] gave.
    pub fn load(pem: &str) -> Result<Self, Error> {
        let (key, certificate) = pem.split_at(pem.find(CERTIFICATE_START).ok_or_else(|| failed("no certificate"))?);
        Ok(Self {
            certificate: certificate.to_owned(),
            issuer: Issuer::new(own_params(), KeyPair::from_pem(key).map_err(failed)?),
            leaf_key: KeyPair::generate().map_err(failed)?,
            leaves: Mutex::default(),
        })
    }

    /// In PEM.
    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    /// What it takes to answer as `target`.
    pub fn impersonate(&self, target: &Target) -> Result<Arc<ServerConfig>, Error> {
        let (name, now) = (target.name(), OffsetDateTime::now_utc());
        if let Some((_, config)) = self.leaves.lock().get(&name).filter(|(made, _)| now - *made < DAY) {
            return Ok(config.clone());
        }
        let config = Arc::new(self.issue(&name)?);
        let mut leaves = self.leaves.lock();
        if leaves.len() >= MAX_LEAVES {
            leaves.clear();
        }
        leaves.insert(name, (now, config.clone()));
        Ok(config)
    }

    /// Python 3.13 checks strictly, and wants the key identifiers and the uses to be stated.
    fn issue(&self, name: &str) -> Result<ServerConfig, Error> {
        let mut params = params("ax web proxy", LEAF_LIFE);
        params.subject_alt_names = CertificateParams::new([name.to_owned()]).map_err(failed)?.subject_alt_names;
        params.serial_number = Some(rand::random::<[u8; 16]>().to_vec().into());
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let leaf = params.signed_by(&self.leaf_key, &self.issuer).map_err(failed)?;
        let key = PrivatePkcs8KeyDer::from(self.leaf_key.serialize_der()).into();
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config
            .with_safe_default_protocol_versions()
            .map_err(failed)?
            .with_no_client_auth()
            .with_single_cert(vec![leaf.into()], key);
        let mut config = config.map_err(failed)?;
        config.alpn_protocols = vec![b"http/1.1".into(), b"http/1.0".into()];
        Ok(config)
    }
}

/// Leaves are issued from these, not from the stored certificate, so the name must never change.
fn own_params() -> CertificateParams {
    let mut params = params("ax web proxy CA", LIFE);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params
}

fn params(common_name: &str, life: Duration) -> CertificateParams {
    let (mut params, now) = (CertificateParams::default(), OffsetDateTime::now_utc());
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    (params.not_before, params.not_after) = (now - DAY, now + life);
    params
}
