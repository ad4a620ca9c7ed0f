//! A model's labels, from its description and the options.

use std::collections::HashSet;

use corehum_engine::format::{LOGITS, Labels};
use corehum_engine::limits::Limit;

use super::DescribedTask;
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::graph::Graph;
use crate::options::Options;

const CLASSES: Limit = Limit::new("the number of classes", 65_536);
/// The probability above which an independent label holds, unless the description gives another.
const THRESHOLD: f32 = 0.5;

/// How many class scores the output of logits holds, if any.
pub fn class_count(graph: &Graph) -> usize {
    let logits = graph.outputs().find(|&(name, shape)| name == LOGITS && holds_class_scores(shape));
    logits.map_or(0, |(_, shape)| size_of_shape(shape))
}

impl DescribedTask {
    /// The labels of an autoencoder, of which the first is the healthy one.
    pub(super) fn two_labels(&self, options: &Options) -> Result<Labels, Error> {
        let usual = Labels::normal_and_abnormal().names;
        let names = options.labels.as_ref().or(self.names.as_ref()).unwrap_or(&usual);
        ensure!(names.len() == 2, "an autoencoder has two labels: for a small error, then for a large one");
        let labels = self.marked(names.clone(), options, false)?;
        let healthy = names[..1].to_vec();
        let is_marked_rightly = labels.healthy.iter().all(|label| healthy.contains(label));
        ensure!(
            is_marked_rightly && !labels.critical.contains(&names[0]),
            "an autoencoder's healthy label is its first, `{}`",
            names[0]
        );
        Ok(Labels { healthy, ..labels })
    }

    /// The labels of `classes` logits.
    pub(super) fn labels(&self, options: &Options, classes: usize, are_independent: bool) -> Result<Labels, Error> {
        let hint = |error| {
            Error::new(format_args!("{error}; if `{LOGITS}` holds no class scores, give that output another name"))
        };
        CLASSES.check(classes).map_err(hint)?;
        let numbered = || (0..classes).map(|class| class.to_string()).collect();
        let names = options.labels.as_ref().or(self.names.as_ref()).map_or_else(numbered, Vec::clone);
        CLASSES.check(names.len())?;
        ensure!(classes > 0 || names.is_empty(), "there are labels, but no output `{LOGITS}` with one value for each");
        ensure!(names.len() == classes, "{} labels were given; expected {classes}, one for each logit", names.len());
        self.marked(names, options, are_independent)
    }

    /// `names`, with the marks and thresholds that they were given.
    fn marked(&self, names: Vec<String>, options: &Options, are_independent: bool) -> Result<Labels, Error> {
        let mut known = HashSet::new();
        for name in &names {
            ensure!(!name.trim().is_empty(), "a label is empty");
            ensure!(!name.contains(char::is_control), "label {name:?} holds a control character");
            ensure!(known.insert(name.as_str()), "label `{name}` appears twice");
        }

        // When the options rename the labels, what the description says of them follows their classes.
        let renamed = |label: &String| {
            let old = self.names.as_ref().filter(|old| old.len() == names.len() && !known.contains(label.as_str()));
            old.and_then(|old| old.iter().position(|name| name == label)).map_or(label, |class| &names[class]).clone()
        };
        let marked = |kind: &str, given: &Option<Vec<String>>, described: &[String]| {
            let marked = given.clone().unwrap_or_else(|| described.iter().map(renamed).collect());
            match marked.iter().find(|label| !known.contains(label.as_str())) {
                Some(label) => Err(Error::unknown(kind, label, names.iter().map(String::as_str))),
                None => Ok(marked),
            }
        };
        let healthy = marked("healthy label", &options.healthy, &self.healthy)?;
        let critical = marked("critical label", &options.critical, &self.critical)?;
        let healthy_set: HashSet<_> = healthy.iter().collect();
        if let Some(label) = critical.iter().find(|label| healthy_set.contains(label)) {
            return Err(Error::new(format_args!("label `{label}` cannot be both healthy and critical")));
        }

        ensure!(are_independent || self.thresholds.is_empty(), "`thresholds` are for the task `multi-label`");
        let mut thresholds = vec![THRESHOLD; if are_independent { names.len() } else { 0 }];
        for (label, &threshold) in &self.thresholds {
            let label = renamed(label);
            let unknown = || Error::unknown("label in `thresholds`", &label, names.iter().map(String::as_str));
            ensure!(threshold > 0.0 && threshold < 1.0, "the threshold of `{label}` must be between 0 and 1");
            thresholds[names.iter().position(|name| *name == label).ok_or_else(unknown)?] = threshold;
        }
        Ok(Labels { names, healthy, critical, thresholds })
    }
}

/// An image has more than one long axis, and a signal such as `[1, time]` may be longer than any list of classes.
fn holds_class_scores(shape: &[usize]) -> bool {
    let size = size_of_shape(shape);
    shape.len() == 1 || (shape.contains(&size) && CLASSES.check(size).is_ok())
}
