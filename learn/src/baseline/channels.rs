//! Measuring every channel of the recordings, and choosing those that a baseline can listen to.

use std::collections::BTreeMap;

use corehum_engine::screening::Meter;
use corehum_engine::{Plan, Session, Status};
use corehum_recording::{Channel, Excerpt, Windowing};

use super::clock::Pace;
use super::window::Window;
use crate::corpus::{Corpus, Measured, Observer, Reading, Signal, count_of_windows, warn};
use crate::error::Error;

/// A fault on one channel leaves a whole window without a label. So a channel that nobody asked for is learnt only if
/// it works in this share of the windows in which the best one does.
const RELIABLE_SHARE: f64 = 0.9;

/// One channel of one window.
pub struct Candidates {
    /// What each of the plans measured.
    pub windows: Vec<Window>,
    /// The mean square about the mean.
    pub power: f64,
    /// `None` unless a hum dominates it.
    pub pace: Option<Pace>,
}

/// Why a channel of a window says nothing of the machine.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Useless {
    /// The name of a status.
    Fault(&'static str),
    /// It repeats an earlier channel, as the two of many a stereo file do.
    Copy,
}

/// One channel over all recordings.
pub struct Track {
    pub channel: Channel,
    /// The windows from a working sensor, for each recording.
    pub recordings: Vec<Vec<Candidates>>,
    /// How many others there were, by recording and reason.
    useless: BTreeMap<(usize, Useless), usize>,
}

/// The channels that are learnt.
pub struct Tracks {
    pub tracks: Vec<Track>,
    /// What the plan stores, to read the same ones again.
    pub choice: Option<String>,
}

impl Tracks {
    /// Measures the channels that the user named, or else all that work, with each of `plans` of one channel.
    pub fn measure(corpus: &Corpus<'_>, plans: &[Plan], observer: Observer<'_>) -> Result<Self, Error> {
        let (named, mut all) = (corpus.channel(), corpus.clone());
        all.options.channel.get_or_insert(Channel::All);
        let readings = all.read(plans, None, measure, observer)?;
        let read = Vec::from_iter(readings.iter().map(|reading| reading.channels.clone()));
        let mut tracks = gather(readings);
        let first = tracks.first().map(|track| track.channel.clone());

        let most = tracks.iter().map(Track::window_count).max().unwrap_or(0);
        let is_unreliable = |track: &mut Track| (track.window_count() as f64) < RELIABLE_SHARE * most as f64;
        let left_out: Vec<_> = tracks.extract_if(.., |track| named.is_none() && is_unreliable(track)).collect();
        for track in left_out.iter().filter(|track| !track.is_only_a_copy()) {
            let (channel, works) = (&track.channel, track.window_count());
            let extent = count_of_windows(most);
            warn(observer, format!("channel {channel} is left out, since it has a signal in {works} of {extent}"))?;
        }
        for track in &tracks {
            for (&(recording, reason), &count) in &track.useless {
                let (name, count) = (corpus.name(recording), count_of_windows(count));
                let reason = if let Useless::Fault(status) = reason { status } else { "a copy" };
                let place = of_channel(&track.channel.text(), tracks.len());
                warn(observer, format!("{}: left out {count}{place} as {reason}", name.display()))?;
            }
        }
        let channels: Vec<_> = tracks.iter().map(|track| track.channel.clone()).collect();
        let has_twin = !left_out.is_empty() && left_out.iter().all(Track::is_only_a_copy);
        let is_the_default = channels == Vec::from_iter(first)
            && (named.is_some() || has_twin || !has_neighbours(&channels, &all, &read)?);
        Ok(Self { choice: named.or_else(|| (!is_the_default).then(|| Channel::List(channels).text())), tracks })
    }
}

impl Candidates {
    /// `None` if the `samples` are too large to measure. `rates` are the plan's and the recording's.
    fn of(samples: &[f32], rates: [f64; 2], sessions: &mut [Session]) -> Result<Option<Self>, corehum_engine::Error> {
        let mut windows = Vec::new();
        for session in &mut *sessions {
            let diagnosis = session.diagnose(samples)?;
            if diagnosis.status() == Status::NonFinite {
                return Ok(None);
            }
            windows.push(Window::of(&diagnosis));
        }
        let (power, indicators) = (power(samples), Meter::new(sessions[0].plan(), None)?.measure(samples)?);
        let pace = indicators.and_then(|found| Pace::of(samples, rates, found.peak_hz.into(), power));
        Ok(Some(Self { windows, power, pace }))
    }
}

