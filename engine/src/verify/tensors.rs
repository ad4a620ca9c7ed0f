//! Checking a program's named tensors and its labels.

use std::collections::HashSet;

use crate::error::Error;
use crate::format::{LOGITS, Labels, Program, Screening, Tensor};
use crate::limits;

pub fn verify(program: &Program) -> Result<(), Error> {
    verify_places(program)?;
    verify_labels(program)
}

fn verify_places(program: &Program) -> Result<(), Error> {
    let stages = program.front_end.as_ref().map(|front_end| &front_end.stages[..]);
    for tensors in [&program.inputs, &program.outputs, stages.unwrap_or_default()] {
        limits::LAYERS.check(tensors.len())?;
        for tensor in tensors {
            limits::TENSOR_VALUES.check(tensor.size())?;
            let fits = tensor.size() > 0 && tensor.range().end <= program.arena_len;
            Error::require(fits, format_args!("tensor `{}` is empty or lies outside the arena", tensor.name))?;
        }
    }
    for tensors in [&program.inputs, stages.unwrap_or_default()] {
        let mut ranges: Vec<_> = tensors.iter().map(Tensor::range).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        Error::require(ranges.windows(2).all(|pair| pair[0].end <= pair[1].start), "two input tensors overlap")?;
    }
    // Outputs may share memory, so their sizes are not bounded by the arena's.
    limits::WORK.check(program.outputs.iter().map(Tensor::size).sum::<usize>())?;
    let computed: HashSet<_> = stages.unwrap_or(&program.inputs).iter().map(Tensor::range).collect();
    let all_computed = program.inputs.iter().all(|input| computed.contains(&input.range()));
    Error::require(all_computed, "the front end does not compute every input of the network")
}

fn verify_labels(program: &Program) -> Result<(), Error> {
    let Labels { names, healthy, critical, thresholds } = &program.labels;
    let logits = program.outputs.iter().find(|output| output.name == LOGITS);
    let is_autoencoder = matches!(program.screening, Screening::Reconstruction(_));
    let fit = if is_autoencoder || program.screening.writes_logits() {
        names.len() == 2 && thresholds.is_empty()
    } else {
        thresholds.is_empty() || thresholds.len() == names.len()
    };
    Error::require(fit, "the labels or their thresholds do not suit the model")?;
    Error::require(thresholds.iter().all(|threshold| (0.0..1.0).contains(threshold)), "a threshold is no probability")?;
    Error::require(
        is_autoencoder || names.is_empty() || logits.map(Tensor::size) == Some(names.len()),
        "labels and logits differ in number",
    )?;
    let known: HashSet<_> = names.iter().collect();
    Error::require(known.len() == names.len(), "a label appears twice")?;
    Error::require(healthy.iter().chain(critical).all(|label| known.contains(label)), "a marked label is unknown")
}
