//! From frames to diagnosed windows, with one plan.

use corehum_engine::screening::{Indicators, Mains, Meter};
use corehum_engine::stream::{Excerpt, Stream, Windowing};
use corehum_engine::{Diagnosis, Error, Plan, Session};

use super::setup::SensorSetup;
use crate::input::Format;
use crate::settings::Positive;
use crate::spectrum::{Spectrometer, Spectrum};

pub struct Analysis {
    pub windowing: Windowing,
    /// `None` until the input has opened.
    pub stream: Option<Stream>,
    /// The names of the plan's channels.
    channels: Vec<String>,
    session: Session,
    meter: Meter,
    spectrometer: Spectrometer,
}

/// A diagnosed window.
pub struct Seen<'a> {
    /// Seconds from the last gap to its start.
    pub start: f64,
    pub samples: &'a [f32],
    pub channels: &'a [String],
    pub diagnosis: Diagnosis<'a>,
    pub indicators: Option<Indicators>,
    /// None if the sensor is at fault.
    pub spectra: Vec<Spectrum>,
}

impl Analysis {
    pub fn new(SensorSetup { plan, stride_seconds, .. }: &SensorSetup, mains: Option<Mains>) -> Result<Self, Error> {
        plan.check_calibrated()?;
        Ok(Self {
            windowing: Windowing::of(plan)?.with_stride(stride_seconds.map(Positive::get))?,
            stream: None,
            channels: (0..plan.channels()).map(|index| plan.channel_name(index)).collect(),
            session: Session::new(plan),
            meter: Meter::new(plan, mains)?,
            spectrometer: Spectrometer::default(),
        })
    }

    pub fn open(&mut self, Format { rate, quantisation, .. }: Format) -> Result<(), Error> {
        let mut stream = Stream::from_windowing(&self.windowing, rate)?;
        quantisation.into_iter().for_each(|quantisation| stream.set_quantisation(quantisation));
        self.stream = Some(stream);
        Ok(())
    }

    /// Goes on without a break with a plan that has the same windows.
    pub fn set_plan(&mut self, plan: &Plan) {
        self.session = Session::new(plan);
    }

    pub fn diagnose<'a>(&'a mut self, excerpt: &'a Excerpt) -> Result<Seen<'a>, Error> {
        let (start, samples, channels) = (excerpt.start(), excerpt.samples(), &self.channels[..]);
        let (indicators, diagnosis) = (self.meter.measure(samples)?, excerpt.diagnose(&mut self.session)?);
        let spectra = indicators
            .filter(|_| !diagnosis.status().is_sensor_fault())
            .map(|indicators| self.spectrometer.measure(&diagnosis, channels, &self.meter, indicators));
        Ok(Seen { start, samples, channels, diagnosis, indicators, spectra: spectra.unwrap_or_default() })
    }
}
