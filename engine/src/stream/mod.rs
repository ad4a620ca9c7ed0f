//! Chunks of any size and rate in, a diagnosis every stride out.

mod cutter;
mod excerpt;
mod padded;
mod resampler;
mod sample;
mod windowing;

use std::num::NonZeroUsize;

use cutter::{Cut, Cutter};
pub use excerpt::Excerpt;
use padded::Padded;
pub use resampler::{Resampler, check_rate};
pub use sample::Sample;
pub use windowing::Windowing;

use crate::screening::{Quantisation, Source};
use crate::{Diagnosis, Error, Plan, Session};

/// A window that a [`Stream`] has completed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Window<'a> {
    /// The index of its first frame among those that were pushed, so at the source's rate.
    pub start: u64,
    /// When it starts, in seconds from the first sample.
    pub start_seconds: f64,
    /// Its samples at the plan's rate, one channel after another, for a [`Meter`](crate::screening::Meter) or as evidence.
    pub samples: &'a [f32],
    /// What the session made of it.
    pub diagnosis: Diagnosis<'a>,
}

/// Gathers one sensor's samples into windows at the plan's rate. The chunks' sizes never change the results.
///
/// Several channels come interleaved, as converters deliver them: a frame holds one sample of each. A chunk may end
/// within a frame.
///
/// [`push`](Self::push) diagnoses each window at once, without allocating. It borrows a session, so several sensors can
/// share one arena. [`next_excerpt`](Self::next_excerpt) gives the same windows as copies, for other threads.
///
/// ```
/// use corehum_engine::{Plan, Session, Status, stream::Stream};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../monitor/tests/fixtures/baseline-1.plan");
/// let plan = Plan::load(path)?;
/// let (mut session, mut stream) = (Session::new(&plan), Stream::new(&plan)?);
///
/// let dead_microphone = vec![0_i16; 2 * plan.window().unwrap()];
/// let mut statuses = Vec::new();
/// for chunk in dead_microphone.chunks(441) {
///     stream.push(&mut session, chunk, |window| statuses.push(window.diagnosis.status()))?;
/// }
/// assert_eq!(statuses, [Status::Silent; 2]);
/// # Ok::<(), corehum_engine::Error>(())
/// ```
pub struct Stream {
    cutter: Cutter,
    buffers: Buffers,
}

/// Where a window is put together and resampled. Both are empty for one channel at the plan's rate.
#[derive(Default)]
struct Buffers {
    padded: Padded,
    resampled: Vec<f32>,
}

impl Stream {
    /// A stream for samples at `plan`'s rate. Each window starts where the last one ended.
    pub fn new(plan: &Plan) -> Result<Self, Error> {
        let windowing = Windowing::of(plan)?;
        Self::from_windowing(&windowing, windowing.rate)
    }

    /// Like [`new`](Self::new), for samples at `source_rate` hertz. A rate too low for the model's band is refused.
    pub fn at_rate(plan: &Plan, source_rate: f64) -> Result<Self, Error> {
        Self::from_windowing(&Windowing::of(plan)?, source_rate)
    }

    /// Like [`at_rate`](Self::at_rate), for windows that the caller has spaced.
    pub fn from_windowing(windowing: &Windowing, source_rate: f64) -> Result<Self, Error> {
        let cutter = Cutter::new(windowing, source_rate)?;
        let mut buffers = Buffers::default();
        if windowing.channels > 1 || !cutter.resampler.is_identity() {
            buffers.padded = Padded::with_room(windowing.channels, cutter.padded_len(), &cutter.resampler);
        }
        if !cutter.resampler.is_identity() {
            buffers.resampled.reserve_exact(windowing.channels * windowing.window);
        }
        Ok(Self { cutter, buffers })
    }

    /// Starts a window every `stride` samples, at the plan's rate. Less than a window makes them overlap, and more
    /// leaves samples out.
    #[must_use]
    pub fn with_stride(mut self, stride: NonZeroUsize) -> Self {
        self.cutter.windowing.stride = stride.get();
        self
    }

