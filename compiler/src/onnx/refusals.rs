//! The nodes that could not be imported, so that all of them are reported at once.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::file::schema::{Node, is_standard};
use crate::error::Error;

const MOST_REASONS: usize = 200;
const MOST_NAMES: usize = 12;

/// The names of the nodes, by operator and reason.
#[derive(Default)]
pub struct Refusals<'model>(BTreeMap<(String, String), BTreeSet<&'model str>>);

impl<'model> Refusals<'model> {
    pub fn add(&mut self, node: &'model Node, reason: impl ToString) {
        let op = if is_standard(&node.domain) { node.op.clone() } else { format!("{}.{}", node.domain, node.op) };
        self.0.entry((op, reason.to_string())).or_default().insert(node.title());
    }

    /// Whether there are more than anybody would read.
    pub fn is_full(&self) -> bool {
        self.0.len() >= MOST_REASONS
    }

    /// An error with a line for each operator and reason, if there is any.
    pub fn into_result(self) -> Result<(), Error> {
        let count: usize = self.0.values().map(BTreeSet::len).sum();
        let mut message = format!("{count} of its nodes cannot be compiled:");
        for ((op, reason), names) in &self.0 {
            let shown: Vec<_> = names.iter().take(MOST_NAMES).map(|name| format!("`{name}`")).collect();
            let mut line = format!("{op} at {}", shown.join(", "));
            if names.len() > shown.len() {
                _ = write!(line, " and {} more", names.len() - shown.len());
            }
            _ = write!(message, "\n  {}", format!("{line}: {reason}").replace(char::is_control, "\u{fffd}"));
        }
        if count == 0 { Ok(()) } else { Err(Error::new(message)) }
    }
}
