//! A verified plan, ready to run on this CPU.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use corehum_kernels::ALIGNMENT;
use corehum_kernels::network::OVERREAD;

use crate::format::{LOGITS, Labels, Program, Tensor};
use crate::front_end::Pipeline;
use crate::screening::Screen;
use crate::{Error, Isa, limits, network};

/// A compiled model. It never changes, and a clone shares its weights.
#[derive(Clone)]
pub struct Plan(pub(crate) Arc<Prepared>);

pub(crate) struct Prepared {
    pub program: Program,
    pub isa: Isa,
    pub front_end: Option<Pipeline>,
    pub network: network::Network,
    pub screen: Screen,
    /// Floats in the arena, with room for a kernel to load a vector past its end.
    pub arena_len: usize,
    pub scratch_len: usize,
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
        limits::ARENA_BYTES.check(program.arena_len.saturating_mul(size_of::<f32>()))?;
        verify_tensors(&program)?;
        verify_labels(&program)?;
        let arena_len = (program.arena_len + OVERREAD).next_multiple_of(ALIGNMENT);
        let front_end = program.front_end.as_ref().map(|front_end| Pipeline::new(front_end, &program.constants, isa));
        let front_end = front_end.transpose()?;
        let network = network::Network::new(&program, isa)?;
        let screen = Screen::new(&program, isa)?;
        let scratch_len = front_end.as_ref().map_or(0, Pipeline::scratch_len).max(network.scratch_len());
        let scratch_len = scratch_len.max(screen.scratch_len());
        limits::SCRATCH_BYTES.check(scratch_len.saturating_mul(size_of::<f32>()))?;
        Ok(Self(Arc::new(Prepared { program, isa, front_end, network, screen, arena_len, scratch_len })))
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

    /// One label for each logit.
    pub fn labels(&self) -> &[String] {
        &self.program().labels.names
    }

    /// Samples in a second, or `None` for a model that takes tensors.
    pub fn rate(&self) -> Option<u32> {
        self.program().front_end.as_ref().map(|front_end| front_end.rate)
    }

    /// Samples in a window, or `None` for a model that takes tensors.
    pub fn window(&self) -> Option<usize> {
        self.program().front_end.as_ref().map(|front_end| front_end.window)
    }

    /// The channel or column that the plan was learnt on, if one was chosen: a name, or a number from 1.
    pub fn channel(&self) -> Option<&str> {
        self.program().channel.as_deref()
    }

    /// The tensors that the network takes.
    pub fn inputs(&self) -> &[Tensor] {
        &self.program().network.inputs
    }

    /// The tensors that the network gives.
    pub fn outputs(&self) -> &[Tensor] {
        &self.program().network.outputs
    }

    /// Every stage of the front end. The network's inputs are among them.
    pub fn stages(&self) -> &[Tensor] {
        self.program().front_end.as_ref().map_or(&[], |front_end| &front_end.tensors)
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

fn verify_tensors(program: &Program) -> Result<(), Error> {
    let stages = program.front_end.as_ref().map(|front_end| &front_end.tensors[..]);
    let network = &program.network;
    for tensors in [&network.inputs, &network.outputs, stages.unwrap_or_default()] {
        limits::LAYERS.check(tensors.len())?;
        for tensor in tensors {
            limits::TENSOR_VALUES.check(tensor.size())?;
            let fits = tensor.size() > 0 && tensor.range().end <= program.arena_len;
            Error::require(fits, format_args!("tensor `{}` is empty or lies outside the arena", tensor.name))?;
        }
    }
    for tensors in [&network.inputs, stages.unwrap_or_default()] {
        let mut ranges: Vec<_> = tensors.iter().map(Tensor::range).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        Error::require(ranges.windows(2).all(|pair| pair[0].end <= pair[1].start), "two input tensors overlap")?;
    }
    let computed: HashSet<_> = stages.unwrap_or(&network.inputs).iter().map(Tensor::range).collect();
    let all_computed = network.inputs.iter().all(|input| computed.contains(&input.range()));
    Error::require(all_computed, "the front end does not compute every input of the network")
}

fn verify_labels(program: &Program) -> Result<(), Error> {
    let Labels { names, healthy, critical } = &program.labels;
    let logits = program.network.outputs.iter().find(|output| output.name == LOGITS);
    Error::require(
        names.is_empty() || logits.map(Tensor::size) == Some(names.len()),
        "labels and logits differ in number",
    )?;
    let known: HashSet<_> = names.iter().collect();
    Error::require(known.len() == names.len(), "a label appears twice")?;
    Error::require(healthy.iter().chain(critical).all(|label| known.contains(label)), "a marked label is unknown")
}
