//! Replaying a model's own test input, to show that this CPU computes what the model's author saw.

use serde::{Deserialize, Serialize};

use crate::format::Constant;
use crate::{Error, Plan, Session, Tensors};

/// A test input, and the values that it should give.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SelfCheck {
    /// One window of samples, or else one tensor for each of the network's inputs.
    pub inputs: Vec<Constant>,
    /// Stages of the front end and outputs of the network, in the order that they are computed.
    pub expected: Vec<Expected>,
}

/// What one stage should give.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    /// The stage or output.
    pub name: String,
    /// Its values.
    pub values: Constant,
    /// The largest absolute error allowed.
    pub tolerance: f32,
}

/// How one stage compared.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The stage or output.
    pub name: String,
    /// Its largest absolute error, which is infinite if a value was not finite.
    pub error: f32,
    /// The largest allowed.
    pub tolerance: f32,
}

impl Comparison {
    /// Whether the error is within the tolerance.
    pub fn agrees(&self) -> bool {
        self.error <= self.tolerance
    }
}

impl Plan {
    /// Replays the plan's test input and compares every stage, in order. `None` if the plan carries no test.
    pub fn self_check(&self) -> Result<Option<Vec<Comparison>>, Error> {
        let (Some(check), constants) = (&self.program().self_check, &self.program().constants) else { return Ok(None) };
        let given = check.inputs.iter().map(|&input| constants.floats(input)).collect::<Result<Vec<_>, _>>()?;
        let (mut front_end, mut network) = (Session::new(self), Session::new(self));
        let (stages, outputs) = match (self.window(), &given[..]) {
            (Some(_), [samples]) => {
                let stages = front_end.features(samples)?;
                let inputs: Vec<_> = self.inputs().iter().filter_map(|input| stages.get(&input.name)).collect();
                (stages, network.forward(&inputs)?)
            }
            _ => (Tensors::new(&[], &[]), network.forward(&given)?),
        };
        let compare = |Expected { name, values, tolerance }: &Expected| {
            let (expected, found) =
                (constants.floats(*values)?, stages.get(name).or(outputs.get(name)).unwrap_or_default());
            Error::require(expected.len() == found.len(), format_args!("its test names no stage like `{name}`"))?;
            let errors = expected.iter().zip(found).map(|(expected, found)| (expected - found).abs());
            let error = errors.map(|error| if error.is_nan() { f32::INFINITY } else { error }).fold(0.0, f32::max);
            Ok(Comparison { name: name.clone(), error, tolerance: *tolerance })
        };
        check.expected.iter().map(compare).collect::<Result<_, _>>().map(Some)
    }
}
