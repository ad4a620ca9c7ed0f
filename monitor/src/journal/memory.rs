//! What a run has found out that is no event, and that the next run must not start without.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::alarms::Tally;
use crate::disk;

/// It has a file of its own, so that it never takes the journal's room for alarms.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The live channel, from 0, that was found on each input whose channel nobody has named.
    pub channels: BTreeMap<String, usize>,
    /// By each sensor's name: the fingerprint of its plan, and what it has gathered with that.
    pub tallies: BTreeMap<String, (String, Tally)>,
}

impl Memory {
    pub(super) fn path_in(folder: &Path) -> PathBuf {
        folder.join("sensors.json")
    }

    pub(super) fn read(folder: &Path) -> io::Result<Self> {
        disk::unless_missing(fs::read(Self::path_in(folder)).and_then(|text| Ok(serde_json::from_slice(&text)?)))
    }

    /// Writes the file, unless that is still there and has `self` as `saved`.
    pub(super) fn save(self, folder: &Path, saved: &mut Self) -> io::Result<()> {
        let path = Self::path_in(folder);
        if self != *saved || self != Self::default() && !path.exists() {
            disk::replace(&path, &serde_json::to_vec(&self)?)?;
            *saved = self;
        }
        Ok(())
    }
}
