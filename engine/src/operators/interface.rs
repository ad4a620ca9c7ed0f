//! What every operator tells the verifier, the scheduler and the loader.

use std::ops::Range;

use corehum_kernels::Isa;
use corehum_kernels::network::{Call, Reach};

use super::operand::Operand;
use crate::constants::{Constant, Constants};
use crate::error::Error;

/// One operator. Nothing here has a default, so a new operator cannot inherit a wrong bound.
pub trait Operate {
    /// What `corehum inspect` calls it.
    fn kind(&self) -> String;

    /// Checks that its operands, constants and options suit each other.
    ///
    /// The methods below may assume that this has passed.
    fn check(&self) -> Result<(), Error>;

    /// All the memory that it touches.
    fn footprint(&self) -> Footprint<'_>;

    /// The arithmetic in a step of `rows` rows.
    fn cost(&self, rows: usize) -> Cost;

    /// What one row leaves for the next.
    fn state(&self) -> State;

    /// Packs its constants for one CPU, and gives the code that runs a step.
    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error>;
}

/// The memory that an operator touches.
#[derive(Clone, Debug)]
pub struct Footprint<'a> {
    /// Its operands in the arena, in the order of a step's offsets.
    pub operands: Vec<Access<'a>>,
    /// The length of the window, if it reads the samples.
    pub samples: Option<usize>,
    /// Its weights and tables.
    pub constants: Vec<Constant>,
    /// Roughly the most floats that preparing it takes on any CPU.
    pub packed_floats: usize,
}

/// How an operator uses one operand.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// The operand's name in the plan.
    pub name: &'static str,
    /// Where its values lie.
    pub operand: &'a Operand,
    /// What is done with them.
    pub mode: Mode,
    /// Which of its rows go with each row of a step.
    pub reach: Reach,
}

/// What an operator does with an operand's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It reads them.
    Read,
    /// It writes every one.
    Write,
    /// It reads them and writes them.
    Update,
    /// It moves them to its first operand without looking at them. They may overlap it, and need not be written yet.
    Move,
}

/// The arithmetic in one step.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Multiply-adds, as the textbook method counts them. They are for people.
    pub multiply_adds: u64,
    /// Roughly the operations that really run, beside loading and storing each value of the operands once.
    pub operations: u64,
}

/// What one row of an operator leaves for the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Nothing, so the scheduler may cut its rows into bands, and threads may share them. They run fastest at a
    /// multiple of this many rows, and a cut there must change no bit of the results.
    Independent(usize),
    /// Each row starts from what the one before it left, so the scheduler must keep its steps as they are.
    Carried,
    /// It needs all of its operands at once, so each step has a single row.
    Whole,
}

/// What an operator is prepared with.
#[derive(Debug)]
pub struct Preparation<'a> {
    /// The instruction set that it will run on.
    pub isa: Isa,
    /// The plan's constants.
    pub constants: &'a Constants,
    /// Floats that the plan's operators may still spend on faster but larger forms of their weights.
    pub spare_floats: usize,
}

/// An operator that is ready to run.
pub struct Prepared {
    scratch_len: usize,
    run: Box<Run>,
    /// The channels in a block, if whole blocks of its result can be computed alone, and the code that does so.
    blocks: Option<(usize, Box<RunChannels>)>,
}

type Run = dyn Fn(Call<'_>, &[f32]) + Send + Sync;
type RunChannels = dyn Fn(Call<'_>, Range<usize>) + Send + Sync;

impl Footprint<'_> {
    /// A measure of the time that a step of `rows` rows takes: its `cost`, and every value that it touches.
    pub fn work(&self, cost: Cost, rows: usize) -> u64 {
        let values = self.operands.iter().map(|access| access.operand.values(access.reach.rows(rows)));
        values.chain(self.samples.map(|samples| samples as u64)).fold(cost.operations, u64::saturating_add)
    }
}

impl<'a> Footprint<'a> {
    /// The footprint of an operator that has `operands` and nothing else.
    pub(super) fn only(operands: impl IntoIterator<Item = Access<'a>>) -> Self {
        Self { operands: operands.into_iter().collect(), samples: None, constants: Vec::new(), packed_floats: 0 }
    }
}

impl<'a> Access<'a> {
    pub(super) fn new(name: &'static str, operand: &'a Operand, mode: Mode, reach: Reach) -> Self {
        Self { name, operand, mode, reach }
    }

    /// An `output` whose every row is computed from the same row of an `input`.
    pub(super) fn row_by_row(output: &'a Operand, input: &'a Operand) -> [Self; 2] {
        [
            Self::new("output", output, Mode::Write, Reach::SAME_ROW),
            Self::new("input", input, Mode::Read, Reach::SAME_ROW),
        ]
    }
}

impl Cost {
    /// The cost of an operator that only moves values.
    pub(super) const MOVES_ONLY: Self = Self { multiply_adds: 0, operations: 0 };

    /// The cost of doing this and `more`.
    pub(super) fn and(self, more: Self) -> Self {
        Self {
            multiply_adds: self.multiply_adds.saturating_add(more.multiply_adds),
            operations: self.operations.saturating_add(more.operations),
        }
    }

    /// The cost of a short formula on each value in `rows` rows of `operand`.
    pub(super) fn pass_over(operand: &Operand, rows: usize) -> Self {
        Self { multiply_adds: 0, operations: operand.values(rows).saturating_mul(16) }
    }

    /// The cost of as many multiply-adds as the product of `factors`, done the textbook way.
    pub(super) fn of_multiply_adds(factors: &[usize]) -> Self {
        Self { multiply_adds: product(factors), operations: product(factors) }
    }
}

impl Prepared {
    /// `run` is given each step and the window's samples. It must not allocate.
    pub(super) fn new(scratch_len: usize, run: impl Fn(Call<'_>, &[f32]) + Send + Sync + 'static) -> Self {
        Self { scratch_len, run: Box::new(run), blocks: None }
    }

    /// Lets threads share an operator whose result is one pixel. `run` computes some whole `block`s of its channels.
    pub(super) fn in_blocks(self, block: usize, run: impl Fn(Call<'_>, Range<usize>) + Send + Sync + 'static) -> Self {
        Self { blocks: Some((block, Box::new(run))), ..self }
    }

    pub(crate) fn channel_block(&self) -> Option<usize> {
        self.blocks.as_ref().map(|&(block, _)| block)
    }

    /// Runs one step of the network, or only some `channels` of it if it has [blocks](Self::channel_block).
    pub(crate) fn run_part(&self, call: Call<'_>, channels: Option<Range<usize>>) {
        match self.blocks.as_ref().zip(channels) {
            Some(((_, run), channels)) => run(call, channels),
            None => self.run(call, &[]),
        }
    }

    /// Floats of scratch that a step needs. The scratch starts on a cache line.
    pub fn scratch_len(&self) -> usize {
        self.scratch_len
    }

    /// Runs one step. It may panic if the step has not been verified.
    #[inline]
    pub fn run(&self, call: Call<'_>, samples: &[f32]) {
        (self.run)(call, samples);
    }
}

pub(super) fn product(factors: &[usize]) -> u64 {
    factors.iter().fold(1, |product, &factor| product.saturating_mul(factor as u64))
}
