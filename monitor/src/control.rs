//! Commands for a running watch. Each is one line of JSON through a local socket, and so is its answer.

use std::io::{BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::status::Snapshot;
use crate::{Error, Record, Result};

/// How long either side waits for the other. Learning an alarm and flushing a slow card take seconds.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// What a watch can be asked. An `id` may be only its last parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Request {
    /// How is the machine?
    Status,
    /// Somebody has taken note of an alarm.
    Acknowledge {
        /// The alarm, or `None` for all that are active.
        id: Option<String>,
        /// What they have to say.
        note: Option<String>,
    },
    /// Raise no alarm for a while.
    Silence {
        /// For how long.
        seconds: f64,
        /// Whose, or `None` for every sensor's.
        sensor: Option<String>,
        /// What it is for.
        note: Option<String>,
    },
    /// Raise alarms again.
    EndSilence {
        /// Whose own silence ends, or `None` for every silence.
        sensor: Option<String>,
    },
    /// Teach a baseline that an alarm's sound is normal.
    MarkNormal {
        /// The alarm.
        id: String,
        /// Why it is.
        note: Option<String>,
    },
}

/// What a watch answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// How the machine is.
    Status(Box<Snapshot>),
    /// The command is in the journal, as these records.
    Done(Vec<Record>),
    /// Nothing has changed, for this reason.
    Refused(String),
}

impl Request {
    /// Asks the watch whose [control folder](crate::Settings::control_folder) this is.
    pub fn send(&self, folder: &Path) -> Result<Reply> {
        let path = socket_in(folder);
        let ask = || {
            let mut stream = UnixStream::connect(&path)?;
            stream.set_read_timeout(Some(PATIENCE))?;
            stream.write_all((serde_json::to_string(self)? + "\n").as_bytes())?;
            Ok(serde_json::from_reader(BufReader::new(stream))?)
        };
        ask().map_err(Error::at(&path))
    }

    pub(crate) fn note(&self) -> Option<&str> {
        match self {
            Self::Acknowledge { note, .. } | Self::Silence { note, .. } | Self::MarkNormal { note, .. } => {
                note.as_deref()
            }
            Self::Status | Self::EndSilence { .. } => None,
        }
    }
}

pub(crate) fn socket_in(folder: &Path) -> PathBuf {
    folder.join("socket")
}
