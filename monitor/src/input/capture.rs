//! The thread that reads an input, so that a slow window loses no samples and a hung read stops no alarm.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use corehum_engine::screening::Quantisation;
use corehum_engine::stream::Windowing;

use super::{Input, Kind, Signal};
use crate::error::ensure;
use crate::{Error, Result};

/// The most frames in one [`Feed::Frames`], and the most seconds, so that slow sensors keep in step with fast ones.
const CHUNK: (usize, f64) = (4_096, 0.25);
/// Ten seconds at 48 kHz may wait, as while an SD card erases a block. Past that, a device overruns.
const QUEUED_CHUNKS: usize = 200;
/// The least time from one opening of a device to the next.
const REOPEN: Duration = Duration::from_secs(1);

/// What the capture thread sends.
pub enum Feed {
    /// The frames that follow are like this.
    Opened(Format),
    /// Whole frames, and when they were read.
    Frames(Vec<f32>, Instant),
    /// Samples were lost, for this reason. A recording's time stamps tell how many seconds of them.
    Gap(String, Option<f64>),
    /// Something that the user should know.
    Notice(String),
    /// Nothing follows.
    End(Result<()>),
}

#[derive(Clone, Copy)]
pub struct Format {
    pub rate: f64,
    pub channels: usize,
    pub quantisation: Option<Quantisation>,
}

/// What the sensors that share an input need of it.
#[derive(Clone)]
pub struct Needs {
    /// One for each sensor.
    pub windowings: Vec<Windowing>,
    /// The values in a frame.
    pub channels: usize,
    /// A silence as long as this is a gap.
    pub stall: Duration,
}

impl Needs {
    /// The rate of the most demanding plan, and the highest frequency that any listens to.
    pub fn rates(&self) -> [f64; 2] {
        let highest = |of: fn(&Windowing) -> f64| self.windowings.iter().map(of).fold(0.0, f64::max);
        [highest(|windowing| windowing.rate), highest(|windowing| windowing.highest_frequency)]
    }
}

/// The watch's end of the thread, which ends with the input or soon after this is dropped.
pub struct Capture {
    pub input: Input,
    pub needs: Needs,
    pub feed: Receiver<Feed>,
    closed: Arc<AtomicBool>,
}

impl Capture {
    /// The calling thread is unparked whenever there is more in the feed.
    pub fn start(input: Input, needs: Needs) -> Result<Self> {
        let ((sender, feed), closed) = (sync_channel(QUEUED_CHUNKS), Arc::default());
        let mut reader = Reader {
            input: input.clone(),
            needs: needs.clone(),
            feed: sender,
            watch: thread::current(),
            closed: Arc::clone(&closed),
            introduction: None,
            trouble: None,
        };
        let first = input.must_exist.then(|| reader.open()).transpose()?;
        thread::Builder::new().name("capture".into()).spawn(move || reader.run(first).is_ok())?;
        Ok(Self { input, needs, feed, closed })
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

struct Reader {
    input: Input,
    needs: Needs,
    feed: SyncSender<Feed>,
    watch: Thread,
    closed: Arc<AtomicBool>,
    /// The channel and the rate, as the user last heard of them.
    introduction: Option<String>,
    /// Why the device last failed, if it has given no window since. One that stays unplugged is reported once.
    trouble: Option<String>,
}

impl Reader {
    fn open(&self) -> Result<Signal> {
        let signal = self.input.open(self.needs.rates()[0])?;
        for windowing in &self.needs.windowings {
            windowing.resampler(signal.rate()).map_err(|error| self.input.blame(error))?;
        }
        let (name, read, needed) = (&self.input.name, signal.channels(), self.needs.channels);
        ensure!(read == needed, "{name}: the plan takes {needed} of its channels, but `channel` names {read}");
        Ok(signal)
    }

    fn send(&self, feed: Feed) -> std::result::Result<(), Closed> {
        self.feed.send(feed).map(|()| self.watch.unpark()).map_err(|_| Closed)
    }

    fn run(&mut self, mut first: Option<Signal>) -> std::result::Result<(), Closed> {
        while !self.closed.load(Ordering::Relaxed) {
            let began = Instant::now();
            let outcome = match first.take().map_or_else(|| self.open(), Ok) {
                Ok(signal) => self.pump(signal)?,
                Err(error) => Err(error),
            };
            if !self.input.reopens {
                return self.send(Feed::End(outcome));
            }
            let ended = || format!("{}: the signal ended", self.input.name);
            let trouble = outcome.as_ref().err().map_or_else(ended, Error::to_string);
            if self.trouble.as_ref() != Some(&trouble) {
                self.send(Feed::Gap(trouble.clone(), None))?;
                self.trouble = Some(trouble);
            }
            thread::sleep(REOPEN.saturating_sub(began.elapsed()));
        }
        Err(Closed)
    }

    /// Sends the frames of one signal, until it ends or fails.
    fn pump(&mut self, mut signal: Signal) -> std::result::Result<Result<()>, Closed> {
        let (rate, channels, opened) = (signal.rate(), signal.channels(), Instant::now());
        self.send(Feed::Opened(Format { rate, channels, quantisation: signal.quantisation() }))?;
        let chunk = channels * CHUNK.0.min((CHUNK.1 * rate).ceil() as usize);
        let window_seconds = self.needs.windowings.iter().map(Windowing::window_seconds).fold(0.0, f64::max);
        let (mut frames, mut seconds, name) = (Vec::new(), 0.0, &self.input.name);
        while !self.closed.load(Ordering::Relaxed) {
            frames.clear();
            let asked = Instant::now();
            let read = signal.read(&mut frames);
            if let Some(words) = signal.take_introduction().filter(|words| Some(words) != self.introduction.as_ref()) {
                self.send(Feed::Notice(format!("{name}: {words}")))?;
                self.introduction = Some(words);
            }
            for note in signal.take_notes() {
                self.send(Feed::Notice(format!("{name}: {note}")))?;
            }
            if read.is_err() || frames.is_empty() {
                return Ok(read.map_err(|cause| self.input.blame(cause)));
            }
            if let Some(lost) = signal.gap() {
                self.send(Feed::Gap(format!("{name}: its time stamps skip {lost:.3} s"), Some(lost)))?;
            } else if self.input.kind != Kind::Replay && asked.elapsed() >= self.needs.stall {
                // Whether a stalled writer kept its samples or lost them cannot be known.
                self.send(Feed::Gap(format!("{name}: nothing came for {} s", asked.elapsed().as_secs()), None))?;
            }
            for chunk in frames.chunks(chunk) {
                seconds += (chunk.len() / channels) as f64 / rate;
                if let Some(speed) = self.input.speed {
                    let due = Duration::try_from_secs_f64(seconds / speed).unwrap_or(Duration::MAX);
                    thread::sleep(due.saturating_sub(opened.elapsed()));
                }
                self.send(Feed::Frames(chunk.to_vec(), Instant::now()))?;
            }
            self.trouble.take_if(|_| seconds >= window_seconds);
        }
        Err(Closed)
    }
}
