//! Which recordings a model is calibrated on.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use corehum_engine::{Plan, Task};
use corehum_recording::{Labelled, find_labelled, find_recordings};

use crate::error::{Error, ensure};

/// What a folder of healthy recordings may be called, beside an autoencoder's own first label.
const HEALTHY: [&str; 2] = ["normal", "healthy"];

/// The file at `path`, or the recordings under it. Each has the label of its folder, or an empty one if it is in none.
pub fn find_known(path: &Path) -> Result<Vec<Labelled>, Error> {
    let paths = if path.is_dir() { find_recordings(path) } else { Ok(vec![path.to_owned()]) };
    let paths = paths.map_err(|cause| Error::Recording { name: path.to_owned(), cause })?;
    let labelled = find_labelled(path).unwrap_or_default().into_iter();
    let mut labels: HashMap<_, _> = labelled.map(|found| (found.path, found.label)).collect();
    Ok(paths.into_iter().map(|path| Labelled { label: labels.remove(&path).unwrap_or_default(), path }).collect())
}

/// The indices of the recordings that `plan` learns from, given their `labels`.
///
/// A classifier takes all that have a label. An autoencoder must never take a fault for healthy, so among several
/// labels it takes the healthy one alone.
pub fn choose(plan: &Plan, labels: &[String]) -> Result<Vec<usize>, Error> {
    let those = |test: &dyn Fn(&str) -> bool| Vec::from_iter((0..labels.len()).filter(|&index| test(&labels[index])));
    let ([healthy, abnormal], Some(Task::Autoencoder)) = (plan.labels(), plan.task()) else {
        let labelled = those(&|label| !label.is_empty());
        ensure!(
            !labelled.is_empty(),
            "the recordings must be in one folder for each label, as in FOLDER/label/recording.wav"
        );
        return Ok(labelled);
    };
    let is_healthy = |label: &str| label == healthy || HEALTHY.iter().any(|name| label.eq_ignore_ascii_case(name));
    let (named, distinct) = (those(&is_healthy), BTreeSet::from_iter(labels));
    if !named.is_empty() {
        return Ok(named);
    }
    ensure!(
        distinct.len() <= 1 && !distinct.contains(abnormal),
        "an autoencoder learns from healthy recordings alone, and nothing says which those are; \
         give their folder by itself, or put them all under one that is called `{healthy}`"
    );
    Ok(those(&|_| true))
}
