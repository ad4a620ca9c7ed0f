//! A recording as an iterator over its windows.

use corehum_engine::stream::{Excerpt, Stream, Windowing};

use crate::error::{Result, invalid};
use crate::recording::Recording;

/// The windows of a [`Recording`], in order. None spans a gap. It ends after the first error.
pub struct Excerpts {
    recording: Recording,
    stream: Stream,
    chunk: Vec<f32>,
    /// How much of `chunk` the stream has taken.
    taken: usize,
    /// The seconds lost before `chunk`, until the stream has given the last windows from before them.
    gap: Option<f64>,
    /// The seconds, and the samples, before the stream was last reset.
    passed: (f64, u64),
    has_given: bool,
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
        Ok(Excerpts {
            stream: self.stream(windowing)?,
            recording: self,
            chunk: Vec::new(),
            taken: 0,
            gap: None,
            passed: (0.0, 0),
            has_given: false,
            failed: false,
        })
    }
}

impl Excerpts {
    /// The recording, for its [`info`](Recording::info) and [`notes`](Recording::notes).
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// How many source samples have been read.
    pub fn samples_read(&self) -> u64 {
        self.passed.1 + self.stream.received()
    }

    fn advance(&mut self) -> Result<Option<Excerpt>> {
        loop {
            if let Some(gap) = self.gap {
                // A stretch that is too short for a window gives none.
                if let Ok(Some(excerpt)) = self.stream.next_excerpt_at_end() {
                    return Ok(Some(excerpt));
                }
                let seconds = self.stream.received() as f64 / self.recording.info().rate;
                (self.passed, self.gap) = ((self.passed.0 + seconds + gap, self.samples_read()), None);
                self.stream.reset();
            }
            let mut rest = &self.chunk[self.taken..];
            if let Some(excerpt) = self.stream.next_excerpt(&mut rest) {
                self.taken = self.chunk.len() - rest.len();
                return Ok(Some(excerpt));
            }
            self.chunk.clear();
            self.taken = 0;
            if self.recording.read(&mut self.chunk)? == 0 {
                return match self.stream.next_excerpt_at_end() {
                    Err(_) if self.has_given => Ok(None),
                    Err(_) if self.passed.1 > 0 => invalid!(
                        "no stretch between the gaps is as long as a window ({}); --ignore-times with --rate HZ joins \
                         the rows regardless",
                        self.recording.notes().join("; ")
                    ),
                    last => Ok(last?),
                };
            }
            self.gap = self.recording.gap();
        }
    }
}

impl Iterator for Excerpts {
    type Item = Result<Excerpt>;

    fn next(&mut self) -> Option<Result<Excerpt>> {
        if self.failed {
            return None;
        }
        let next = self.advance().inspect_err(|_| self.failed = true).transpose()?;
        self.has_given = true;
        Some(next.map(|excerpt| excerpt.delayed(self.passed.0)))
    }
}
