//! Learning where the levels of a machine's frequency bands lie.
//!
//! Each stretch of time becomes a centre, and all centres reach equally far. The reach is a median over the stretches
//! and has a ceiling, so a recording makes the sound near its own normal, and cannot widen the rest.

use std::ops::Range;

use corehum_engine::Isa;
use corehum_engine::format::{Constants, Region};
use corehum_engine::screening::{CENTRES, Gauge};

use crate::error::{Error, ensure};
use crate::statistics::{median, stretches, thinned};

/// A centre stands for at least this many windows of a recording.
const STRETCH: usize = 10;
/// The edge lies this many spreads out in every value at once.
const REACH: f32 = 1.4;
/// No value is taken to stray further than this, whatever was recorded.
const MOST_SPREAD_DB: f32 = 5.0;
/// A stretch whose levels scatter more than this is speech, a gust or a start-up, and says nothing of the spread.
const UNSTEADY_DB: f32 = 3.0;
/// With fewer stretches than this, they are likely to be different loads, and none can stand in for another.
const ENOUGH_STRETCHES: usize = 5;
/// The most centres that one round of learning adds, which leaves room to extend a baseline.
const MOST_NEW_CENTRES: usize = 256;
/// A stretch this close to a centre, as a share of the way to the edge, needs none of its own.
const CLOSE: f32 = 0.2;

/// One window's embedding: the level of each band, then any measures of fluctuation.
pub type Embedding = Vec<f32>;

/// How a region is shaped.
pub struct Recipe {
    /// How many of an embedding's values are levels.
    pub bands: usize,
    /// No value is taken to be steadier than this.
    pub least_spread_db: f32,
    /// How many times further out than usual the edge lies.
    pub tolerance: f32,
}

/// The region around `recordings`, which hold at least one window, and each band's spread in decibels.
pub fn learn(
    recordings: &[Vec<&Embedding>],
    recipe: &Recipe,
    constants: &mut Constants,
) -> Result<(Region, Vec<f32>), Error> {
    let all: Vec<_> = recordings.iter().flat_map(|windows| stretches(windows, STRETCH)).map(Stretch::new).collect();
    let steady: Vec<_> = all.iter().filter(|stretch| stretch.scatter_db(recipe.bands) < UNSTEADY_DB).collect();
    let typical = if steady.is_empty() { all.iter().collect() } else { steady };
    let width = all[0].centre.len();
    // Which centre is nearest depends on the spreads, so the second round starts from those of the first.
    let spreads = (0..2).fold(vec![1.0; width], |spreads, _| spreads_of(&typical, &spreads, recipe));

    // The levels together weigh as much as the few fluctuations together.
    let kinds = if width > recipe.bands { 2.0 } else { 1.0 };
    let mut whitening = vec![0.0; width * width];
    for (index, spread) in spreads.iter().enumerate() {
        let peers = if index < recipe.bands { recipe.bands } else { width - recipe.bands };
        whitening[index * (width + 1)] = (spread * REACH * recipe.tolerance * (kinds * peers as f32).sqrt()).recip();
    }
    let first = Region { centres: constants.push(&typical[0].centre), whitening: constants.push(&whitening) };
    let centres: Vec<_> = all.iter().map(|stretch| &stretch.centre).collect();
    Ok((with_centres(&first, &centres, constants)?, spreads[..recipe.bands].to_vec()))
}

/// `region` with centres for `recordings` too. It reaches as far as it did, so it catches all that lies near neither.
pub fn extend(region: &Region, recordings: &[Vec<&Embedding>], constants: &mut Constants) -> Result<Region, Error> {
    let all: Vec<_> = recordings.iter().flat_map(|windows| stretches(windows, STRETCH)).map(Stretch::new).collect();
    let Some(width) = all.first().map(|stretch| stretch.centre.len()) else { return Ok(region.clone()) };
    let region = with_centres(region, &all.iter().map(|stretch| &stretch.centre).collect::<Vec<_>>(), constants)?;
    // The sound behind a false alarm may be too unsteady for its mean to stand for it.
    let (gauge, mut scratch) = (Gauge::new(&region, constants, width, Isa::best())?, vec![0.0; width]);
    let mut alarming = Vec::new();
    for Stretch { windows, .. } in &all {
        let outside: Vec<_> =
            windows.iter().filter(|window| gauge.nearest(window, &mut scratch).distance > 1.0).collect();
        if 4 * outside.len() > windows.len() {
            alarming.extend(outside);
        }
    }
    with_centres(&region, &alarming, constants)
}

