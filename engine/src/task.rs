//! What kind of answer a plan gives.

use std::str::FromStr;

use crate::error::Error;
use crate::format::{Reconstruction, Screening};
use crate::plan::Plan;

/// What kind of answer a plan gives for a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Exactly one of its labels, by the softmax of the logits.
    Classifier,
    /// Any number of its labels, each by the sigmoid of its own logit.
    MultiLabel,
    /// `normal` or `abnormal`, by how well the network reconstructs its input.
    Autoencoder,
    /// `normal` or `abnormal`, by how far the signal is from one machine's healthy recordings.
    Baseline,
}

impl Task {
    /// The name in descriptions and in JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Classifier => "classifier",
            Self::MultiLabel => "multi-label",
            Self::Autoencoder => "autoencoder",
            Self::Baseline => "baseline",
        }
    }
}

impl FromStr for Task {
    type Err = &'static str;

    /// Parses the tasks that a trained model can have.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let task = [Self::Classifier, Self::MultiLabel, Self::Autoencoder].into_iter().find(|task| task.name() == name);
        task.ok_or("the task is `classifier`, `multi-label` or `autoencoder`")
    }
}

impl Plan {
    /// What kind of answer it gives, or `None` for a model without labels, which only computes outputs.
    pub fn task(&self) -> Option<Task> {
        let program = self.program();
        Some(match program.screening {
            _ if program.labels.names.is_empty() => return None,
            Screening::Baseline(_) | Screening::Baselines(_) => Task::Baseline,
            Screening::Reconstruction(_) => Task::Autoencoder,
            _ if program.labels.are_independent() => Task::MultiLabel,
            Screening::Uncalibrated | Screening::Calibrated(_) => Task::Classifier,
        })
    }

    /// Refuses an autoencoder that has no threshold, since none of its windows can get a label.
    pub fn check_calibrated(&self) -> Result<(), Error> {
        match self.program().screening {
            Screening::Reconstruction(Reconstruction { threshold: None, .. }) => Err(Error::Uncalibrated),
            _ => Ok(()),
        }
    }
}
