//! Reaching a watch that is running.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use corehum_monitor::{
    Error,
    control::{Reply, Request},
};

use super::source::{read_settings, set};

/// The settings of the packaged service.
const PACKAGED: &str = "/etc/corehum/corehum.toml";

#[derive(clap::Args)]
pub struct ServiceArgs {
    /// The settings of the watch [default: /etc/corehum/corehum.toml, unless --log is given]
    #[arg(long, value_name = "FILE", help_heading = "Which watch")]
    config: Option<PathBuf>,
    /// The log of the watch
    #[arg(long, value_name = "FILE", help_heading = "Which watch")]
    log: Option<PathBuf>,
}

impl ServiceArgs {
    /// Any answer but a refusal.
    pub fn ask(&self, request: &Request) -> Result<Reply> {
        let packaged = Some(Path::new(PACKAGED)).filter(|path| self.log.is_none() && path.exists());
        let mut settings = read_settings(self.config.as_deref().or(packaged))?;
        set(&mut settings.log.file, &self.log);
        let folder = settings.control_folder().context("name a watch that has a log, with --log or --config")?;
        match request.send(&folder) {
            Ok(Reply::Refused(why)) => bail!(why),
            Ok(reply) => Ok(reply),
            Err(Error::File { path, cause }) => Err(anyhow!(
                "{}: {}",
                path.display(),
                match cause.kind() {
                    ErrorKind::NotFound | ErrorKind::ConnectionRefused => "no watch is running there".into(),
                    ErrorKind::PermissionDenied => format!("{cause}; only the watch's own user and root may ask it"),
                    _ => format!("the watch has not answered ({cause}); its log shows whether it has acted"),
                }
            )),
            Err(error) => Err(error.into()),
        }
    }
}