/// Adds the `candidates` that lie furthest from all centres so far, until the rest are close or the room is used up.
fn with_centres(region: &Region, candidates: &[&Embedding], constants: &mut Constants) -> Result<Region, Error> {
    let Some(width) = candidates.first().map(|candidate| candidate.len()) else { return Ok(region.clone()) };
    let (gauge, mut scratch) = (Gauge::new(region, constants, width, Isa::best())?, vec![0.0; width]);
    let place = |&candidate: &&Embedding| {
        // `nearest` leaves the candidate in the scratch, in units in which distances are plain.
        (gauge.nearest(candidate, &mut scratch).distance, scratch.clone())
    };
    let (mut distances, whitened): (Vec<_>, Vec<_>) = candidates.iter().map(place).unzip();
    let mut centres = constants.floats(region.centres)?.into_owned();
    let (before, room) = (centres.len(), CENTRES.most as usize - centres.len() / width);
    for _ in 0..room.min(MOST_NEW_CENTRES) {
        let furthest = (0..candidates.len()).max_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        let Some(chosen) = furthest.filter(|&index| distances[index] > CLOSE) else { break };
        centres.extend(candidates[chosen]);
        for (distance, other) in distances.iter_mut().zip(&whitened) {
            *distance =
                distance.min(other.iter().zip(&whitened[chosen]).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt());
        }
    }
    let fits = room >= MOST_NEW_CENTRES || distances.iter().all(|&distance| distance <= 1.0);
    ensure!(fits, "the baseline has no room for more; learn a new one from all of the recordings");
    Ok(if centres.len() == before { region.clone() } else { Region { centres: constants.push(&centres), ..*region } })
}

struct Stretch<'a> {
    windows: &'a [&'a Embedding],
    centre: Embedding,
}

impl<'a> Stretch<'a> {
    fn new(windows: &'a [&'a Embedding]) -> Self {
        let mean = |index| windows.iter().map(|window| window[index]).sum::<f32>() / windows.len() as f32;
        Self { windows, centre: (0..windows[0].len()).map(mean).collect() }
    }

    /// The mean square of each value's distance from the centre that `nearest` picks for its window.
    fn variances<'b>(&self, nearest: impl Fn(&Embedding) -> &'b Embedding) -> Vec<f32> {
        let mut sums = vec![0.0; self.centre.len()];
        for window in self.windows {
            for ((sum, value), centre) in sums.iter_mut().zip(*window).zip(nearest(window)) {
                *sum += (value - centre).powi(2) / self.windows.len() as f32;
            }
        }
        sums
    }

    fn scatter_db(&self, bands: usize) -> f32 {
        mean(&self.variances(|_| &self.centre)[..bands]).sqrt()
    }
}

/// How far each value of a window typically lies from the nearest centre that the window had no part in.
fn spreads_of(stretches: &[&Stretch<'_>], so_far: &[f32], recipe: &Recipe) -> Vec<f32> {
    let held_out = |stretch: &&Stretch<'_>| {
        stretch.variances(|window| {
            let others = thinned(stretches, 1_024).filter(|other| !std::ptr::eq(**other, *stretch));
            let distance = |centre: &Embedding| {
                window.iter().zip(centre).zip(so_far).map(|((a, b), spread)| ((a - b) / spread).powi(2)).sum::<f32>()
            };
            let distances = others.map(|other| (distance(&other.centre), &other.centre));
            let nearest = distances.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| stretches.len() >= ENOUGH_STRETCHES);
            nearest.map_or(&stretch.centre, |(_, centre)| centre)
        })
    };
    let variances: Vec<_> = thinned(stretches, 256).map(held_out).collect();
    let typical =
        |values: Range<usize>| median(variances.iter().map(|each| mean(&each[values.clone()]))).unwrap_or(0.0);
    let spread = |index: usize| {
        // Half comes from its peers, since a few stretches say little about any one value.
        let peers = if index < recipe.bands { 0..recipe.bands } else { recipe.bands..so_far.len() };
        let variance = (typical(index..index + 1) + typical(peers)) / 2.0 + recipe.least_spread_db.powi(2);
        variance.sqrt().min(MOST_SPREAD_DB)
    };
    (0..so_far.len()).map(spread).collect()
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}
