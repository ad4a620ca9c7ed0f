//! What int8 weights change in a model's results.

use std::fmt;

use corehum_engine::{Plan, Session, Tensors};

use super::examples::Example;
use crate::error::Error;

/// The most that each measure may be. The probabilities decide for a classifier, whose labels flip in about as large a
/// share of windows as they move by.
const ALLOWED_PROBABILITY: f64 = 0.003;
const ALLOWED_SCORE: f64 = 0.05;
const ALLOWED_OUTPUT: f64 = 0.08;
const ALLOWED_LABELS: f64 = 0.01;

/// What a plan made of one example.
#[derive(Default)]
pub(super) struct Outcome {
    outputs: Vec<Vec<f32>>,
    probabilities: Vec<f32>,
    top_class: Option<usize>,
    /// The novelty or the score, either of which has its edge at 1.
    score: Option<f32>,
}

/// How an int8 plan differs from the f32 one on some examples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// How many examples there were.
    pub examples: usize,
    /// How many got another top label, if the model has labels.
    pub changed_labels: Option<usize>,
    /// The mean, over the examples, of the largest change in a probability.
    pub probability_change: f64,
    /// The mean change in the novelty or score, if there is one. Above 1 it counts as a share of the value.
    pub score_change: Option<f64>,
    /// The error of the output that changes most, as a share of that output's size. Both are root mean squares.
    pub output_error: f64,
}

pub(super) fn outcomes(plan: &Plan, examples: &[Example]) -> Result<Vec<Outcome>, Error> {
    let copied = |outputs: Tensors<'_>| outputs.iter().map(|(_, values)| values.to_vec()).collect();
    let mut session = Session::new(plan);
    let outcome = |example: &Example| match example {
        Example::Window(samples) => session.diagnose(samples).map(|diagnosis| Outcome {
            outputs: copied(diagnosis.outputs()),
            probabilities: diagnosis.probabilities().to_vec(),
            top_class: diagnosis.top_class(),
            score: diagnosis.novelty().or(diagnosis.score()),
        }),
        Example::Tensors(inputs) => {
            session.forward(inputs).map(|outputs| Outcome { outputs: copied(outputs), ..Outcome::default() })
        }
    };
    Ok(examples.iter().map(outcome).collect::<Result<_, _>>()?)
}

impl Cost {
    /// Compares `rounded` with as many of `exact`.
    pub(super) fn between(exact: &[Outcome], rounded: &[Outcome]) -> Self {
        let pairs = || exact.iter().zip(rounded);
        let mean = |change: fn(&Outcome, &Outcome) -> f32| {
            pairs().map(|(exact, rounded)| f64::from(change(exact, rounded))).sum::<f64>() / rounded.len() as f64
        };
        let probability_change = mean(|exact, rounded| {
            exact.probabilities.iter().zip(&rounded.probabilities).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
        });
        let score_change =
            mean(|exact, rounded| exact.score.zip(rounded.score).map_or(0.0, |(a, b)| (a - b).abs() / a.max(1.0)));
        let output_error = |output: usize| {
            let (mut error, mut size) = (0.0, f64::MIN_POSITIVE);
            for (exact, rounded) in pairs() {
                let Some(found) = rounded.outputs.get(output) else { return f64::INFINITY };
                for (&exact, &found) in exact.outputs.get(output).into_iter().flatten().zip(found) {
                    (error, size) = (error + f64::from(exact - found).powi(2), size + f64::from(exact).powi(2));
                }
            }
            Some((error / size).sqrt()).filter(|share| !share.is_nan()).unwrap_or(f64::INFINITY)
        };
        let changed_labels = pairs().filter(|(exact, rounded)| exact.top_class != rounded.top_class).count();
        Self {
            examples: rounded.len(),
            changed_labels: exact[0].top_class.map(|_| changed_labels),
            probability_change,
            score_change: exact[0].score.map(|_| score_change),
            output_error: (0..exact[0].outputs.len()).map(output_error).fold(0.0, f64::max),
        }
    }

    /// The worst of the gradual measures, as a multiple of what is allowed.
    pub(super) fn harm(&self) -> f64 {
        let score = self.score_change.unwrap_or(0.0) / ALLOWED_SCORE;
        score.max(self.probability_change / ALLOWED_PROBABILITY).max(self.output_error / ALLOWED_OUTPUT)
    }

    /// Whether the model is kept. One example may lie so near a tie that any rounding tips it.
    pub(super) fn is_acceptable(&self) -> bool {
        let allowed_labels = (ALLOWED_LABELS * self.examples as f64).max(1.0);
        self.harm() <= 1.0 && self.changed_labels.is_none_or(|changed| changed as f64 <= allowed_labels)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let examples = self.examples;
        match self.changed_labels {
            Some(changed) => write!(
                formatter,
                "{} of {examples} windows keep their top label, probabilities move by {:.4} on average, ",
                examples - changed,
                self.probability_change
            )?,
            None => write!(formatter, "on {examples} examples, ")?,
        }
        if let Some(change) = self.score_change {
            write!(formatter, "the novelty or score by {change:.3}, ")?;
        }
        write!(formatter, "no output is off by more than {:.1}% of its size", 100.0 * self.output_error)
    }
}
