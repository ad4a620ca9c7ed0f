//! Certificates: which to trust, which to show, and what is wrong with one.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, RootCertStore};

use crate::error::ensure;
use crate::settings::MqttSettings;
use crate::{Error, Result};

const RECIPE: &str = "the manual's Integration page has a recipe";

pub fn configure(settings: &MqttSettings) -> Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    let authorities = settings.ca_file.as_deref().map(certificates).transpose()?;
    roots.add_parsable_certificates(authorities.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs));
    ensure!(!roots.is_empty(), "there is no certificate authority to trust; name one with `mqtt.ca_file`");
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
    let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config.with_safe_default_protocol_versions().expect("ring has them").with_root_certificates(roots);
    match (&settings.certificate_file, &settings.key_file) {
        (None, None) => Ok(config.with_no_client_auth()),
        (Some(chain), Some(path)) => {
            let key = PrivateKeyDer::from_pem_file(path).map_err(|error| unusable(path, error))?;
            let certificates = certificates(chain)?;
            if let Err(error) = ParsedCertificate::try_from(&certificates[0]) {
                let flaw = flaw(&error, "this client").unwrap_or_else(|| format!("cannot be read: {error}"));
                return Err(unusable(chain, format!("the certificate {flaw}")));
            }
            config.with_client_auth_cert(certificates, key).map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => unusable(path, format!("not the key of {}", chain.display())),
                error => unusable(path, error),
            })
        }
        _ => Err(Error::Invalid("`mqtt.certificate_file` and `mqtt.key_file` go together".into())),
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all: Vec<_> =
        CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| unusable(path, error))?;
    ensure!(!all.is_empty(), "{} holds no certificate in PEM", path.display());
    Ok(all)
}

fn unusable(path: &Path, problem: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("{}: {problem}", path.display()))
}

/// What is wrong with the certificate of the broker at `host`, if that is the cause of `error`.
pub fn explain(error: &(dyn std::error::Error + 'static), host: &str) -> Option<String> {
    let mut causes = std::iter::successors(Some(error), |error| error.source());
    let cause = causes.find_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref())?;
    Some(format!("its certificate {}", flaw(cause, host)?))
}

fn flaw(error: &rustls::Error, owner: &str) -> Option<String> {
    let rustls::Error::InvalidCertificate(error) = error else { return None };
    Some(match error {
        CertificateError::UnknownIssuer => {
            "comes from no authority that is trusted here (UnknownIssuer); name its own in `mqtt.ca_file`".into()
        }
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            format!("has no subjectAltName for {owner}, and a common name does not count; {RECIPE}")
        }
        // The library's words hold the time, so each try would be a new notice.
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => "has expired".into(),
        CertificateError::NotValidYet | CertificateError::NotValidYetContext { .. } => {
            "is not valid yet, or this machine's clock is not set".into()
        }
        CertificateError::Other(other) => match other.0.downcast_ref()? {
            webpki::Error::UnsupportedCertVersion => {
                format!("is X.509 version 1, and must be signed again with extensions, as version 3; {RECIPE}")
            }
            webpki::Error::CaUsedAsEndEntity => {
                format!("is an authority's own (CA:TRUE), and not one issued to {owner}; {RECIPE}")
            }
            _ => return None,
        },
        _ => return None,
    })
}
