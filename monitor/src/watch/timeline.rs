//! Placing windows and gaps one after the other.

use std::time::{Duration, Instant};

use corehum_engine::stream::Windowing;

use crate::clock::Moment;
use crate::record::rounded;

pub struct Timeline {
    pub now: Moment,
    pub windows: u64,
    window_seconds: f64,
    stride_seconds: f64,
    /// The position that windows count their start from. After a gap, the next window settles it.
    origin: Option<f64>,
    /// Where the last window ended, and when that was.
    last_window: (f64, Instant),
}

impl Timeline {
    pub fn new(windowing: &Windowing) -> Self {
        Self {
            now: Moment::default(),
            windows: 0,
            window_seconds: windowing.window_seconds(),
            stride_seconds: windowing.stride as f64 / windowing.rate,
            origin: None,
            last_window: (0.0, Instant::now()),
        }
    }

    /// Goes on from here with other windows.
    pub fn change(&mut self, windowing: &Windowing) {
        let last_window = (self.now.position, Instant::now());
        *self = Self { now: self.now, windows: self.windows, last_window, ..Self::new(windowing) };
    }

    /// Starts afresh after a gap, whose length only the clock can tell.
    pub fn gap(&mut self) {
        self.origin = None;
    }

    /// Starts afresh where a recording goes on, which is this many seconds after its last gap.
    pub fn skip(&mut self, seconds: f64) {
        self.origin = Some(self.origin.unwrap_or_else(|| self.origin_after_gap()) + seconds);
    }

    /// Takes a window that starts this long after the last gap. Returns its position, and the seconds that it adds.
    pub fn window(&mut self, start: f64) -> (f64, f64) {
        let origin = self.origin.unwrap_or_else(|| self.origin_after_gap());
        let end = origin + start + self.window_seconds;
        // A tail window overlaps the one before, and adds only the rest.
        let seconds = (end - self.last_window.0).clamp(0.0, self.stride_seconds);
        let heard = (self.now.heard + seconds).max(self.window_seconds);
        self.now = Moment { position: end.max(self.now.position), heard };
        (self.origin, self.last_window, self.windows) = (Some(origin), (end, Instant::now()), self.windows + 1);
        (origin + start, seconds)
    }

    /// How long the next window has been due.
    pub fn overdue(&self) -> Duration {
        self.last_window.1.elapsed().saturating_sub(Duration::from_secs_f64(self.stride_seconds))
    }

    /// Counts the wait for a window as a part of the signal, and returns the seconds that this adds.
    pub fn wait(&mut self) -> f64 {
        let (end, when) = self.last_window;
        let seconds = (end + when.elapsed().as_secs_f64() - self.now.position).max(0.0);
        self.now.position += seconds;
        seconds
    }

    /// The window that has just come began a window's length ago, which only the clock can place.
    fn origin_after_gap(&self) -> f64 {
        let (end, when) = self.last_window;
        let lost = when.elapsed().as_secs_f64() - self.window_seconds;
        // Opening a live source takes a moment, which is no gap.
        if self.now.position == 0.0 { 0.0 } else { rounded(end + lost.max(0.0)) }
    }
}
