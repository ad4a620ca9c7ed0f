//! A verified plan, ready to run on this CPU.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use corehum_kernels::ALIGNMENT;
use corehum_kernels::network::OVERREAD;

use crate::format::{FrontEnd, Program, Tensor};
use crate::screening::Screen;
use crate::steps::Layers;
use crate::{Error, Isa, limits};

/// A compiled model. It never changes, and a clone shares its weights.
#[derive(Clone)]
pub struct Plan(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub program: Program,
    pub isa: Isa,
    pub layers: Layers,
    pub screen: Screen,
    /// Floats in the arena, with room for a kernel to load a vector past its end.
    pub arena_len: usize,
    pub scratch_len: usize,
}

impl Loaded {
    pub fn run(&self, steps: Range<usize>, samples: &[f32], arena: &mut [f32], scratch: &mut [f32]) {
        self.layers.run(&self.program, steps, samples, arena, scratch);
    }

    /// Runs one step, on its own channel of the `window` if it belongs to the front end.
    pub fn run_step(&self, step: usize, window: &[f32], arena: &mut [f32], scratch: &mut [f32]) {
        let front_end = self.program.front_end.as_ref().filter(|front_end| step < front_end.steps);
        let samples = front_end.map_or(0..0, |front_end| front_end.samples_of(step));
        self.run(step..step + 1, &window[samples], arena, scratch);
    }
}

impl Plan {
    /// Reads and verifies a plan file. Nothing refers to the file afterwards, so it may be replaced.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = std::fs::File::open(path).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
        Self::from_program(Program::read(file, path)?, Isa::from_environment()?)
    }

    /// Verifies a plan that is already in memory, whether embedded or mapped. The bytes need no alignment.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::from_program(Program::from_bytes(bytes)?, Isa::from_environment()?)
    }

    /// Verifies `program`, and packs its weights for `isa`.
    pub fn from_program(program: Program, isa: Isa) -> Result<Self, Error> {
        let layers = Layers::prepare(&program, isa)?;
        let screen = Screen::new(&program, isa)?;
        let arena_len = (program.arena_len + OVERREAD).next_multiple_of(ALIGNMENT);
        let scratch_len = layers.scratch_len().max(screen.scratch_len());
        limits::SCRATCH_BYTES.check(scratch_len.saturating_mul(size_of::<f32>()))?;
        Ok(Self(Arc::new(Loaded { program, isa, layers, screen, arena_len, scratch_len })))
    }

    /// Reads a plan or a model file whole, unless it is past the limit on file size.
    pub fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
        let failed = |cause| Error::Read { path: path.to_owned(), cause };
        let file = std::fs::File::open(path).map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len();
        limits::FILE_BYTES.check(size)?;
        let mut bytes = Vec::with_capacity(size as usize);
        // A pipe or a device states no size.
        file.take(limits::FILE_BYTES.most + 1).read_to_end(&mut bytes).map_err(failed)?;
        limits::FILE_BYTES.check(bytes.len())?;
        Ok(bytes)
    }

    /// The plan as plain data. Its [`to_bytes`](Program::to_bytes) is the plan file.
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The instruction set that its kernels use.
    pub fn isa(&self) -> Isa {
        self.0.isa
    }

    /// One label for each of a diagnosis's logits.
    pub fn labels(&self) -> &[String] {
        &self.program().labels.names
    }

    /// Samples in a second, or `None` for a model that takes tensors.
    pub fn rate(&self) -> Option<u32> {
        self.program().front_end.as_ref().map(|front_end| front_end.rate)
    }

    /// Samples of each channel in a window, or `None` for a model that takes tensors.
    pub fn window(&self) -> Option<usize> {
        self.program().front_end.as_ref().map(|front_end| front_end.window)
    }

    /// Channels in a window, such as 3 for a three-axis accelerometer.
    pub fn channels(&self) -> usize {
        self.program().front_end.as_ref().map_or(1, |front_end| front_end.channels)
    }

    /// Samples in a window over all of its channels, or `None` for a model that takes tensors.
    ///
    /// A window holds all samples of its first channel, then all of its second, and so on.
    pub fn window_len(&self) -> Option<usize> {
        self.program().front_end.as_ref().map(FrontEnd::window_len)
    }

    /// The channel or column that the plan was learnt on, if one was chosen: a name, a number from 1, or several with
    /// commas between them.
    pub fn channel(&self) -> Option<&str> {
        self.program().channel.as_deref()
    }

    /// What the recordings called the channel with this index, or else its number from 1.
    pub fn channel_name(&self, index: usize) -> String {
        let names = self.channel().filter(|names| names.split(',').count() == self.channels());
        names.and_then(|names| names.split(',').nth(index)).map_or_else(|| (index + 1).to_string(), str::to_owned)
    }

    /// The tensors that the network takes.
    pub fn inputs(&self) -> &[Tensor] {
        &self.program().inputs
    }

    /// The tensors that the network gives.
    pub fn outputs(&self) -> &[Tensor] {
        &self.program().outputs
    }

    /// Every stage of the front end. The network's inputs are among them.
    pub fn stages(&self) -> &[Tensor] {
        self.program().stages()
    }

    /// Bytes in the arena, which is the same on every CPU.
    pub fn arena_bytes(&self) -> usize {
        self.program().arena_len * size_of::<f32>()
    }

    /// Floats that [`Session::in_memory`](crate::Session::in_memory) needs: the arena, and this CPU's scratch.
    pub fn session_len(&self) -> usize {
        ALIGNMENT + self.0.arena_len + self.0.scratch_len + self.labels().len()
    }
}

impl std::fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Plan")
            .field("isa", &self.isa().name())
            .field("labels", &self.labels())
            .finish_non_exhaustive()
    }
}
