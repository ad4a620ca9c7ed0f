//! A recording as an iterator over its windows.

use corehum_engine::stream::{Excerpt, Stream, Windowing};

use crate::error::Result;
use crate::recording::Recording;

/// The windows of a [`Recording`], in order. It ends after the first error.
pub struct Excerpts {
    recording: Recording,
    stream: Stream,
    chunk: Vec<f32>,
    /// How much of `chunk` the stream has taken.
    taken: usize,
    failed: bool,
}

impl Recording {
    /// A stream for this recording's rate and converter. A rate that is too low for the model is refused.
    pub fn stream(&self, windowing: &Windowing) -> Result<Stream> {
        if self.info().channels.len() != windowing.channels {
            let wanted = match windowing.channels {
                1 => "one channel".into(),
                count => format!("{count} channels"),
            };
            return Err(crate::Error::Channel(format!("the model takes {wanted}, not {}", self.info().channel)));
        }
        let mut stream = Stream::from_windowing(windowing, self.info().rate)?;
        if let Some(quantisation) = self.info().quantisation {
            stream.set_quantisation(quantisation);
        }
        Ok(stream)
    }

    /// Cuts the recording into windows, with its [`stream`](Self::stream).
    pub fn windows(self, windowing: &Windowing) -> Result<Excerpts> {
        Ok(Excerpts { stream: self.stream(windowing)?, recording: self, chunk: Vec::new(), taken: 0, failed: false })
    }
}

impl Excerpts {
    /// The recording, for its [`info`](Recording::info) and [`notes`](Recording::notes).
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// How many source samples have been read.
    pub fn samples_read(&self) -> u64 {
        self.stream.received()
    }

    fn advance(&mut self) -> Result<Option<Excerpt>> {
        loop {
            let mut rest = &self.chunk[self.taken..];
            if let Some(excerpt) = self.stream.next_excerpt(&mut rest) {
                self.taken = self.chunk.len() - rest.len();
                return Ok(Some(excerpt));
            }
            self.chunk.clear();
            self.taken = 0;
            if self.recording.read(&mut self.chunk)? == 0 {
                return Ok(self.stream.next_excerpt_at_end()?);
            }
        }
    }
}

impl Iterator for Excerpts {
    type Item = Result<Excerpt>;

    fn next(&mut self) -> Option<Result<Excerpt>> {
        if self.failed {
            return None;
        }
        self.advance().inspect_err(|_| self.failed = true).transpose()
    }
}