impl Track {
    pub fn window_count(&self) -> usize {
        self.recordings.iter().map(Vec::len).sum()
    }

    fn is_only_a_copy(&self) -> bool {
        self.window_count() == 0 && self.useless.keys().any(|(_, reason)| *reason == Useless::Copy)
    }
}

/// Whether a reader might pass over the one `learnt` channel for another once it is dead, as it does in sound files.
///
/// `read` are the channels that each recording gave, which do not include the dead ones.
fn has_neighbours(learnt: &[Channel], corpus: &Corpus<'_>, read: &[Vec<Channel>]) -> Result<bool, Error> {
    if !matches!(learnt, [only @ Channel::Number(_)] if read.iter().all(|channels| channels.contains(only))) {
        return Ok(false);
    }
    for (index, signal) in corpus.signals.iter().enumerate().filter(|(_, signal)| matches!(signal, Signal::File(_))) {
        let is_alone = || corpus.with_recording(index, |recording| Ok(recording.info().is_only_channel));
        if read[index].len() > 1 || !signal.is_stream() && !is_alone()? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The words that name a channel in a message, if it is one of several.
pub fn of_channel(name: &str, count: usize) -> String {
    if count > 1 { format!(" of channel {name}") } else { String::new() }
}

/// Each channel of one window.
type Measurement = Vec<Result<Candidates, Useless>>;

fn measure(excerpt: &Excerpt, sessions: &mut [Session]) -> Measured<Measurement> {
    let (windowing, source) = (Windowing::of(sessions[0].plan())?, excerpt.source());
    let channels: Vec<_> = excerpt.samples().chunks(windowing.window).collect();
    let source_rate = (source.samples.len() / channels.len()) as f64 / windowing.window_seconds();
    let checks = source.check_each(channels.len(), windowing.isa, source_rate as f32);
    let mut measurement = Vec::new();
    for (index, (check, &samples)) in checks.zip(&channels).enumerate() {
        measurement.push(match check.status {
            Status::Ok if channels[..index].contains(&samples) => Err(Useless::Copy),
            Status::Ok => Candidates::of(samples, [windowing.rate, source_rate], sessions)?
                .ok_or(Useless::Fault(Status::NonFinite.name())),
            fault => Err(Useless::Fault(fault.name())),
        });
    }
    Ok(Ok(measurement))
}

fn power(samples: &[f32]) -> f64 {
    let samples = samples.iter().map(|&sample| f64::from(sample));
    let mean = samples.clone().sum::<f64>() / samples.len() as f64;
    samples.clone().map(|sample| (sample - mean).powi(2)).sum::<f64>() / samples.len() as f64
}

/// Sorts the windows by channel. The first recording that has the most channels names them.
///
/// Another recording's are matched by name if it has no other names, and otherwise by their order.
fn gather(readings: Vec<Reading<Measurement>>) -> Vec<Track> {
    let widest = readings.iter().rev().map(|reading| &reading.channels).max_by_key(|channels| channels.len());
    let names = widest.cloned().unwrap_or_default();
    let track = |channel: &Channel| Track {
        channel: channel.clone(),
        recordings: readings.iter().map(|_| Vec::new()).collect(),
        useless: BTreeMap::new(),
    };
    let mut tracks: Vec<_> = names.iter().map(track).collect();
    for (recording, Reading { channels, windows, .. }) in readings.into_iter().enumerate() {
        let by_name: Option<Vec<_>> = channels.iter().map(|own| names.iter().position(|name| name == own)).collect();
        let places = by_name.unwrap_or_else(|| (0..channels.len()).collect());
        for (&place, measured) in windows.into_iter().flat_map(|window| places.iter().zip(window)) {
            match measured {
                Ok(candidates) => tracks[place].recordings[recording].push(candidates),
                Err(reason) => *tracks[place].useless.entry((recording, reason)).or_default() += 1,
            }
        }
    }
    tracks
}
