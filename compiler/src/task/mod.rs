//! What a model's outputs mean: its task, its labels, and how an autoencoder is judged.

mod autoencoder;
mod ending;
mod features;
mod labels;
mod scaling;

use std::collections::BTreeMap;

use corehum_engine::Task;
use corehum_engine::format::{Labels, Screening};

use self::ending::Ending;
use crate::error::{Error, ensure};
use crate::graph::Graph;
use crate::options::Options;

/// What a description says of the task and the labels. The options outrank it.
#[derive(Default)]
pub struct DescribedTask {
    pub task: Option<Task>,
    pub names: Option<Vec<String>>,
    pub healthy: Vec<String>,
    pub critical: Vec<String>,
    pub thresholds: BTreeMap<String, f32>,
}

impl DescribedTask {
    /// The labels and the screening of `graph`, whose outputs become those that the engine judges.
    ///
    /// Where no task is stated, the graph's own form decides. A model that takes tensors is never diagnosed, so its
    /// outputs stay as they are.
    pub fn settle(&self, options: &Options, graph: &mut Graph) -> Result<(Labels, Screening), Error> {
        let (task, names) = (options.task.or(self.task), options.labels.as_ref().or(self.names.as_ref()));
        ensure!(task != Some(Task::Baseline), "a baseline is learnt from recordings, not compiled");
        let (is_guessed, classes) = (task.is_none() && graph.front_end.is_some(), labels::class_count(graph));

        // Labels that fit the logits say that the model classifies.
        let may_reconstruct = is_guessed && names.is_none_or(|names| names.len() != classes && names.len() == 2);
        if (task == Some(Task::Autoencoder) || may_reconstruct)
            && let Some(found) = autoencoder::recognise(graph, task.is_some(), options.expose_layers)?
        {
            return Ok((self.two_labels(options)?, Screening::Reconstruction(found)));
        }
        if is_guessed && names.is_none() && autoencoder::may_be_one(graph, classes) {
            return Ok((self.labels(options, 0, false)?, Screening::Uncalibrated));
        }
        let is_diagnosed = classes > 0 && (is_guessed || task.is_some());
        let ending = if is_diagnosed { ending::remove(graph) } else { None };
        if is_diagnosed && classes == 1 && task != Some(Task::MultiLabel) && names.is_some_and(|names| names.len() == 2)
        {
            ending::add_negative_class(graph);
            return Ok((self.labels(options, 2, false)?, Screening::Uncalibrated));
        }
        // The softmax of one logit is always 1.
        let looks_independent = is_guessed && (ending == Some(Ending::Sigmoid) || classes == 1);
        let are_independent = task == Some(Task::MultiLabel) || looks_independent;
        ensure!(classes > 0 || task.is_none(), "the task needs an output `logits` with one value for each label");
        Ok((self.labels(options, classes, are_independent)?, Screening::Uncalibrated))
    }
}
