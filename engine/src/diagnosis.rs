//! The result for one window.

use crate::format::Tensor;
use crate::screening::{Background, Finding, MovedBand, Symptom, Verdict};
use crate::status::Status;

/// Named tensors that a session has just computed.
#[derive(Clone, Copy)]
pub struct Tensors<'a> {
    tensors: &'a [Tensor],
    arena: &'a [f32],
}

impl<'a> Tensors<'a> {
    pub(crate) fn new(tensors: &'a [Tensor], arena: &'a [f32]) -> Self {
        Self { tensors, arena }
    }

    /// The values of the tensor called `name`, in PyTorch's order.
    pub fn get(self, name: &str) -> Option<&'a [f32]> {
        self.iter().find(|(tensor, _)| tensor.name == name).map(|(_, values)| values)
    }

    /// Each tensor with its values.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a Tensor, &'a [f32])> {
        self.tensors.iter().map(move |tensor| (tensor, &self.arena[tensor.range()]))
    }
}

impl std::fmt::Debug for Tensors<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_map().entries(self.tensors.iter().map(|tensor| (&tensor.name, &tensor.shape))).finish()
    }
}

/// What a session made of one window. It borrows the session until the next.
#[derive(Clone, Copy, Debug)]
pub struct Diagnosis<'a> {
    pub(crate) status: Status,
    pub(crate) labels: &'a [String],
    pub(crate) logits: &'a [f32],
    pub(crate) probabilities: &'a [f32],
    pub(crate) outputs: Tensors<'a>,
    pub(crate) clipping: bool,
    pub(crate) verdict: Option<Verdict<'a>>,
}

impl<'a> Diagnosis<'a> {
    pub(crate) fn without_outputs(status: Status) -> Self {
        let outputs = Tensors::new(&[], &[]);
        Self { status, labels: &[], logits: &[], probabilities: &[], outputs, clipping: false, verdict: None }
    }

    /// Whether the window has a label, and if not, why.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The most probable label, if the status is [`Status::Ok`].
    pub fn label(&self) -> Option<&'a str> {
        self.top_class().filter(|_| self.status == Status::Ok).map(|class| self.labels[class].as_str())
    }

    /// The index of the largest logit, whatever the status. The first wins a tie.
    pub fn top_class(&self) -> Option<usize> {
        (0..self.logits.len()).reduce(|best, class| if self.logits[class] > self.logits[best] { class } else { best })
    }

    /// One logit for each label, or none if the status is [`Status::NonFinite`].
    pub fn logits(&self) -> &'a [f32] {
        self.logits
    }

    /// The softmax of the logits.
    pub fn probabilities(&self) -> &'a [f32] {
        self.probabilities
    }

    /// All of the model's named outputs, or none if the status is [`Status::NonFinite`].
    pub fn outputs(&self) -> Tensors<'a> {
        self.outputs
    }

    /// Whether some samples are at the converter's rail. Mild clipping keeps the label.
    pub fn clipping(&self) -> bool {
        self.clipping
    }

    /// How far the input is from what a calibrated model knows. Above 1 it is [`Status::Unfamiliar`].
    pub fn novelty(&self) -> Option<f32> {
        self.verdict?.novelty()
    }

    /// How far the input is from healthy, for a baseline plan. Above 1 it is `abnormal`.
    pub fn score(&self) -> Option<f32> {
        self.verdict?.score()
    }

    /// The frequencies of the [`findings`](Self::findings), with the change in each.
    pub fn moved_bands(&self) -> impl Iterator<Item = MovedBand> + use<'a> {
        self.findings().map(MovedBand::from)
    }

    /// What has left the baseline, for a baseline plan and a window that has a label. An abnormal one has at least one.
    pub fn findings(&self) -> impl Iterator<Item = Finding> + use<'a> {
        self.labelled_verdict().into_iter().flat_map(Verdict::findings)
    }

    /// Whether `symptom` alone makes the window abnormal. In an abnormal window, at least one does.
    pub fn shows(&self, symptom: Symptom) -> bool {
        self.labelled_verdict().is_some_and(|verdict| verdict.shows(symptom))
    }

    /// Whether an earlier `finding`, if it still held, would stand out from this window's noise.
    pub fn could_show(&self, finding: &Finding) -> bool {
        self.labelled_verdict().is_some_and(|verdict| verdict.could_show(finding))
    }

    /// The sound between the harmonics, for a hum baseline and a working sensor.
    pub fn background(&self) -> Option<Background<'a>> {
        self.verdict.filter(|_| !self.status.is_sensor_fault())?.background()
    }

    fn labelled_verdict(&self) -> Option<Verdict<'a>> {
        self.verdict.filter(|_| self.status == Status::Ok)
    }
}
