//! From samples to diagnosed windows, with one plan.

use corehum_engine::screening::{Indicators, Meter, Quantisation};
use corehum_engine::stream::{Excerpt, Stream, Windowing};
use corehum_engine::{Diagnosis, Error, Session};

use super::Setup;
use crate::settings::Positive;

pub struct Analysis {
    pub windowing: Windowing,
    session: Session,
    meter: Meter,
    /// The source's rate and quantisation, and the stream for them. `None` until the input has opened.
    source: Option<(f64, Option<Quantisation>, Stream)>,
}

/// A diagnosed window.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    /// Seconds from the last gap to its start.
    pub start: f64,
    pub samples: &'a [f32],
    pub diagnosis: Diagnosis<'a>,
    pub indicators: Option<Indicators>,
}

impl Analysis {
    pub fn new(Setup { plan, settings }: &Setup) -> Result<Self, Error> {
        let windowing = Windowing::of(plan)?.with_stride(settings.stride_seconds.map(Positive::get))?;
        Ok(Self { windowing, session: Session::new(plan), meter: Meter::new(plan, settings.mains)?, source: None })
    }

    pub fn open(&mut self, rate: f64, quantisation: Option<Quantisation>) -> Result<(), Error> {
        let mut stream = Stream::from_windowing(&self.windowing, rate)?;
        quantisation.into_iter().for_each(|quantisation| stream.set_quantisation(quantisation));
        self.source = Some((rate, quantisation, stream));
        Ok(())
    }

    /// Goes on with the source that `earlier` has been reading.
    pub fn take_over(&mut self, earlier: &Self) -> Result<(), Error> {
        earlier.source.as_ref().map_or(Ok(()), |&(rate, quantisation, _)| self.open(rate, quantisation))
    }

    pub fn stream(&mut self) -> Option<&mut Stream> {
        self.source.as_mut().map(|(_, _, stream)| stream)
    }

    pub fn diagnose<'a>(&'a mut self, excerpt: &'a Excerpt) -> Result<Seen<'a>, Error> {
        let (start, samples) = (excerpt.start(), excerpt.samples());
        Ok(Seen {
            start,
            samples,
            indicators: self.meter.measure(samples)?,
            diagnosis: excerpt.diagnose(&mut self.session)?,
        })
    }
}
