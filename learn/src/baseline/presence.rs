//! Whether recordings hold a hum at all, and at which mains frequency.

use corehum_engine::format::Line;
use corehum_engine::screening::hum::Reading;

/// A line is there if it stands this far above the noise, which noise alone all but never does.
const PRESENT_DB: f32 = 12.0;
/// A core and its windings hum loudest at the even harmonics up to this one.
const LAST_CORE_HARMONIC: u32 = 12;

/// The share of a window's `power` that lies in the even harmonics.
pub fn even_share(lines: &[Line], readings: &[Reading], power: f64) -> f64 {
    tones(lines, readings, power).filter(|(harmonic, _)| harmonic.is_multiple_of(2)).map(|(_, share)| share).sum()
}

/// As [`even_share`], or `None` if the window's lines are not those of a hum.
///
/// A shaft that turns at a fraction of the mains frequency makes lines too. They are a small part of its sound, lie
/// high, or are as strong at the odd multiples.
pub fn hum_share(lines: &[Line], readings: &[Reading], power: f64) -> Option<f64> {
    let is_core = |(harmonic, _): &(u32, f64)| harmonic.is_multiple_of(2) && *harmonic <= LAST_CORE_HARMONIC;
    let core: Vec<_> = tones(lines, readings, power).filter(is_core).collect();
    let core_share: f64 = core.iter().map(|(_, share)| share).sum();
    let all: f64 = tones(lines, readings, power).map(|(_, share)| share).sum();
    let even = even_share(lines, readings, power);

    let has_its_base = core.iter().any(|(harmonic, _)| *harmonic == 2) || core.len() >= 3;
    let dominates = has_its_base && even > 0.5 && even > 0.67 * all;
    let is_plain_under_noise = core.len() >= 4 && core_share > 0.02 && core_share > 0.8 * all;
    (dominates || is_plain_under_noise).then_some(even)
}

/// Each harmonic that is there, with its share of the `power`.
fn tones(lines: &[Line], readings: &[Reading], power: f64) -> impl Iterator<Item = (u32, f64)> {
    let all = lines.iter().zip(readings);
    let present = all.filter(|(line, [level, noise])| line.envelope_of.is_none() && level - noise > PRESENT_DB);
    present.map(move |(line, [level, _])| (line.harmonic, 10_f64.powf(f64::from(*level) / 10.0) / power))
}
