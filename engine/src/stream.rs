//! Chunks of any size in, a diagnosis every stride out.

use std::num::NonZeroUsize;

use crate::screening::{Quantisation, Source};
use crate::{AlignedFloats, Diagnosis, Error, Plan, Session};

/// A type that a [`Stream`] takes samples in.
pub trait Sample: Copy {
    /// The range of the type after [`to_float`](Self::to_float), if it is an integer.
    const QUANTISATION: Option<Quantisation>;

    /// The sample's value. Integers are scaled to ±1, as they are when read from a file.
    fn to_float(self) -> f32;
}

impl Sample for f32 {
    const QUANTISATION: Option<Quantisation> = None;

    fn to_float(self) -> f32 {
        self
    }
}

impl Sample for i16 {
    const QUANTISATION: Option<Quantisation> = Some(Quantisation { full_scale: 1.0, step: 1.0 / 32_768.0 });

    fn to_float(self) -> f32 {
        f32::from(self) / 32_768.0
    }
}

/// A window that a [`Stream`] has completed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Window<'a> {
    /// The index of its first sample in the stream.
    pub start: u64,
    /// Its samples, for a [`Meter`](crate::screening::Meter) or as evidence.
    pub samples: &'a [f32],
    /// What the session made of it.
    pub diagnosis: Diagnosis<'a>,
}

/// Gathers one sensor's samples, at the plan's rate, into windows. The chunks' sizes never change the results.
///
/// A stream holds one window of samples and borrows a session for each push, so several sensors can share one arena.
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
    window: AlignedFloats,
    stride: u64,
    /// What the caller says of the converter, which overrides what the samples' type does.
    converter: Option<Quantisation>,
    /// How many samples have come.
    received: u64,
    /// Where the next window starts. It is ahead of `received` between windows that do not touch.
    start: u64,
    /// The quantisation of the latest samples, and where the run of samples that share it began.
    latest: (Option<Quantisation>, u64),
}

impl Stream {
    /// A stream of `plan`'s windows, each starting where the last one ended.
    pub fn new(plan: &Plan) -> Result<Self, Error> {
        let length = plan.window().ok_or(Error::NoFrontEnd)?;
        let window = AlignedFloats::zeroed(length);
        Ok(Self { window, stride: length as u64, converter: None, received: 0, start: 0, latest: (None, 0) })
    }

    /// Starts a window every `stride` samples. Less than a window makes them overlap, and more leaves samples out.
    #[must_use]
    pub fn with_stride(self, stride: NonZeroUsize) -> Self {
        Self { stride: stride.get() as u64, ..self }
    }

    /// Tells the sensor check the converter's range, where the samples' type does not: 24-bit data pushed as `f32`, or
    /// 12-bit counts as `i16`. It is in the units of [`Sample::to_float`].
    pub fn set_quantisation(&mut self, quantisation: Quantisation) {
        self.converter = Some(quantisation);
    }

    /// Takes the next samples, without allocating, and calls `on_window` for every window that they complete.
    ///
    /// A push fails only if `session` cannot diagnose windows of this length. The stream is then [reset](Self::reset).
    pub fn push<S: Sample>(
        &mut self,
        session: &mut Session<impl AsMut<[f32]>>,
        mut chunk: &[S],
        mut on_window: impl FnMut(Window<'_>),
    ) -> Result<(), Error> {
        if !chunk.is_empty() && self.latest.0 != S::QUANTISATION {
            self.latest = (S::QUANTISATION, self.received);
        }
        while self.fill(&mut chunk) {
            let (start, (quantisation, since)) = (self.start, self.latest);
            let quantisation = self.converter.or(quantisation.filter(|_| since <= start));
            let diagnosis = session.diagnose_from(&self.window, Source { samples: &self.window, quantisation });
            let diagnosis = diagnosis.inspect_err(|_| self.reset())?;
            on_window(Window { start, samples: &self.window, diagnosis });
            self.advance();
        }
        Ok(())
    }

    /// Forgets every sample so far. Call it when samples were lost, so that no window spans the gap.
    ///
    /// The next sample has index zero.
    pub fn reset(&mut self) {
        (self.received, self.start, self.latest) = (0, 0, (None, 0));
    }

    /// Takes what the next window lacks from the front of `chunk`, and says whether the window is now whole.
    fn fill<S: Sample>(&mut self, chunk: &mut &[S]) -> bool {
        let skipped = self.start.saturating_sub(self.received).min(chunk.len() as u64) as usize;
        let held = self.received.saturating_sub(self.start) as usize;
        let (lacking, offered) = (&mut self.window[held..], &chunk[skipped..]);
        let taken = lacking.len().min(offered.len());
        lacking.iter_mut().zip(offered).for_each(|(slot, sample)| *slot = sample.to_float());
        self.received += (skipped + taken) as u64;
        *chunk = &offered[taken..];
        taken == lacking.len()
    }

    /// Moves on by one stride, keeping the samples that the next window shares with this one.
    fn advance(&mut self) {
        let dropped = self.stride.min(self.window.len() as u64) as usize;
        self.window.copy_within(dropped.., 0);
        self.start = self.start.saturating_add(self.stride);
    }
}

impl std::fmt::Debug for Stream {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Stream")
            .field("window", &self.window.len())
            .field("stride", &self.stride)
            .field("received", &self.received)
            .finish_non_exhaustive()
    }
}
