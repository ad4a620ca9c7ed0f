//! Each kernel at sizes below, at and above every vector and tile, against the naive reference and within its bounds.

use corehum_compiler::{Options, Precision};
use corehum_engine::{Isa, Plan, Session};
use corehum_tests::model::Model;

use crate::bounds::assert_stays_in_bounds;

/// Around one to four vectors of 4, 8 and 16 lanes, and past the widest panel.
const CHANNELS: [usize; 22] = [1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17, 24, 31, 32, 33, 48, 49, 64, 65, 81];
/// Every remainder of tiles of six, seven and eight pixels.
const WIDTHS: std::ops::RangeInclusive<usize> = 1..=17;

/// Every width with a few channel counts, and every channel count with a few widths.
fn sizes() -> impl Iterator<Item = (usize, usize)> {
    let by_width = WIDTHS.flat_map(|width| [6, 16, 36].map(|channels| (channels, width)));
    by_width.chain(CHANNELS.into_iter().flat_map(|channels| [3, 14].map(|width| (channels, width))))
}

/// A model whose layer `x` is channels-last, as it is in the middle of a network.
fn image(channels: usize, rows: usize, width: usize) -> Model {
    let mut model = Model::new((channels * 1000 + rows * 100 + width) as u64);
    model.input("input", &[rows, width, channels]).layer("x", r#"op = "transpose", axes = [2, 0, 1]"#);
    model
}

fn check(model: &Model) {
    assert_stays_in_bounds(&model.assert_matches_reference());
}

#[test]
fn dense_convolution() {
    for (outputs, width) in sizes() {
        check(
            image(3, 3, width + 1).learnt("conv", r#"op = "conv""#, &[outputs, 3, 2, 2]).layer("out", r#"op = "relu""#),
        );
    }
}

#[test]
fn convolution_with_a_residual() {
    for (channels, width) in sizes() {
        let mut model = image(channels, 2, width);
        model
            .learnt("conv", r#"op = "conv""#, &[channels, channels, 1, 1])
            .layer("sum", r#"op = "add", inputs = ["conv", "x"]"#);
        check(model.layer("out", if width % 2 == 0 { r#"op = "hard_swish""# } else { r#"op = "tanh""# }));
    }
}

#[test]
fn grouped_convolution() {
    for groups in [2, 3, 4, 9] {
        for per_group in [1, 2, 3, 4, 5, 8, 9, 16, 17] {
            check(image(2 * groups, 3, 9).learnt(
                "conv",
                r#"op = "conv", padding = 1"#,
                &[groups * per_group, 2, 3, 3],
            ));
        }
    }
}

#[test]
fn narrow_convolution_in_pairs() {
    for width in WIDTHS {
        for (groups, per_group) in [(1, 1), (1, 3), (1, 7), (1, 16), (4, 2), (3, 4), (4, 8), (2, 5)] {
            check(image(8 * groups, 2, width).learnt("conv", r#"op = "conv""#, &[groups * per_group, 8, 1, 1]));
        }
    }
}

#[test]
fn toom_cook_convolution() {
    for taps in [3, 5] {
        for rows in 1..=13 {
            for (outputs, width) in [(4, 1), (6, 10), (17, 5), (8, 50)] {
                let keys = r#"op = "conv", padding = "same""#;
                check(image(8, rows, width).learnt("conv", keys, &[outputs, 8, taps, 3]));
                // A network's input is planar, which takes the transform's other path.
                let mut planar = Model::new(rows as u64);
                check(planar.input("x", &[8, rows + taps - 1, width + 2]).learnt(
                    "conv",
                    r#"op = "conv""#,
                    &[outputs, 8, taps, 3],
                ));
            }
        }
    }
}

#[test]
fn depthwise_convolution() {
    for (index, (channels, width)) in sizes().enumerate() {
        for (taps, stride) in [[(3, 1), (5, 2), (2, 1)], [(3, 2), (5, 1), (7, 3)]][index % 2] {
            let keys = format!(r#"op = "conv", stride = {stride}, padding = "same""#);
            check(image(channels, 3, width * stride).learnt("conv", &keys, &[channels, 1, 3, taps]));
        }
    }
}

#[test]
fn pooling_alone_and_fused() {
    for (index, (channels, width)) in sizes().enumerate() {
        let pool =
            [r#"op = "max_pool", kernel = 2"#, r#"op = "average_pool", kernel = 2"#, r#"op = "mean", axes = [1, 2]"#]
                [index % 3];
        check(image(channels, 5, 2 * width + 1).layer("pool", pool));
        check(image(2, 9, 2 * width + 1).learnt("conv", r#"op = "conv""#, &[channels, 2, 1, 1]).layer("pool", pool));
    }
}

#[test]
fn elementwise_and_softmax() {
    for (channels, width) in sizes() {
        let mut model = image(channels, 2, width);
        model.input("per_pixel", &[2, width]).layer("product", r#"op = "multiply", inputs = ["x", "per_pixel"]"#);
        check(
            model.layer("sum", r#"op = "add", inputs = ["product", "x"]"#).layer("out", r#"op = "softmax", axis = 0"#),
        );
    }
}

#[test]
fn softmax_of_values_whose_exponentials_overflow() {
    for channels in CHANNELS {
        let mut model = image(channels, 3, 5);
        check(model.layer("far", r#"op = "affine", scale = 128"#).layer("out", r#"op = "softmax", axis = 0"#));
    }
}

/// A ReLU follows, because it turns the minus infinity that a lost NaN may leave into a harmless-looking zero.
#[test]
fn no_operator_hides_an_overflow() {
    let simple = ["relu", "relu6", "leaky_relu", "sigmoid", "tanh", "silu", "hard_sigmoid", "hard_swish", "softmax"];
    let pools = ["'max_pool', kernel = 2", "'average_pool', kernel = 2", "'global_max_pool'", "'global_average_pool'"];
    for op in simple.map(|op| format!("'{op}'")).into_iter().chain(pools.map(String::from)) {
        let mut model = image(1, 2, 2);
        model.layer("huge", "op = 'affine', scale = 1e30").layer("opposite", "op = 'affine', scale = -1");
        model.layer("nan", "op = 'add', inputs = ['huge', 'opposite']").layer("y", &format!("op = {op}"));
        let program = model.layer("out", "op = 'relu'").compile().unwrap();
        for (isa, place) in Isa::available().flat_map(|isa| (0..4).map(move |place| (isa, place))) {
            let mut session = Session::new(&Plan::from_program(program.clone(), isa).unwrap());
            let input: [f32; 4] = std::array::from_fn(|at| if at == place { 1e30 } else { 0.0 });
            let output = session.forward(&[input]).unwrap().get("logits").unwrap();
            assert!(output.iter().any(|value| value.is_nan()), "{op} on {isa} lost a NaN at {place}: {output:?}");
        }
    }
}

#[test]
fn dense_layers_in_both_precisions() {
    for outputs in CHANNELS.into_iter().chain([127, 128, 129, 257, 300]) {
        let mut model = Model::new(outputs as u64);
        model.input("x", &[37]).layer("sparse", r#"op = "relu""#).learnt("fc", r#"op = "linear""#, &[outputs, 37]);
        check(&model);
        assert_stays_in_bounds(
            &model.assert_matches_reference_with(&Options { precision: Precision::F16, ..Options::default() }),
        );
    }
}

#[test]
fn lstm_across_block_and_chunk_edges() {
    let by_hidden = CHANNELS.into_iter().map(|hidden| (hidden, 4));
    for (hidden, time) in by_hidden.chain([1, 47, 48, 49, 97].map(|time| (5, time))) {
        let mut model = Model::new(hidden as u64);
        check(model.input("x", &[time, 3]).lstm_tensors("lstm", 3, hidden, 1, 2).layer("lstm", r#"op = "lstm""#));
    }
}

#[test]
fn saturated_lstm_gates_stay_finite() {
    let mut model = Model::new(0);
    model.input("x", &[60, 4]).layer("loud", r#"op = "affine", scale = 1e6"#).lstm_tensors("lstm", 4, 8, 1, 1);
    check(model.layer("lstm", r#"op = "lstm""#));
}
