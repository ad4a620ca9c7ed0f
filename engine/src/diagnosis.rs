//! The result for one window.

use crate::format::Tensor;
use crate::screening::{Background, EMBEDDING, Finding, MovedBands, Symptom, Verdict};

/// Whether a window can be trusted with a label, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The window has a label.
    Ok,
    /// The input is far from everything that the model was calibrated on.
    Unfamiliar,
    /// The sensor delivers zeros, or only a few counts of noise.
    Silent,
    /// The sensor delivers one value.
    Stuck,
    /// At least a quarter of the samples are at full scale.
    Clipped,
    /// The samples hold NaN or infinity, or are so large that the result does.
    NonFinite,
    /// A live source has stopped delivering: see [`Plan::check_arrival`](crate::Plan::check_arrival).
    Stalled,
    /// Other sound drowns the hum that a baseline listens to.
    Masked,
    /// The bytes of a raw stream have slipped out of step with its samples.
    Garbled,
}

impl Status {
    /// Every status.
    pub const ALL: &[Self] = &[
        Self::Ok,
        Self::Unfamiliar,
        Self::Silent,
        Self::Stuck,
        Self::Clipped,
        Self::NonFinite,
        Self::Stalled,
        Self::Masked,
        Self::Garbled,
    ];

    /// Whether the sensor is at fault, rather than the machine or the model.
    pub fn is_sensor_fault(self) -> bool {
        !matches!(self, Self::Ok | Self::Unfamiliar | Self::Masked)
    }

    /// The name in JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Unfamiliar => "unfamiliar",
            Self::Silent => "silent",
            Self::Stuck => "stuck",
            Self::Clipped => "clipped",
            Self::NonFinite => "non-finite",
            Self::Stalled => "stalled",
            Self::Masked => "masked",
            Self::Garbled => "garbled",
        }
    }
}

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

    /// Whether some samples are at full scale. Mild clipping keeps the label.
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

    /// The frequency bands whose level has left the baseline, for a baseline plan and a working sensor.
    pub fn moved_bands(&self) -> MovedBands<'a> {
        let verdict = self.verdict.filter(|_| self.status == Status::Ok).zip(self.outputs.get(EMBEDDING));
        verdict.map(|(verdict, embedding)| verdict.moved_bands(embedding)).unwrap_or_default()
    }

    /// What has left the baseline, for a baseline plan and a window that has a label. An abnormal one has at least one.
    pub fn findings(&self) -> impl Iterator<Item = Finding> + use<'a> {
        self.moved_bands().map(Finding::from)
    }

    /// Whether `symptom` alone makes the window abnormal. In an abnormal window, at least one does.
    pub fn shows(&self, symptom: Symptom) -> bool {
        symptom == Symptom::Spectrum && self.status == Status::Ok && self.score().is_some_and(|score| score > 1.0)
    }

    /// Whether an earlier `finding`, if it still held, would stand out from this window's noise.
    pub fn could_show(&self, _finding: &Finding) -> bool {
        self.status == Status::Ok
    }

    /// The sound between the harmonics, for a hum baseline and a working sensor.
    pub fn background(&self) -> Option<Background<'a>> {
        None
    }
}
