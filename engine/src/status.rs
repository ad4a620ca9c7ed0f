//! Why a window has no label.

/// Whether a window can be trusted with a label, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The window has a label.
    Ok,
    /// The input is far from everything that the model was calibrated on.
    Unfamiliar,
    /// The sensor delivers zeros, or only a few counts of noise, or what an open cable picks up from the mains.
    Silent,
    /// The sensor delivers one value, with or without hiss.
    Stuck,
    /// At least a quarter of the samples are at the converter's rail.
    Clipped,
    /// The samples hold NaN or infinity, or are so large that the result does.
    NonFinite,
    /// A live source has stopped delivering: see [`Plan::check_arrival`](crate::Plan::check_arrival).
    Stalled,
    /// Other sound drowns the hum that a baseline listens to.
    Masked,
    /// The bytes of a raw stream have slipped out of step with its samples.
    Garbled,
    /// An autoencoder has not been calibrated, so nothing says how large an error is abnormal.
    Uncalibrated,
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
        Self::Uncalibrated,
    ];

    /// Whether the sensor is at fault, rather than the machine or the model.
    pub fn is_sensor_fault(self) -> bool {
        !matches!(self, Self::Ok | Self::Unfamiliar | Self::Masked | Self::Uncalibrated)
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
            Self::Uncalibrated => "uncalibrated",
        }
    }
}
