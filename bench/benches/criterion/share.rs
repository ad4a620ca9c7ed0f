//! Criterion's wall time, with throughput shown as a share of the peak.

use std::time::{Duration, Instant};

use criterion::Throughput;
use criterion::measurement::{Measurement, ValueFormatter, WallTime};

/// Holds the peak in multiply-adds a second. A benchmark's [`Throughput::Elements`] are its multiply-adds.
pub struct ShareOfPeak(pub f64);

impl Measurement for ShareOfPeak {
    type Intermediate = Instant;
    type Value = Duration;

    fn start(&self) -> Instant {
        Instant::now()
    }

    fn end(&self, start: Instant) -> Duration {
        start.elapsed()
    }

    fn add(&self, first: &Duration, second: &Duration) -> Duration {
        *first + *second
    }

    fn zero(&self) -> Duration {
        Duration::ZERO
    }

    fn to_f64(&self, time: &Duration) -> f64 {
        WallTime.to_f64(time)
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        self
    }
}

impl ValueFormatter for ShareOfPeak {
    fn scale_values(&self, typical: f64, nanoseconds: &mut [f64]) -> &'static str {
        WallTime.formatter().scale_values(typical, nanoseconds)
    }

    fn scale_throughputs(&self, typical: f64, throughput: &Throughput, nanoseconds: &mut [f64]) -> &'static str {
        let Throughput::Elements(multiply_adds) = *throughput else {
            return WallTime.formatter().scale_throughputs(typical, throughput, nanoseconds);
        };
        for value in nanoseconds {
            *value = 100.0 * multiply_adds as f64 / (*value * 1e-9) / self.0;
        }
        "% of peak"
    }

    fn scale_for_machines(&self, nanoseconds: &mut [f64]) -> &'static str {
        WallTime.formatter().scale_for_machines(nanoseconds)
    }
}
