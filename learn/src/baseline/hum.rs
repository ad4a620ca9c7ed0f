//! Learning the levels of a hum's lines at each load.
//!
//! A state is what a few seconds have in common, so a passing voice leaves no trace in it. A stretch that differs from
//! every state becomes a new one, and never widens the others. A line that noise hid stays as the nearest state has it.

use corehum_engine::format::{Constants, Hum, Line};
use corehum_engine::screening::Symptom;
use corehum_engine::screening::hum::{Comparison, HumGauge, Reading, STATES, UNHEARD_DB, clarity};

use crate::error::{Error, ensure};
use crate::statistics::{median, quantile, stretches, thinned};

/// Windows whose median is one stretch.
const STRETCH: usize = 5;
/// The length of a symptom that scores 1, in deviations. One line needs all of it, and five need 2.9 each.
const EDGE: f32 = 6.5;
/// A stretch joins a state that it is within this share of the edge of. The later shares are for a crowded baseline.
const JOINS: [f32; 4] = [0.5, 0.65, 0.8, 0.95];
/// The most states that one round of learning adds, which leaves room to extend a baseline.
const MOST_NEW_STATES: usize = 96;
/// The least and the most that a tone is taken to stray, whatever was recorded.
const SPREAD_DB: [f32; 2] = [0.5, 2.0];
/// Lines in an envelope are beats between tones, and stray at least this much in decibels of the sound.
const PULSE_SPREAD_DB: f32 = 1.5;
/// Tones and pulses further than this below the hum are other equipment as often as not.
const DEPTH_DB: [f32; 2] = [45.0, 40.0];
/// A stretch hears a line that stands this far above the noise.
const HEARD_DB: f32 = 8.0;
/// Beyond this far above the noise, the noise no longer matters to a level.
const CLEAN_DB: f32 = 25.0;
/// Stretches this many apart have strayed independently.
const APART: usize = 6;
/// The clarity, in edges, below which a rise of 3 dB in the whole hum would go unseen.
const CLEAR: f32 = 2.4;

/// One reading for each line.
pub type Readings = Vec<Reading>;
/// The lowest and highest healthy level of each line.
type Ranges = Vec<[f32; 2]>;

/// A hum with no states yet, scaled to `windows`, which hold it. `lines` need only say what they are.
pub fn outline(mains_hz: f32, mut lines: Vec<Line>, windows: &[&Readings], tolerance: f32) -> Hum {
    let total_db = |readings: &&Readings| {
        let tones = lines.iter().zip(*readings).filter(|(line, _)| line.symptom() == Symptom::EvenHarmonics);
        10.0 * tones.map(|(_, [level, _])| 10_f64.powf(f64::from(*level) / 10.0)).sum::<f64>().log10() as f32
    };
    let hum_db = median(windows.iter().map(total_db)).unwrap_or(0.0);
    for (index, line) in lines.iter_mut().enumerate() {
        line.floor_db = line.slope() * (hum_db - DEPTH_DB[usize::from(line.envelope_of.is_some())]);
        line.usual_noise_db = median(windows.iter().map(|readings| readings[index][1])).unwrap_or(0.0);
    }
    // A site that is always noisy must not be masked for ever.
    let usual = quantile(windows.iter().map(|readings| clarity(&lines, readings.iter().copied())), 0.75).unwrap_or(0.0);
    let least_clarity = (usual / 2.0).clamp(EDGE, CLEAR * EDGE);
    Hum { mains_hz, lines, states: Default::default(), edge: EDGE * tolerance, least_clarity }
}

/// Whether a window has enough of a hum to learn from.
pub fn is_clear(hum: &Hum, readings: &Readings) -> bool {
    clarity(&hum.lines, readings.iter().copied()) >= hum.least_clarity
}

/// Gives an [`outline`] its spreads and states, from `recordings` of clear windows.
pub fn learn(mut hum: Hum, recordings: &[Vec<&Readings>], constants: &mut Constants) -> Result<Hum, Error> {
    let stretches = stretches_of(recordings);
    let spreads = spreads(&hum.lines, &stretches);
    hum.lines.iter_mut().zip(spreads).for_each(|(line, spread_db)| line.spread_db = spread_db);
    with_states(hum, Vec::new(), stretches, constants)
}

/// `hum` with states for `recordings` too. Its spreads and its own states stay as they are.
pub fn extend(hum: &Hum, recordings: &[Vec<&Readings>], constants: &mut Constants) -> Result<Hum, Error> {
    let known = HumGauge::new(hum, constants)?.states().map(<[_]>::to_vec).collect();
    with_states(hum.clone(), known, stretches_of(recordings), constants)
}

struct Stretch<'a> {
    windows: &'a [&'a Readings],
    medians: Readings,
}

fn stretches_of<'a>(recordings: &'a [Vec<&'a Readings>]) -> Vec<Stretch<'a>> {
    let stretch = |windows: &'a [&'a Readings]| {
        let part = |line: usize, part: usize| median(windows.iter().map(|window| window[line][part])).unwrap_or(0.0);
        Stretch { windows, medians: (0..windows[0].len()).map(|line| [part(line, 0), part(line, 1)]).collect() }
    };
    recordings.iter().flat_map(|windows| stretches(windows, STRETCH)).map(stretch).collect()
}

