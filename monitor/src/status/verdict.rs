//! All that is active, in one word.

use serde::{Deserialize, Serialize};

use crate::record::Condition;

/// What a sensor's or a machine's alarms amount to, from the best to the gravest. Its number is that in the registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// No alarm is active, and a recent window was healthy.
    Healthy = 1,
    /// No alarm is active, but no recent window was healthy.
    #[default]
    Unknown,
    /// No alarm is active, and none would be raised.
    Silenced,
    /// A score is drifting towards an alarm.
    Warning,
    /// The alarm for unfamiliar input is active.
    Unfamiliar,
    /// The alarm for a failed sensor is active.
    Sensor,
    /// An alarm about the machine is active.
    Fault,
}

impl Verdict {
    /// Every verdict.
    pub const ALL: [Self; 7] =
        [Self::Healthy, Self::Unknown, Self::Silenced, Self::Warning, Self::Unfamiliar, Self::Sensor, Self::Fault];

    /// The name in JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Healthy => "healthy",
            Self::Unknown => "unknown",
            Self::Silenced => "silenced",
            Self::Warning => "warning",
            Self::Unfamiliar => "unfamiliar",
            Self::Sensor => "sensor",
            Self::Fault => "fault",
        }
    }

    /// The verdict of a sensor with no alarm, warning or silence.
    pub(crate) fn at_rest(was_healthy: bool) -> Self {
        if was_healthy { Self::Healthy } else { Self::Unknown }
    }

    /// This verdict, or a graver one for what is active.
    pub(crate) fn with<'a>(
        self,
        alarms: impl Iterator<Item = &'a Condition>,
        has_warning: bool,
        is_silenced: bool,
    ) -> Self {
        let others = [has_warning.then_some(Self::Warning), is_silenced.then_some(Self::Silenced)];
        alarms.map(Self::from).chain(others.into_iter().flatten()).fold(self, Self::max)
    }
}

impl From<&Condition> for Verdict {
    fn from(condition: &Condition) -> Self {
        match condition {
            Condition::Fault { .. } => Self::Fault,
            Condition::Unfamiliar => Self::Unfamiliar,
            Condition::Sensor => Self::Sensor,
        }
    }
}
