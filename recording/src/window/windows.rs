//! A recording as an iterator of windows.

use super::{Framing, Window, Windower};
use crate::{Recording, Result};

/// The windows of a [`Recording`], in order. It ends after the first error.
pub struct Windows {
    recording: Recording,
    windower: Windower,
    chunk: Vec<f32>,
    ended: bool,
}

impl Windows {
    pub(crate) fn new(recording: Recording, framing: &Framing) -> Result<Self> {
        let windower = Windower::new(recording.info().rate, recording.info().quantisation, framing)?;
        Ok(Self { recording, windower, chunk: Vec::new(), ended: false })
    }

    /// The recording, for its [`info`](Recording::info) and [`notes`](Recording::notes).
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// How many source samples have been read.
    pub fn samples_read(&self) -> u64 {
        self.windower.received()
    }

    fn advance(&mut self) -> Result<Option<Window>> {
        loop {
            let window = self.windower.pop();
            if window.is_some() || self.ended {
                return Ok(window);
            }
            self.chunk.clear();
            self.ended = true;
            if self.recording.read(&mut self.chunk)? == 0 {
                self.windower.finish()?;
            } else {
                self.windower.push(&self.chunk);
                self.ended = false;
            }
        }
    }
}

impl Iterator for Windows {
    type Item = Result<Window>;

    fn next(&mut self) -> Option<Result<Window>> {
        self.advance().transpose()
    }
}
