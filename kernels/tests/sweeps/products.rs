//! The kernels that multiply activations by each other.

use corehum_kernels::network::attention::{Attention, Heads};
use corehum_kernels::network::product::Product;
use corehum_kernels::network::{Call, Channels, Grid, Grids};

use crate::case::{Case, INPUT, OTHER, OUTPUT};
use crate::{CHANNELS, layouts, sizes};

#[test]
fn products_of_matrices() {
    for (width, channels) in sizes() {
        for (index, depth) in [1, 5].into_iter().enumerate() {
            let sizes = [[width, channels], [width, depth], [depth, channels]];
            let [output, left, right] = sizes.map(|[width, channels]| layouts(width, channels)[index].clone());
            let case = Case::row_by_row(output, left, Some(right), 2).expecting(|case, [row, pixel, channel]| {
                (0..depth).map(|term| case.at(INPUT, [row, pixel, term]) * case.at(OTHER, [row, term, channel])).sum()
            });
            case.check(|isa, grids| {
                let kernel = Product::new(isa, grids).unwrap();
                (0, move |call: Call<'_>| kernel.run(call))
            });
        }
    }
}

/// The case's other operand holds each key's features, and then its value's.
fn check_attention(queries: usize, keys: usize, [features, outputs]: [usize; 2], scale: f32) {
    let [_, output] = layouts(queries, outputs);
    let mut case =
        Case::row_by_row(output, Grid::dense(queries, features), Some(Grid::dense(keys, features + outputs)), 2);
    for (head, query) in (0..2).flat_map(|head| (0..queries).map(move |query| (head, query))) {
        let term = |key, feature| case.at(INPUT, [head, query, feature]) * case.at(OTHER, [head, key, feature]);
        let score = |key| f64::from(scale) * (0..features).map(|feature| term(key, feature)).sum::<f64>();
        let scores: Vec<_> = (0..keys).map(score).collect();
        let weights =
            Vec::from_iter(scores.iter().map(|own| 1.0 / scores.iter().map(|x| (x - own).exp()).sum::<f64>()));
        for output in 0..outputs {
            let terms = (0..keys).map(|key| weights[key] * case.at(OTHER, [head, key, features + output]));
            case.expect(OUTPUT, [head, query, output], terms.sum());
        }
    }
    case.check(|isa, grids| {
        let part = |count| Grid { channels: Channels::Run(count), ..grids.other.clone().unwrap() };
        let heads = Heads { grids: Grids { other: Some(part(features)), ..grids.clone() }, values: part(outputs) };
        let kernel = Attention::new(isa, &heads, scale).unwrap();
        (kernel.scratch_len(), move |call: Call<'_>| {
            let offsets = [call.offsets, &[call.offsets[OTHER] + features]].concat();
            kernel.run(Call { offsets: &offsets, ..call });
        })
    });
}

#[test]
fn attention_even_with_scores_whose_exponentials_overflow() {
    for (index, count) in CHANNELS.into_iter().enumerate() {
        check_attention(count, 1 + index, [3, 5], 0.5);
        check_attention(9, 7, [count, CHANNELS[CHANNELS.len() - 1 - index]], 0.2);
    }
    check_attention(20, 9, [1, 4], 32.0);
}
