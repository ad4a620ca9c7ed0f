//! Fitting a region to embeddings, with its edge set on windows that the fit did not see.

use corehum_engine::format::Constants;
use corehum_engine::screening::{EMBEDDING_WIDTH, Region};

use super::Known;
use super::whitening::Whitening;
use crate::Error;
use crate::error::ensure;

/// The windows are held out in this many parts, one after another.
const FOLDS: usize = 5;
/// The share of held-out windows that lie within the edge, before the margin.
const COVERAGE: f64 = 0.99;
/// The most windows that a covariance is taken from, and that a fold is measured on. More change neither.
const MOST_WINDOWS: usize = 8_192;

/// One window.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub values: &'a [f32],
    /// The centre that it belongs to.
    pub group: usize,
    pub fold: usize,
}

/// How a region is shaped.
pub struct Recipe {
    /// Whether the covariance is that of all points together, rather than that around each centre.
    pub between_centres: bool,
    /// How far the covariance is pulled towards a sphere, from 0 to 1.
    pub shrinkage: f64,
    /// Added to every variance.
    pub least_variance: f64,
    /// The edge lies this many times further out than [`COVERAGE`] asks.
    pub margin: f64,
    /// The edge lies at least this many deviations out in every value at once.
    pub least_reach: f64,
}

/// A region, before it is stored.
#[derive(Clone, Debug)]
pub struct Fit {
    pub width: usize,
    pub centres: Vec<f32>,
    pub whitening: Vec<f32>,
}

impl Fit {
    /// Moves the edge `tolerance` times as far from the centres.
    pub fn widen(&mut self, tolerance: f32) -> Result<(), Error> {
        Ok(corehum_compiler::calibration::widen(&mut self.whitening, tolerance)?)
    }

    pub fn store(&self, constants: &mut Constants) -> Region {
        Region { centres: constants.push(&self.centres), whitening: constants.push(&self.whitening) }
    }
}

/// Refuses embeddings that are ragged, not finite or too few to hold any out. Returns the number of windows.
pub fn count_windows(width: usize, known: &[Known]) -> Result<usize, Error> {
    EMBEDDING_WIDTH.check(width)?;
    let whole = width > 0 && known.iter().all(|known| known.embeddings.len().is_multiple_of(width));
    ensure!(whole, "expected {width} values in each window's embedding");
    let values = || known.iter().flat_map(|known| &known.embeddings);
    ensure!(values().all(|value| value.is_finite()), "an embedding holds NaN or infinity");
    let windows = values().count() / width;
    ensure!(windows >= FOLDS, "only {windows} windows came from a working sensor; record at least {FOLDS}");
    Ok(windows)
}

/// The windows of each recording, all in group 0.
///
/// Windows of one recording are alike, so folds are whole recordings if there are `enough`, and else parts of each.
pub fn points<'a>(width: usize, recordings: &[&'a Known], enough: usize) -> Vec<Vec<Point<'a>>> {
    let recordings: Vec<_> = recordings.iter().filter(|known| !known.embeddings.is_empty()).collect();
    let points_of = |(index, known): (usize, &&&'a Known)| {
        let windows = known.embeddings.chunks(width);
        let count = windows.len();
        let fold =
            |window: usize| (index + if recordings.len() >= enough { 0 } else { window * FOLDS / count }) % FOLDS;
        windows.enumerate().map(|(window, values)| Point { values, group: 0, fold: fold(window) }).collect()
    };
    recordings.iter().enumerate().map(points_of).collect()
}

