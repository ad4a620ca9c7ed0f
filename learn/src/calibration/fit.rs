//! Fitting a region to embeddings, with its edge set on windows that the fit did not see.

use std::collections::BTreeMap;

use corehum_engine::screening::{CENTRES, EMBEDDING_WIDTH};

use super::whitening::Whitening;
use crate::error::{Error, ensure};
use crate::statistics::thinned;

/// The windows are held out in this many parts, one after another.
const FOLDS: usize = 5;
/// The share of held-out windows that lie within the edge, before the margin.
const COVERAGE: f64 = 0.99;
/// The margin allows for the network having been trained on the very recordings that it is calibrated on.
const MARGIN: f64 = 1.25;
/// The edge lies at least this many deviations out in every value at once.
const LEAST_REACH: f64 = 0.01;
/// How far the covariance is pulled towards a sphere. Foreign input shows most where known input never goes.
const SHRINKAGE: f64 = 0.003;
/// A window this many edges out, such as one of a motor's start, would stretch the region towards foreign input.
const STRAY: f64 = 2.0;
/// One stray window can hide the next, so they are sought this many times.
const ROUNDS: usize = 3;
/// The most windows that a covariance is taken from. More do not change it.
const MOST_WINDOWS: usize = 8_192;

/// One window.
#[derive(Clone, Copy)]
struct Point<'a> {
    values: &'a [f32],
    /// The centre that it belongs to.
    group: usize,
    fold: usize,
}

/// A region, before it is stored.
#[derive(Clone, Debug)]
pub struct Fit {
    pub width: usize,
    pub centres: Vec<f32>,
    pub whitening: Vec<f32>,
}

impl Fit {
    /// One centre for each label, and the spread around them. Each recording has an embedding for each window.
    pub fn of<'a>(width: usize, recordings: impl Iterator<Item = (&'a str, &'a Vec<Vec<f32>>)>) -> Result<Self, Error> {
        EMBEDDING_WIDTH.check(width)?;
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        recordings
            .filter(|(_, windows)| !windows.is_empty())
            .for_each(|(label, windows)| classes.entry(label).or_default().push(windows));
        CENTRES.check(classes.len())?;
        let mut points: Vec<_> = classes.values().enumerate().flat_map(|(group, class)| points(group, class)).collect();
        ensure!(
            points.iter().flat_map(|point| point.values).all(|value| value.is_finite()),
            "an embedding holds NaN or infinity"
        );

        let too_alike = || Error::new("the windows are too few or too much alike to learn from");
        let mut edge = 0.0;
        for round in 1..=ROUNDS {
            let distances = held_out_distances(width, &points);
            edge = edge_of(&distances).ok_or_else(too_alike)?.max(LEAST_REACH * (width as f64).sqrt());
            let is_stray = |distance: &Option<f64>| distance.is_some_and(|distance| distance > STRAY * edge);
            if round == ROUNDS || !distances.iter().any(is_stray) {
                break;
            }
            points = points
                .into_iter()
                .zip(&distances)
                .filter(|(_, distance)| !is_stray(distance))
                .map(|(point, _)| point)
                .collect();
        }
        let shape = Shape::of(width, &points).ok_or_else(too_alike)?;
        let centres = shape.centres.iter().flatten().map(|&value| value as f32).collect();
        Ok(Self {
            width,
            centres,
            whitening: shape.whitening.matrix.iter().map(|weight| (weight / edge) as f32).collect(),
        })
    }
}

/// The windows of one class. Those of a recording are alike, so folds are whole recordings, or parts of the only one.
fn points<'a>(group: usize, class: &[&'a Vec<Vec<f32>>]) -> impl Iterator<Item = Point<'a>> {
    class.iter().enumerate().flat_map(move |(index, &windows)| {
        let fold = move |window: usize| if class.len() > 1 { index % FOLDS } else { window * FOLDS / windows.len() };
        windows.iter().enumerate().map(move |(window, values)| Point { values, group, fold: fold(window) })
    })
}

/// Each point's distance from a shape that its fold had no part in. A class with a single window has none.
fn held_out_distances(width: usize, points: &[Point<'_>]) -> Vec<Option<f64>> {
    let mut distances = vec![None; points.len()];
    for fold in 0..FOLDS {
        let rest: Vec<_> = points.iter().copied().filter(|point| point.fold != fold).collect();
        let Some(shape) = (rest.len() < points.len()).then(|| Shape::of(width, &rest)).flatten() else { continue };
        for (point, distance) in points.iter().zip(&mut distances).filter(|(point, _)| point.fold == fold) {
            *distance = shape.groups.contains(&point.group).then(|| shape.distance(point.values));
        }
    }
    distances
}

fn edge_of(distances: &[Option<f64>]) -> Option<f64> {
    let mut sorted: Vec<_> = distances.iter().flatten().copied().collect();
    sorted.sort_by(f64::total_cmp);
    let covered = (COVERAGE * sorted.len() as f64).ceil() as usize;
    Some(MARGIN * sorted[covered.checked_sub(1)?])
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
    fn of(width: usize, points: &[Point<'_>]) -> Option<Self> {
        let members = || points.chunk_by(|a, b| a.group == b.group);
        let groups: Vec<_> = members().map(|members| members[0].group).collect();
        let centres: Vec<_> = members().map(|members| mean(width, members)).collect();

        let mut covariance = vec![0.0; width * width];
        for point in thinned(points, MOST_WINDOWS) {
            let own = &centres[groups.partition_point(|&group| group < point.group)];
            let offsets: Vec<_> = offsets(point.values, own).collect();
            for (index, row) in covariance.chunks_mut(width).enumerate() {
                row.iter_mut().zip(&offsets[..=index]).for_each(|(sum, offset)| *sum += offsets[index] * offset);
            }
        }
        let count = thinned(points, MOST_WINDOWS).len() as f64;
        let mean_variance = covariance.iter().step_by(width + 1).sum::<f64>() / count / width as f64;
        let sphere = Some(SHRINKAGE * mean_variance).filter(|sphere| *sphere > 0.0)?;
        covariance.iter_mut().for_each(|sum| *sum *= (1.0 - SHRINKAGE) / count);
        covariance.iter_mut().step_by(width + 1).for_each(|variance| *variance += sphere);

        let whitening = Whitening::of(covariance, width);
        let whitened_centres = centres.iter().map(|centre| whitening.apply(centre.iter().copied())).collect();
        Some(Self { groups, centres, whitened_centres, whitening })
    }

    /// The distance to the nearest centre.
    fn distance(&self, values: &[f32]) -> f64 {
        let whitened = self.whitening.apply(values.iter().map(|&value| value.into()));
        let squared = |centre: &Vec<f64>| centre.iter().zip(&whitened).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
        self.whitened_centres.iter().map(squared).fold(f64::INFINITY, f64::min).sqrt()
    }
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
