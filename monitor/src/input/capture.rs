//! The thread that reads the input, so that a slow window loses no samples and a hung read stops no alarm.

use std::sync::mpsc::{Receiver, SendError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use corehum_engine::stream::Stream;
use corehum_recording::{Excerpt, Recording, Windowing};

use super::{Input, Kind};
use crate::{Error, Result};

/// Seconds of windows that may wait, as while an SD card erases a block. Past that, a device overruns.
const QUEUED_SECONDS: f64 = 10.0;
/// The least time from one opening of a device to the next.
const REOPEN: Duration = Duration::from_secs(1);

/// What the capture thread sends.
pub enum Feed {
    /// The next window. Its start counts from the last gap.
    Window(Excerpt),
    /// Samples were lost, for this reason.
    Gap(String),
    /// Something that the user should know.
    Notice(String),
    /// Nothing follows.
    End(Result<()>),
}

/// The watch is over, so nobody takes windows any more.
struct Closed;

impl From<SendError<Feed>> for Closed {
    fn from(_: SendError<Feed>) -> Self {
        Self
    }
}

type Opened = corehum_recording::Result<(Recording, Stream)>;

impl Input {
    /// Starts the thread. It ends with the input, or at its next word once the receiver is gone.
    pub(crate) fn start(mut self, windowing: Windowing, stall: Duration) -> Result<Receiver<Feed>> {
        let first = match self.must_exist.then(|| self.connect(&windowing)) {
            Some(Err(cause)) => return Err(Error::Input { name: self.name, cause }),
            first => first,
        };
        let queued = (QUEUED_SECONDS * windowing.rate / windowing.stride as f64).clamp(2.0, 64.0);
        let (feed, receiver) = sync_channel(queued as usize);
        let mut capture = Capture { input: self, windowing, stall, feed, delivered: false, trouble: None };
        thread::Builder::new().name("capture".into()).spawn(move || capture.run(first).is_ok())?;
        Ok(receiver)
    }

    fn connect(&mut self, windowing: &Windowing) -> Opened {
        let recording = (self.open)(windowing)?;
        let stream = recording.stream(windowing)?;
        Ok((recording, stream))
    }
}

struct Capture {
    input: Input,
    windowing: Windowing,
    stall: Duration,
    feed: SyncSender<Feed>,
    /// Whether any window has been sent.
    delivered: bool,
    /// Why the device last failed, if it has given no window since. One that stays unplugged is reported once.
    trouble: Option<String>,
}

impl Capture {
    fn run(&mut self, mut first: Option<Opened>) -> std::result::Result<(), Closed> {
        loop {
            let began = Instant::now();
            let outcome = match first.take().unwrap_or_else(|| self.input.connect(&self.windowing)) {
                Ok((recording, stream)) => self.pump(recording, stream)?,
                Err(error) => Err(error),
            };
            if self.input.kind != Kind::Device {
                let name = self.input.name.clone();
                return Ok(self.feed.send(Feed::End(outcome.map_err(|cause| Error::Input { name, cause })))?);
            }
            let trouble = outcome.map_or_else(|error| error.to_string(), |()| "the signal ended".into());
            if self.trouble.as_ref() != Some(&trouble) {
                self.feed.send(Feed::Gap(format!("{}: {trouble}", self.input.name)))?;
                self.trouble = Some(trouble);
            }
            thread::sleep(REOPEN.saturating_sub(began.elapsed()));
        }
    }

    /// Sends the windows of one recording, until it ends or fails.
    fn pump(
        &mut self,
        mut recording: Recording,
        mut stream: Stream,
    ) -> std::result::Result<corehum_recording::Result<()>, Closed> {
        if !self.delivered && self.trouble.is_none() {
            let (name, info) = (&self.input.name, recording.info());
            self.feed.send(Feed::Notice(format!("{name}: reading {} at {} Hz", info.channel, info.rate)))?;
        }
        let (mut chunk, mut noted) = (Vec::new(), 0);
        loop {
            chunk.clear();
            let asked = Instant::now();
            let read = recording.read(&mut chunk);
            for note in &recording.notes()[std::mem::replace(&mut noted, recording.notes().len())..] {
                self.feed.send(Feed::Notice(format!("{}: {note}", self.input.name)))?;
            }
            if let Err(error) = read {
                return Ok(Err(error));
            }
            if chunk.is_empty() && self.input.kind == Kind::Device {
                return Ok(Ok(()));
            }
            if chunk.is_empty() {
                return self.send_last_windows(&mut stream);
            }
            // Whether a stalled writer kept its samples or lost them cannot be known.
            if self.input.kind != Kind::Replay && asked.elapsed() >= self.stall {
                stream.reset();
                let (name, seconds) = (&self.input.name, asked.elapsed().as_secs());
                self.feed.send(Feed::Gap(format!("{name}: nothing came for {seconds} s")))?;
            }
            let mut rest = &chunk[..];
            while let Some(window) = stream.next_excerpt(&mut rest) {
                self.send_window(window)?;
            }
        }
    }

    fn send_last_windows(&mut self, stream: &mut Stream) -> std::result::Result<corehum_recording::Result<()>, Closed> {
        loop {
            match stream.next_excerpt_at_end() {
                Ok(Some(window)) => self.send_window(window)?,
                // A short rest after a stall is no mistake; a whole signal that is too short is.
                Err(error) if !self.delivered => return Ok(Err(error.into())),
                _ => return Ok(Ok(())),
            }
        }
    }

    fn send_window(&mut self, window: Excerpt) -> std::result::Result<(), Closed> {
        self.feed.send(Feed::Window(window))?;
        (self.delivered, self.trouble) = (true, None);
        Ok(())
    }
}
