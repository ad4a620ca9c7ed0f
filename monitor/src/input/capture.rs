//! The thread that reads the input, so that a slow window loses no samples and a hung read stops no alarm.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SendError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use corehum_engine::screening::Quantisation;
use corehum_engine::stream::Windowing;

use super::{Input, Kind, Signal};
use crate::{Error, Result};

/// The most samples in one [`Feed::Samples`].
const CHUNK: usize = 4_096;
/// Ten seconds at 48 kHz may wait, as while an SD card erases a block. Past that, a device overruns.
const QUEUED_CHUNKS: usize = 200;
/// The least time from one opening of a device to the next.
const REOPEN: Duration = Duration::from_secs(1);

/// What the capture thread sends.
pub enum Feed {
    /// The samples that follow are like this.
    Opened {
        rate: f64,
        quantisation: Option<Quantisation>,
    },
    Samples(Vec<f32>),
    /// Samples were lost, for this reason.
    Gap(String),
    /// Something that the user should know.
    Notice(String),
    /// Nothing follows.
    End(Result<()>),
}

/// The watch's end of the thread, which ends with the input or soon after this is dropped.
pub struct Capture {
    pub input: Input,
    pub feed: Receiver<Feed>,
    closed: Arc<AtomicBool>,
}

impl Capture {
    /// A silence as long as `stall` is a gap.
    pub fn start(input: Input, windowing: Windowing, stall: Duration) -> Result<Self> {
        let ((sender, feed), closed) = (sync_channel(QUEUED_CHUNKS), Arc::default());
        let mut reader = Reader {
            input: input.clone(),
            windowing,
            stall,
            feed: sender,
            closed: Arc::clone(&closed),
            introduction: None,
            trouble: None,
        };
        let first = input.must_exist.then(|| reader.open()).transpose()?;
        thread::Builder::new().name("capture".into()).spawn(move || reader.run(first).is_ok())?;
        Ok(Self { input, feed, closed })
    }

    /// Waits until the thread has let go of its device. A pipe might keep it for ever.
    pub fn release(&self) {
        self.closed.store(true, Ordering::Relaxed);
        self.feed.iter().for_each(drop);
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::Relaxed);
    }
}

/// The watch takes no more samples.
struct Closed;

impl From<SendError<Feed>> for Closed {
    fn from(_: SendError<Feed>) -> Self {
        Self
    }
}

struct Reader {
    input: Input,
    windowing: Windowing,
    stall: Duration,
    feed: SyncSender<Feed>,
    closed: Arc<AtomicBool>,
    /// The channel and the rate, as the user last heard of them.
    introduction: Option<String>,
    /// Why the device last failed, if it has given no window since. One that stays unplugged is reported once.
    trouble: Option<String>,
}

impl Reader {
    fn open(&self) -> Result<Signal> {
        let signal = self.input.open(self.windowing.rate)?;
        self.windowing.resampler(signal.rate()).map_err(|error| self.input.blame(error))?;
        Ok(signal)
    }

    fn run(&mut self, mut first: Option<Signal>) -> std::result::Result<(), Closed> {
        while !self.closed.load(Ordering::Relaxed) {
            let began = Instant::now();
            let outcome = match first.take().map_or_else(|| self.open(), Ok) {
                Ok(signal) => self.pump(signal)?,
                Err(error) => Err(error),
            };
            if self.input.kind != Kind::Device {
                return Ok(self.feed.send(Feed::End(outcome))?);
            }
            let ended = || format!("{}: the signal ended", self.input.name);
            let trouble = outcome.as_ref().err().map_or_else(ended, Error::to_string);
            if self.trouble.as_ref() != Some(&trouble) {
                self.feed.send(Feed::Gap(trouble.clone()))?;
                self.trouble = Some(trouble);
            }
            thread::sleep(REOPEN.saturating_sub(began.elapsed()));
        }
        Err(Closed)
    }

    /// Sends the samples of one signal, until it ends or fails.
    fn pump(&mut self, mut signal: Signal) -> std::result::Result<Result<()>, Closed> {
        self.feed.send(Feed::Opened { rate: signal.rate(), quantisation: signal.quantisation() })?;
        let (mut samples, mut sent, name) = (Vec::new(), 0, &self.input.name);
        while !self.closed.load(Ordering::Relaxed) {
            samples.clear();
            let asked = Instant::now();
            let read = signal.read(&mut samples);
            if let Some(words) = signal.take_introduction().filter(|words| Some(words) != self.introduction.as_ref()) {
                self.feed.send(Feed::Notice(format!("{name}: {words}")))?;
                self.introduction = Some(words);
            }
            for note in signal.take_notes() {
                self.feed.send(Feed::Notice(format!("{name}: {note}")))?;
            }
            if read.is_err() || samples.is_empty() {
                return Ok(read.map_err(|cause| self.input.blame(cause)));
            }
            // Whether a stalled writer kept its samples or lost them cannot be known.
            if self.input.kind != Kind::Replay && asked.elapsed() >= self.stall {
                self.feed.send(Feed::Gap(format!("{name}: nothing came for {} s", asked.elapsed().as_secs())))?;
            }
            samples.chunks(CHUNK).try_for_each(|chunk| self.feed.send(Feed::Samples(chunk.to_vec())))?;
            sent += samples.len() as u64;
            self.trouble.take_if(|_| sent as f64 >= self.windowing.window_seconds() * signal.rate());
        }
        Err(Closed)
    }
}