/// The region, and how far held-out windows strayed from their nearest centre, as an RMS for each value.
pub fn fit(width: usize, points: &[Point<'_>], recipe: &Recipe) -> Result<(Fit, Vec<f64>), Error> {
    let (mut distances, mut strayed) = (Vec::new(), vec![0.0; width]);
    for fold in 0..FOLDS {
        let (mut held_out, rest): (Vec<Point<'_>>, Vec<_>) = points.iter().partition(|point| point.fold == fold);
        let Some(shape) = Shape::of(width, &rest, recipe).filter(|_| !held_out.is_empty()) else { continue };
        // A class with a single window has nothing to be compared with.
        held_out.retain(|point| recipe.between_centres || shape.groups.contains(&point.group));
        for point in thinned(&held_out) {
            let (centre, distance) = shape.nearest(point.values);
            distances.push(distance);
            strayed.iter_mut().zip(offsets(point.values, centre)).for_each(|(sum, offset)| *sum += offset * offset);
        }
    }
    let shape = Shape::of(width, points, recipe).filter(|_| !distances.is_empty());
    let shape = shape.ok_or_else(|| Error::new("the windows are too few or too much alike to learn from"))?;
    distances.sort_by(f64::total_cmp);
    let covered = distances[(COVERAGE * distances.len() as f64).ceil() as usize - 1];
    let edge = (recipe.margin * covered).max(recipe.least_reach * (width as f64).sqrt());
    let centres = shape.centres.iter().flatten().map(|&value| value as f32).collect();
    let whitening = shape.whitening.matrix.iter().map(|weight| (weight / edge) as f32).collect();
    let strayed = strayed.iter().map(|sum| (sum / distances.len() as f64).sqrt()).collect();
    Ok((Fit { width, centres, whitening }, strayed))
}

/// A region without an edge.
struct Shape {
    groups: Vec<usize>,
    centres: Vec<Vec<f64>>,
    whitened_centres: Vec<Vec<f64>>,
    whitening: Whitening,
}

impl Shape {
    /// `points` are in order of group. `None` if they do not vary at all.
    fn of(width: usize, points: &[Point<'_>], recipe: &Recipe) -> Option<Self> {
        let members = || points.chunk_by(|a, b| a.group == b.group);
        let groups: Vec<_> = members().map(|members| members[0].group).collect();
        let centres: Vec<_> = members().map(|members| mean(width, members)).collect();
        let overall = mean(width, points);

        let mut covariance = vec![0.0; width * width];
        for point in thinned(points) {
            let own = &centres[groups.partition_point(|&group| group < point.group)];
            let offsets: Vec<_> = offsets(point.values, if recipe.between_centres { &overall } else { own }).collect();
            for (index, row) in covariance.chunks_mut(width).enumerate() {
                row.iter_mut().zip(&offsets[..=index]).for_each(|(sum, offset)| *sum += offsets[index] * offset);
            }
        }
        let count = thinned(points).len() as f64;
        let mean_variance = covariance.iter().step_by(width + 1).sum::<f64>() / count / width as f64;
        let sphere = Some(recipe.shrinkage * mean_variance + recipe.least_variance).filter(|sphere| *sphere > 0.0)?;
        covariance.iter_mut().for_each(|sum| *sum *= (1.0 - recipe.shrinkage) / count);
        covariance.iter_mut().step_by(width + 1).for_each(|variance| *variance += sphere);

        let whitening = Whitening::of(covariance, width);
        let whitened_centres = centres.iter().map(|centre| whitening.apply(centre.iter().copied())).collect();
        Some(Self { groups, centres, whitened_centres, whitening })
    }

    fn nearest(&self, values: &[f32]) -> (&[f64], f64) {
        let whitened = self.whitening.apply(values.iter().map(|&value| value.into()));
        let distance =
            |centre: &Vec<f64>| centre.iter().zip(&whitened).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
        let distances = self.centres.iter().map(Vec::as_slice).zip(self.whitened_centres.iter().map(distance));
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).expect("a shape has a centre")
    }
}

fn thinned<'a, 'b>(points: &'a [Point<'b>]) -> impl ExactSizeIterator<Item = &'a Point<'b>> {
    points.iter().step_by(points.len().div_ceil(MOST_WINDOWS).max(1))
}

fn offsets(values: &[f32], centre: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().zip(centre).map(|(&value, centre)| f64::from(value) - centre)
}

fn mean(width: usize, points: &[Point<'_>]) -> Vec<f64> {
    let mut sums = vec![0.0; width];
    for point in points {
        sums.iter_mut().zip(point.values).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    sums.iter().map(|sum| sum / points.len() as f64).collect()
}
