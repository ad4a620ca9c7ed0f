//! One device or file as it is read, and the sensors that its frames go to.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::TryRecvError;
use std::time::Instant;

use super::observer::Observer;
use super::reporter::Reporter;
use super::sensor::Sensor;
use super::wiring::{Tap, Wiring};
use crate::input::{Capture, Feed, Format, Needs};
use crate::record::Event;
use crate::{Input, Result};

pub struct Source {
    pub wiring: Wiring,
    pub capture: Capture,
    /// `None` until the input has opened.
    pub format: Option<Format>,
    /// The seconds of signal that have been taken from it.
    pub seconds: f64,
    /// How it ended, if it has.
    pub end: Option<Result<()>>,
    /// Whether the journal knows its live channel.
    pub is_remembered: bool,
}

impl Source {
    pub fn start(wiring: Wiring, input: Input, sensors: &[Sensor]) -> Result<Self> {
        let capture = Capture::start(input, needs(&wiring, sensors))?;
        Ok(Self { wiring, capture, format: None, seconds: 0.0, end: None, is_remembered: false })
    }

    /// Passes on the next thing in the feed, or else the time without one. Returns whether there was something.
    pub fn advance(
        &mut self,
        sensors: &mut [Sensor],
        stop: &AtomicBool,
        reporter: &mut Reporter<'_, impl Observer>,
    ) -> Result<bool> {
        let feed = match self.capture.feed.try_recv() {
            Ok(feed) => feed,
            Err(TryRecvError::Disconnected) if self.end.is_none() => {
                Feed::End(Err(io::Error::other("the capture thread died").into()))
            }
            Err(_) => {
                let has_played = self.end.is_some() && reporter.clock.is_replay();
                if !self.capture.input.is_replay() && !has_played {
                    self.wiring.taps.iter().try_for_each(|tap| sensors[tap.sensor].wait(reporter))?;
                }
                return Ok(false);
            }
        };
        match feed {
            Feed::Opened(format) => {
                self.format = Some(format);
                for tap in &self.wiring.taps {
                    sensors[tap.sensor].open(format).map_err(|error| self.capture.input.blame(error))?;
                }
            }
            Feed::Frames(frames, arrived) => self.deliver(&frames, arrived, sensors, stop, reporter)?,
            Feed::Gap(message, lost) => {
                if let Some(lost) = lost {
                    self.seconds += lost;
                    // Each stretch of a recording ends as a whole one does, and may be too short for a window.
                    let _ = self.drain(sensors, reporter)?;
                }
                self.gap(&message, lost, sensors, reporter)?;
            }
            Feed::Notice(message) => reporter.notice(message)?,
            // Ctrl-C also ends whatever writes to the pipe.
            Feed::End(_) if stop.load(Ordering::Relaxed) => {}
            Feed::End(Ok(())) => {
                self.end = Some(self.drain(sensors, reporter)?);
                self.wiring.taps.iter().try_for_each(|tap| sensors[tap.sensor].beat(reporter))?;
            }
            Feed::End(failure) => self.end = Some(failure),
        }
        Ok(true)
    }

    pub fn gap(
        &self,
        message: &str,
        lost: Option<f64>,
        sensors: &mut [Sensor],
        reporter: &mut Reporter<'_, impl Observer>,
    ) -> Result<()> {
        self.wiring.taps.iter().try_for_each(|tap| {
            sensors[tap.sensor].gap(self.format.map_or(1.0, |format| format.rate), lost);
            sensors[tap.sensor].send(Event::Gap { message: message.into() }, reporter)
        })
    }

    fn deliver(
        &mut self,
        frames: &[f32],
        arrived: Instant,
        sensors: &mut [Sensor],
        stop: &AtomicBool,
        reporter: &mut Reporter<'_, impl Observer>,
    ) -> Result<()> {
        let Some(Format { rate, channels, .. }) = self.format else { return Ok(()) };
        if let Some(live) = self.capture.input.live_channel().filter(|_| !self.is_remembered) {
            let name = self.capture.input.name().into();
            reporter.outlets.journal.remember(|memory| _ = memory.channels.insert(name, live));
            self.is_remembered = true;
        }
        self.seconds += (frames.len() / channels) as f64 / rate;
        let mut picked = Vec::new();
        for Tap { sensor, columns } in &self.wiring.taps {
            let (sensor, mut rest) = (&mut sensors[*sensor], frames);
            if !columns.iter().copied().eq(0..channels) {
                picked.resize(frames.len() / channels * columns.len(), 0.0);
                for (place, &column) in columns.iter().enumerate() {
                    let pairs = picked.chunks_exact_mut(columns.len()).zip(frames.chunks_exact(channels));
                    pairs.for_each(|(own, frame)| own[place] = frame[column]);
                }
                rest = &picked;
            }
            while let Some(excerpt) = sensor.analysis.stream.as_mut().and_then(|stream| stream.next_excerpt(&mut rest))
                && !stop.load(Ordering::Relaxed)
            {
                sensor.diagnose(&excerpt, arrived, reporter)?;
            }
        }
        Ok(())
    }

    /// Diagnoses the last windows of a signal that has ended, and gives what is wrong with the input, if anything.
    fn drain(&self, sensors: &mut [Sensor], reporter: &mut Reporter<'_, impl Observer>) -> Result<Result<()>> {
        let mut end = Ok(());
        for tap in &self.wiring.taps {
            let sensor = &mut sensors[tap.sensor];
            while let Some(stream) = &mut sensor.analysis.stream {
                match stream.next_excerpt_at_end() {
                    Ok(Some(excerpt)) => sensor.diagnose(&excerpt, Instant::now(), reporter)?,
                    // A short rest after a stall is no mistake; a whole signal that is too short is.
                    Err(error) if sensor.timeline.windows == 0 => {
                        end = Err(self.capture.input.blame(error));
                        break;
                    }
                    Ok(None) | Err(_) => break,
                }
            }
        }
        Ok(end)
    }
}

pub fn needs(wiring: &Wiring, sensors: &[Sensor]) -> Needs {
    let own = || wiring.taps.iter().map(|tap| &sensors[tap.sensor]);
    Needs {
        windowings: own().map(|sensor| sensor.analysis.windowing).collect(),
        channels: wiring.channels,
        stall: own().map(|sensor| sensor.setup.plan.stall_timeout()).min().unwrap_or_default(),
    }
}
