//! Getting a tensor into the form that a kernel needs, with a copy as the last resort.

use corehum_engine::format::Operation;

use super::layout::{Layout, Roles};
use super::storage::{Border, Operand};
use super::{Lowering, Parameters};

/// What a kernel asks of its input's channels.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Anywhere,
    Adjacent,
}

impl Lowering<'_> {
    /// The current node's own place.
    pub(super) fn output(&mut self, roles: &Roles) -> (Layout, Operand) {
        let layout = self.storage.allocate(self.current, &self.node().name, &self.node().shape, roles);
        let operand = self.fresh_operand(&layout, roles);
        (layout, operand)
    }

    pub(super) fn fresh_operand(&self, layout: &Layout, roles: &Roles) -> Operand {
        self.storage.operand(layout, roles).expect("a buffer suits the roles that it was made for")
    }

    pub(super) fn read(&mut self, layout: &Layout, roles: &Roles, need: Need, border: Border) -> Operand {
        let usable = self
            .storage
            .operand(layout, roles)
            .filter(|operand| need == Need::Anywhere || operand.has_adjacent_channels());
        usable.and_then(|operand| self.storage.with_border(operand, border)).unwrap_or_else(|| {
            let copy = self.copy(layout, roles, border);
            self.storage.with_border(self.fresh_operand(&copy, roles), border).expect("the copy has the border")
        })
    }

    pub(super) fn read_adjacent(&mut self, layout: &Layout, roles: &Roles) -> Operand {
        self.read(layout, roles, Need::Adjacent, Border::default())
    }

    pub(super) fn copy(&mut self, layout: &Layout, roles: &Roles, border: Border) -> Layout {
        let copy = self.storage.temporary(&self.node().name, &layout.shape(), roles, border);
        self.copy_into(layout, roles, &self.fresh_operand(&copy, roles));
        copy
    }

    pub(super) fn copy_into(&mut self, layout: &Layout, roles: &Roles, target: &Operand) {
        let source = self.storage.operand(layout, roles).unwrap_or_else(|| {
            // Only channels can be scattered, so uneven columns, and rows if need be, are gathered as channels first.
            let [rows, columns, channels] = roles.0.clone();
            let by_rows = Roles([rows, Vec::new(), [columns, channels].concat()]);
            let at_once = Roles([Vec::new(), Vec::new(), roles.0.concat()]);
            let gathering = if self.storage.operand(layout, &by_rows).is_some() { by_rows } else { at_once };
            let gathered = self.copy(layout, &gathering, Border::default());
            self.fresh_operand(&gathered, roles)
        });
        if source != *target {
            self.emit(Operation::Copy, [Some(target), Some(&source), None], Parameters::default());
        }
    }

    /// The axis to treat as channels where the operation leaves a choice.
    pub(super) fn preferred_channels(&self, layout: &Layout) -> usize {
        // Without a producer to follow, an image has its channels first, and a signal or sequence on its shorter axis.
        let by_convention = usize::from(matches!(layout.shape()[..], [first, second] if second < first));
        self.storage.channel_axis(layout).unwrap_or(by_convention)
    }
}