/// How far each line typically lies from its level in the most similar stretch of another time.
fn spreads(lines: &[Line], stretches: &[Stretch<'_>]) -> Vec<f32> {
    let changes = |now: &Readings, then: &Readings| -> Vec<(usize, f32)> {
        let is_clean = |[level, noise]: Reading| level - noise > CLEAN_DB;
        let clean = (0..lines.len()).filter(|&index| is_clean(now[index]) && is_clean(then[index]));
        clean
            .filter(|&index| lines[index].envelope_of.is_none())
            .map(|index| (index, now[index][0] - then[index][0]))
            .collect()
    };
    let (indices, mut strayed) = (Vec::from_iter(0..stretches.len()), vec![Vec::new(); lines.len()]);
    for &index in thinned(&indices, 256) {
        let Stretch { windows, medians } = &stretches[index];
        let others = thinned(&indices, 1_024).filter(|other| other.abs_diff(index) >= APART);
        let distances = others.map(|&other| &stretches[other].medians).filter_map(|other| {
            let changes = changes(medians, other);
            let squares: f32 = changes.iter().map(|(_, change)| change * change).sum();
            (!changes.is_empty()).then(|| (squares / changes.len() as f32, other))
        });
        let nearest = distances.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(medians, |(_, other)| other);
        for changes in windows.iter().map(|window| changes(window, nearest)) {
            let common = median(changes.iter().map(|(_, change)| *change)).unwrap_or(0.0);
            changes.into_iter().for_each(|(line, change)| strayed[line].push((change - common).abs()));
        }
    }
    // Half of a normal variable's values lie within 0.675 deviations. Both stretches strayed, but a state is a mean.
    let own: Vec<_> = strayed.into_iter().map(|changes| Some(median(changes)? / 0.675 * 0.85)).collect();
    let typical = median(own.iter().flatten().copied()).unwrap_or(0.0);
    let spread = |(line, own): (&Line, &Option<f32>)| {
        let tone = ((own.unwrap_or(typical) + typical) / 2.0).clamp(SPREAD_DB[0], SPREAD_DB[1]);
        if line.envelope_of.is_some() { line.slope() * tone.max(PULSE_SPREAD_DB) } else { tone }
    };
    lines.iter().zip(&own).map(spread).collect()
}

fn with_states(
    hum: Hum,
    known: Vec<Ranges>,
    stretches: Vec<Stretch<'_>>,
    constants: &mut Constants,
) -> Result<Hum, Error> {
    // The quietest come first, so that the noisy ones find a state to lean on.
    let mut stretches: Vec<_> = stretches.into_iter().map(|stretch| stretch.medians).collect();
    let noise = |readings: &Readings| readings.iter().map(|[_, noise]| noise).sum::<f32>();
    stretches.sort_by(|a, b| noise(a).total_cmp(&noise(b)));

    let most = (known.len() + MOST_NEW_STATES).min(STATES.most as usize);
    let states =
        JOINS.into_iter().find_map(|share| gather(&hum.lines, &known, &stretches, share * hum.edge.min(EDGE), most));
    let Some(states) = states else {
        return Err(Error::new(format_args!(
            "the hum takes more than {most} different forms; learn from one machine and one place of the sensor"
        )));
    };
    ensure!(!states.is_empty(), "no window holds a clear hum");
    let values: Vec<_> = states.into_iter().flatten().flatten().collect();
    Ok(Hum { states: constants.push(&values), ..hum })
}

/// States that each stretch is within `reach` of, or `None` if that takes more than `most`.
fn gather(lines: &[Line], known: &[Ranges], stretches: &[Readings], reach: f32, most: usize) -> Option<Vec<Ranges>> {
    let (mut states, mut growing) = (known.to_vec(), Vec::<Mean>::new());
    for stretch in stretches {
        let distance = |state: &Ranges| Comparison::new(lines, stretch, state).distance();
        let nearest = states.iter().map(distance).enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((index, _)) = nearest.filter(|(_, distance)| *distance < reach) {
            if let Some(mean) = index.checked_sub(known.len()).map(|index| &mut growing[index]) {
                mean.add(stretch);
                states[index] = mean.ranges(lines);
            }
            continue;
        }
        let mean = Mean::new(stretch, nearest.map(|(index, _)| states[index].clone()));
        let ranges = mean.ranges(lines);
        // What differs may be too faint to learn, and the state would then only repeat its neighbour.
        if nearest.is_none_or(|(_, before)| distance(&ranges) < 0.8 * before) {
            states.push(ranges);
            growing.push(mean);
        }
        if states.len() > most {
            return None;
        }
    }
    Some(states)
}

/// The mean of a state's stretches, in which the quiet ones count most.
struct Mean {
    /// For each line, the sums of the weights, the levels and the noises.
    sums: Vec<[f64; 3]>,
    /// The state that was nearest when this one began.
    neighbour: Option<Ranges>,
}

impl Mean {
    fn new(stretch: &Readings, neighbour: Option<Ranges>) -> Self {
        let mut mean = Self { sums: vec![[0.0; 3]; stretch.len()], neighbour };
        mean.add(stretch);
        mean
    }

    fn add(&mut self, stretch: &Readings) {
        for ([weights, levels, noises], &[level, noise]) in self.sums.iter_mut().zip(stretch) {
            let weight = 10_f64.powf(-f64::from(noise.max(level - CLEAN_DB)) / 10.0);
            *weights += weight;
            *levels += weight * f64::from(level);
            *noises += weight * f64::from(noise);
        }
    }

    fn ranges(&self, lines: &[Line]) -> Ranges {
        let range = |(index, (line, [weights, levels, noises])): (usize, (&Line, &[f64; 3]))| {
            let [level, noise] = [levels, noises].map(|sum| (sum / weights) as f32);
            match &self.neighbour {
                // Fewer pulses are no fault.
                _ if level - noise > HEARD_DB => {
                    [if line.symptom() == Symptom::Discharge { UNHEARD_DB } else { level }, level]
                }
                Some(neighbour) if neighbour[index][1] < noise + HEARD_DB => neighbour[index],
                _ => [UNHEARD_DB, level],
            }
        };
        lines.iter().zip(&self.sums).enumerate().map(range).collect()
    }
}
