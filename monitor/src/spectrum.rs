//! A sensor's spectrum beside the healthy one.

use corehum_engine::Diagnosis;
use corehum_engine::screening::{Indicators, Meter};
use serde::{Deserialize, Serialize};

/// A trained model stores no healthy spectrum, so this many of its first healthy windows stand in for one.
const HEALTHY_WINDOWS: usize = 60;
/// JSON has no infinity.
const RANGE_DB: f32 = 300.0;

/// The levels of one channel's harmonics or bands, in decibels. A list that is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spectrum {
    /// Its channel, if the plan has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// Whether it holds the multiples of the mains frequency, from the first on, rather than bands.
    pub harmonics: bool,
    /// The frequency of each harmonic, or the middle of each band.
    pub hz: Vec<f32>,
    /// How loud each is.
    pub level_db: Vec<f32>,
    /// How loud each is on the healthy machine, at the load that is most like this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub healthy_db: Vec<f32>,
    /// The noise beside each harmonic. One that does not stand out from it says nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub noise_db: Vec<f32>,
}

/// Takes the spectra of one plan's windows.
#[derive(Default)]
pub struct Spectrometer {
    first_healthy: Vec<Vec<Spectrum>>,
    healthy: Option<Spectrum>,
}

impl Spectrometer {
    /// One spectrum for each of a baseline's `channels`, or one for all of a trained model's.
    ///
    /// `meter` has just measured the `indicators`.
    pub fn measure(
        &mut self,
        diagnosis: &Diagnosis<'_>,
        channels: &[String],
        meter: &Meter,
        indicators: Indicators,
    ) -> Vec<Spectrum> {
        let named =
            |name: &String| Spectrum { channel: (channels.len() > 1).then(|| name.clone()), ..Spectrum::default() };
        let mut spectra: Vec<_> = channels.iter().map(named).collect();
        for (channel, level) in diagnosis.levels() {
            let spectrum = &mut spectra[channel];
            spectrum.harmonics = level.noise_db.is_some();
            spectrum.hz.push(tenths(level.hz));
            spectrum.level_db.push(level.level_db);
            spectrum.healthy_db.push(level.healthy_db);
            spectrum.noise_db.extend(level.noise_db);
        }
        if spectra.iter().all(|spectrum| spectrum.hz.is_empty()) {
            return vec![self.of_model(meter.harmonics(indicators).unzip(), diagnosis.is_healthy())];
        }
        spectra
    }

    fn of_model(&mut self, (hz, level_db): (Vec<f32>, Vec<f32>), is_healthy: bool) -> Spectrum {
        let spectrum = Spectrum { harmonics: true, hz, level_db, ..Spectrum::default() };
        if is_healthy && self.first_healthy.len() < HEALTHY_WINDOWS {
            self.first_healthy.push(vec![spectrum.clone()]);
            self.healthy = medians(&self.first_healthy).pop();
        }
        let healthy = self.healthy.as_ref().filter(|healthy| healthy.hz == spectrum.hz);
        Spectrum { healthy_db: healthy.map(|healthy| healthy.level_db.clone()).unwrap_or_default(), ..spectrum }
    }
}

/// The median of every level over those of `windows` that have the frequencies of the last.
pub fn medians(windows: &[Vec<Spectrum>]) -> Vec<Spectrum> {
    let of_channel = |(channel, last): (usize, &Spectrum)| {
        let alike: Vec<_> = windows.iter().filter_map(|all| all.get(channel)).filter(|one| one.hz == last.hz).collect();
        let of = |levels: fn(&Spectrum) -> &Vec<f32>| {
            let point = |index| median(alike.iter().filter_map(|one| levels(one).get(index).copied()).collect());
            let finite = |level: f32| tenths(if level.is_nan() { -RANGE_DB } else { level.clamp(-RANGE_DB, RANGE_DB) });
            (0..last.hz.len()).filter_map(point).map(finite).collect()
        };
        Spectrum {
            level_db: of(|one| &one.level_db),
            healthy_db: of(|one| &one.healthy_db),
            noise_db: of(|one| &one.noise_db),
            ..last.clone()
        }
    };
    windows.last().into_iter().flatten().enumerate().map(of_channel).collect()
}

pub fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_unstable_by(f32::total_cmp);
    values.get(values.len() / 2).copied()
}

fn tenths(value: f32) -> f32 {
    (10.0 * value).round() / 10.0
}
