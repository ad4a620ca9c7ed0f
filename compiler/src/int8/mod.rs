//! Weights of eight bits: the ranges that they need, and the rounding that follows from those.

mod ranges;
mod rounding;

pub(crate) use ranges::ChannelRange;
pub use ranges::{COST_KEY, RANGE_PREFIX, Ranges, carried_cost, hidden_state_of};
pub(crate) use rounding::Rounded;