    /// Tells the sensor check the converter's range, where the samples' type does not: 24-bit data pushed as `f32`, or
    /// 12-bit counts as `i16`. It is in the units of [`Sample::to_float`].
    pub fn set_quantisation(&mut self, quantisation: Quantisation) {
        self.cutter.converter = Some(quantisation);
    }

    /// Takes the next samples, without allocating, and calls `on_window` for every window that they complete.
    ///
    /// A window that is resampled also waits for the filter's reach, which is under 20 samples at the lower rate.
    ///
    /// A push fails only if `session` cannot diagnose windows of this length. The stream is then [reset](Self::reset).
    pub fn push<S: Sample>(
        &mut self,
        session: &mut Session<impl AsMut<[f32]>>,
        mut chunk: &[S],
        mut on_window: impl FnMut(Window<'_>),
    ) -> Result<(), Error> {
        while let Some(cut) = self.cutter.next(&mut chunk) {
            self.buffers.diagnose(cut, session).map(&mut on_window).inspect_err(|_| self.reset())?;
        }
        Ok(())
    }

    /// Ends the signal as a file ends, without allocating, and then [resets](Self::reset) the stream.
    ///
    /// `on_window` gets any window that waited only for the filter's reach, and one that ends where the signal does.
    pub fn finish(
        &mut self,
        session: &mut Session<impl AsMut<[f32]>>,
        mut on_window: impl FnMut(Window<'_>),
    ) -> Result<(), Error> {
        while let Some(cut) = self.cutter.next_at_end() {
            self.buffers.diagnose(cut, session).map(&mut on_window).inspect_err(|_| self.reset())?;
        }
        self.reset();
        Ok(())
    }

    /// Takes samples from the front of `chunk` until a window is whole, and copies it. `None` leaves `chunk` empty.
    pub fn next_excerpt(&mut self, chunk: &mut &[impl Sample]) -> Option<Excerpt> {
        self.cutter.next(chunk).map(Excerpt::new)
    }

    /// Copies the next of the windows that [`finish`](Self::finish) would give.
    ///
    /// Fails if the whole signal was shorter than one window.
    pub fn next_excerpt_at_end(&mut self) -> Result<Option<Excerpt>, Error> {
        let Cutter { windowing, resampler, .. } = &self.cutter;
        if self.cutter.available() < windowing.window as u64 {
            let (samples, rate) = (self.received(), resampler.source_rate());
            return Err(Error::TooShort { samples, rate, window_seconds: windowing.window_seconds() });
        }
        Ok(self.cutter.next_at_end().map(Excerpt::new))
    }

    /// Forgets every sample so far. Call it when samples were lost, so that no window spans the gap.
    ///
    /// The next sample starts a frame, which has index zero.
    pub fn reset(&mut self) {
        self.cutter.reset();
    }

    /// How many whole frames it has taken since it was made or reset.
    pub fn received(&self) -> u64 {
        self.cutter.received()
    }
}

impl Buffers {
    fn diagnose<'a>(
        &'a mut self,
        cut: Cut<'a>,
        session: &'a mut Session<impl AsMut<[f32]>>,
    ) -> Result<Window<'a>, Error> {
        let Cut { resampler, ref outputs, quantisation, .. } = cut;
        let source = match cut.held {
            [only] if resampler.is_identity() => &only[cut.span.clone()],
            _ => {
                self.padded.fill(&cut);
                self.padded.source()
            }
        };
        let samples = if resampler.is_identity() {
            source
        } else {
            self.padded.resample(resampler, outputs, &mut self.resampled);
            &self.resampled
        };
        let diagnosis = session.diagnose_from(samples, Source { samples: source, quantisation })?;
        let (start, start_seconds) = (resampler.source_index(outputs.start), resampler.time(outputs.start));
        Ok(Window { start, start_seconds, samples, diagnosis })
    }
}

impl std::fmt::Debug for Stream {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Stream")
            .field("windowing", &self.cutter.windowing)
            .field("source_rate", &self.cutter.resampler.source_rate())
            .field("received", &self.received())
            .finish_non_exhaustive()
    }
}
