//! The result for one window.

use corehum_kernels::Isa;
use corehum_kernels::network::normalise::softmax;

use crate::format::{Labels, Tensor};
use crate::screening::{Background, BaselineVerdicts, Finding, Level, MovedBand, Symptom, Verdict};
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
    pub(crate) labels: &'a Labels,
    pub(crate) logits: &'a [f32],
    pub(crate) probabilities: &'a [f32],
    pub(crate) outputs: Tensors<'a>,
    pub(crate) clipping: bool,
    pub(crate) faulty_channel: Option<usize>,
    pub(crate) verdict: Verdict<'a>,
}

/// Turns logits into the probabilities of `labels`.
pub(crate) fn to_probabilities(isa: Isa, labels: &Labels, logits: &mut [f32]) {
    if labels.are_independent() {
        logits.iter_mut().for_each(|logit| *logit = (1.0 + (-*logit).exp()).recip());
    } else if !logits.is_empty() {
        softmax(isa, logits);
    }
}

impl<'a> Diagnosis<'a> {
    pub(crate) fn non_finite(labels: &'a Labels) -> Self {
        Self {
            status: Status::NonFinite,
            labels,
            logits: &[],
            probabilities: &[],
            outputs: Tensors::new(&[], &[]),
            clipping: false,
            faulty_channel: None,
            verdict: Verdict::Unscreened,
        }
    }

    /// Whether the window can be trusted with labels, and if not, why.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The most probable label, if the status is [`Status::Ok`].
    ///
    /// Of a multi-label model it is the most probable of the [`labels`](Self::labels) that hold, if any does. A fault
    /// then goes before a healthy label.
    pub fn label(&self) -> Option<&'a str> {
        self.class().map(|class| self.labels.names[class].as_str())
    }

    /// The index of the [`label`](Self::label).
    pub fn class(&self) -> Option<usize> {
        let rank = |class: usize| (self.is_fault(class), self.logits[class]);
        self.classes().reduce(|best, class| if rank(class) > rank(best) { class } else { best })
    }

    /// Every label that holds, in the plan's order. Only a multi-label model gives several, or none with a status of
    /// [`Status::Ok`].
    pub fn labels(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let names = &self.labels.names;
        self.classes().map(|class| names[class].as_str())
    }

    /// The indices of the [`labels`](Self::labels).
    pub fn classes(&self) -> impl Iterator<Item = usize> + use<'a> {
        let is_ok = self.status == Status::Ok;
        let only = self.top_class().filter(|_| is_ok && !self.labels.are_independent());
        let independent = self.probabilities.iter().zip(&self.labels.thresholds).enumerate();
        let holding = independent.filter(move |(_, (probability, threshold))| is_ok && probability > threshold);
        only.into_iter().chain(holding.map(|(class, _)| class))
    }

    /// Whether the status is [`Status::Ok`], and no label holds but healthy ones.
    pub fn is_healthy(&self) -> bool {
        self.status == Status::Ok && !self.classes().any(|class| self.is_fault(class))
    }

    fn is_fault(&self, class: usize) -> bool {
        !self.labels.healthy.contains(&self.labels.names[class])
    }

    /// The index of the largest logit, whatever the status. The first wins a tie.
    pub fn top_class(&self) -> Option<usize> {
        (0..self.logits.len()).reduce(|best, class| if self.logits[class] > self.logits[best] { class } else { best })
    }

    /// One logit for each label, or none if the status is [`Status::NonFinite`] or an autoencoder has no threshold.
    pub fn logits(&self) -> &'a [f32] {
        self.logits
    }

    /// The softmax of the logits, or for a multi-label model the sigmoid of each.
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

    /// In a window of several channels, the index of the one whose sensor fault is the status.
    pub fn faulty_channel(&self) -> Option<usize> {
        self.faulty_channel
    }

    /// How far the input is from what a calibrated model knows. Above 1 it is [`Status::Unfamiliar`].
    pub fn novelty(&self) -> Option<f32> {
        self.verdict.novelty()
    }

    /// How far the input is from healthy, for a baseline or a calibrated autoencoder. Above 1 it is `abnormal`.
    pub fn score(&self) -> Option<f32> {
        self.verdict.score()
    }

    /// An autoencoder's error. Its [`score`](Self::score) is this over the threshold that calibration learnt.
    pub fn reconstruction_error(&self) -> Option<f32> {
        self.verdict.reconstruction_error()
    }

    /// The frequencies of the [`findings`](Self::findings), with the change in each.
    pub fn moved_bands(&self) -> impl Iterator<Item = MovedBand> + use<'a> {
        self.findings().map(MovedBand::from)
    }

    /// What has left the baseline, for a baseline plan and a window that has a label. An abnormal one has at least one.
    pub fn findings(&self) -> impl Iterator<Item = Finding> + use<'a> {
        self.labelled_baselines().into_iter().flat_map(BaselineVerdicts::findings)
    }

    /// Whether `symptom` alone makes the window abnormal for a baseline. In such a window, at least one does.
    pub fn shows(&self, symptom: Symptom) -> bool {
        self.labelled_baselines().is_some_and(|verdict| verdict.shows(symptom))
    }

    /// Whether an earlier `finding`, if it still held, would stand out from this window's noise.
    pub fn could_show(&self, finding: &Finding) -> bool {
        self.status == Status::Ok && self.verdict.baselines().is_none_or(|verdict| verdict.could_show(finding))
    }

    /// The sound between the harmonics, for a hum baseline and a working sensor. Of several channels, it is the one
    /// that has changed most.
    pub fn background(&self) -> Option<Background<'a>> {
        self.verdict.baselines().filter(|_| !self.status.is_sensor_fault())?.background()
    }

    /// A baseline's harmonics or bands beside their healthy levels, each with the index of its channel.
    pub fn levels(&self) -> impl Iterator<Item = (usize, Level)> + use<'a> {
        let verdicts = self.verdict.baselines().filter(|_| !self.status.is_sensor_fault());
        verdicts.into_iter().flat_map(BaselineVerdicts::levels)
    }

    fn labelled_baselines(&self) -> Option<BaselineVerdicts<'a>> {
        self.verdict.baselines().filter(|_| self.status == Status::Ok)
    }
}
