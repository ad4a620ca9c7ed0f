//! The types that samples come in.

use crate::screening::Quantisation;

/// A type that a [`Stream`](super::Stream) takes samples in.
pub trait Sample: Copy {
    /// The range of the type after [`to_float`](Self::to_float), if it is an integer.
    const QUANTISATION: Option<Quantisation>;

    /// The sample's value. Integers are scaled to ±1, as they are when read from a file.
    fn to_float(self) -> f32;
}

impl Sample for f32 {
    const QUANTISATION: Option<Quantisation> = None;

    fn to_float(self) -> f32 {
        self
    }
}

impl Sample for i16 {
    const QUANTISATION: Option<Quantisation> = Some(Quantisation { full_scale: 1.0, step: 1.0 / 32_768.0 });

    fn to_float(self) -> f32 {
        f32::from(self) / 32_768.0
    }
}
