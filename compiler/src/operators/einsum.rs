//! Sums of products in Einstein's notation, as transposes, sums and matrix products.

use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::graph::{GraphBuilder, NodeId};

/// Names an axis: by its letter, or by its distance from the end of an ellipsis, which is less than any letter.
type Label = u8;

/// A tensor with a label for each axis. One without labels is a single value.
struct Term {
    id: NodeId,
    labels: Vec<Label>,
}

impl GraphBuilder {
    /// The sum of products that `equation` states, as NumPy's `einsum` reads it. A term may not repeat a letter.
    pub fn einsum(&mut self, equation: &str, inputs: &[NodeId]) -> Result<NodeId, Error> {
        let equation = equation.replace(' ', "");
        let (sources, result) = equation.split_once("->").map_or((&equation[..], None), |(from, to)| (from, Some(to)));
        let count = sources.split(',').count();
        ensure!(count == inputs.len(), "it has {} inputs, and its equation has {count}", inputs.len());
        let mut terms = Vec::new();
        for (text, &id) in sources.split(',').zip(inputs) {
            let shape = self.shape(id);
            let labels = labels(text, shape.len().saturating_sub(text.replace("...", "").len()))?;
            ensure!(
                labels.len() == shape.len() || labels.is_empty() && shape == [1],
                "`{text}` does not fit {shape:?}"
            );
            terms.push(Term { id, labels });
        }
        let result = result_labels(result, &terms)?;

        let mut product = terms.remove(0);
        while !terms.is_empty() {
            let next = terms.remove(0);
            let later = terms.iter().flat_map(|term| &term.labels).chain(&result).copied().collect::<Vec<_>>();
            product = self.contract(product, next, &later)?;
        }
        let product = self.sum_all_but(product, &result)?;
        self.arrange(&product, &result.chunks(1).collect::<Vec<_>>())
    }

    /// Multiplies two terms, and sums over every label that is not `wanted`.
    fn contract(&mut self, left: Term, right: Term, wanted: &[Label]) -> Result<Term, Error> {
        let left = self.sum_all_but(left, &[wanted, &right.labels].concat())?;
        let right = self.sum_all_but(right, &[wanted, &left.labels].concat())?;
        let (shared, rows): (Vec<_>, Vec<_>) = left.labels.iter().partition(|label| right.labels.contains(label));
        let columns: Vec<_> = right.labels.iter().copied().filter(|label| !shared.contains(label)).collect();
        let (stack, summed): (Vec<_>, Vec<_>) = shared.iter().partition(|label| wanted.contains(label));

        let stacked = |first, second| Vec::from_iter(stack.chunks(1).chain([first, second]));
        let sides =
            [self.arrange(&left, &stacked(&rows, &summed))?, self.arrange(&right, &stacked(&summed, &columns))?];
        let id = if summed.is_empty() { self.multiply(sides[0], sides[1]) } else { self.matmul(sides[0], sides[1]) }?;
        let shape = [&self.shape(id)[..stack.len()], &self.lengths(&left, &rows), &self.lengths(&right, &columns)];
        Ok(Term { id: self.reshape_to(id, shape.concat())?, labels: [stack, rows, columns].concat() })
    }

    fn sum_all_but(&mut self, term: Term, wanted: &[Label]) -> Result<Term, Error> {
        let (labels, summed): (Vec<_>, Vec<_>) = term.labels.iter().partition(|label| wanted.contains(label));
        let id = if summed.is_empty() { term.id } else { self.sum(term.id, &term.axes(&summed), false)? };
        Ok(Term { id, labels })
    }

    /// `term` with one axis for each group of its labels.
    fn arrange(&mut self, term: &Term, groups: &[&[Label]]) -> Result<NodeId, Error> {
        let shape = groups.iter().map(|group| self.lengths(term, group).iter().product()).collect();
        let order = term.axes(&groups.concat());
        let turned = if order.is_sorted() { term.id } else { self.transpose(term.id, &order)? };
        if self.shape(turned) == shape { Ok(turned) } else { self.reshape_to(turned, shape) }
    }

    fn lengths(&self, term: &Term, labels: &[Label]) -> Vec<usize> {
        term.axes(labels).into_iter().map(|axis| self.shape(term.id)[axis as usize]).collect()
    }
}

impl Term {
    fn axes(&self, labels: &[Label]) -> Vec<isize> {
        labels
            .iter()
            .filter_map(|label| self.labels.iter().position(|own| own == label))
            .map(|at| at as isize)
            .collect()
    }
}

/// The labels in one term of an equation, whose ellipsis, if it has one, stands for `hidden` axes.
fn labels(text: &str, hidden: usize) -> Result<Vec<Label>, Error> {
    let (before, hidden, after) =
        text.split_once("...").map_or((text, 0, ""), |(before, after)| (before, hidden, after));
    let letters = [before, after].concat();
    let is_new = |(at, letter): (usize, char)| letter.is_ascii_alphabetic() && !letters[..at].contains(letter);
    ensure!(letters.char_indices().all(is_new), "its equation has `{text}`; expected letters, each once, and `...`");
    Ok(before.bytes().chain((0..hidden as Label).rev()).chain(after.bytes()).collect())
}

/// The labels of the result. Unless `text` states them, they are the ellipsis and then the letters that appear once.
fn result_labels(text: Option<&str>, terms: &[Term]) -> Result<Vec<Label>, Error> {
    let all: Vec<_> = terms.iter().flat_map(|term| term.labels.iter().copied()).collect();
    let count = |label: Label| all.iter().filter(|&&other| other == label).count();
    let implied: String = (b'A'..=b'z').filter(|&letter| count(letter) == 1).map(char::from).collect();
    let result = labels(text.unwrap_or(&format!("...{implied}")), (0..b'A').filter(|&axis| count(axis) > 0).count())?;
    ensure!(result.iter().all(|&label| count(label) > 0), "the result of its equation has a letter that no input has");
    Ok(result)
}

pub const READERS: &[(&str, Reader)] = &[("einsum", read_einsum)];

fn read_einsum(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { equation: String });
    builder.einsum(&equation, &layer.inputs)
}
