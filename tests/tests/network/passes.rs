//! Each pass alone against the unfused reference, and what the whole compiler makes of typical blocks.

use corehum_compiler::{Graph, Options, import, passes, reference};
use corehum_engine::format::{Layer, Program};
use corehum_engine::operators::Operator;
use corehum_tests::model::{Model, assert_close};
use corehum_tests::random_network::random_network;

type Pass = fn(&mut Graph);

const PASSES: [(&str, Pass); 9] = [
    ("fuse_attention", passes::fuse_attention),
    ("slice_before_concatenating", passes::slice_before_concatenating),
    ("cancel_rearrangements", passes::cancel_rearrangements),
    ("fold_padding", passes::fold_padding),
    ("fold_affine_into_producer", passes::fold_affine_into_producer),
    ("fold_affine_into_consumer", passes::fold_affine_into_consumer),
    ("fuse_residual", passes::fuse_residual),
    ("fuse_activation", passes::fuse_activation),
    ("fuse_pooling", passes::fuse_pooling),
];

#[test]
fn each_pass_fires_and_keeps_the_outputs() {
    let mut fired = [0; PASSES.len()];
    for seed in 0..300 {
        let model = random_network(seed, 10, 300);
        let (file, inputs) = (model.file(), model.test_inputs());
        let pruned = || {
            let mut graph = import(&file, &Options::default()).unwrap();
            passes::remove_unused(&mut graph);
            graph
        };
        let (expected, nodes) =
            (reference::evaluate(&import(&file, &Options::default()).unwrap(), &inputs), pruned().node_count());
        for ((name, pass), fired) in PASSES.iter().zip(&mut fired) {
            let mut rewritten = pruned();
            pass(&mut rewritten);
            if rewritten.node_count() < nodes {
                *fired += 1;
                for (found, expected) in reference::evaluate(&rewritten, &inputs).iter().zip(&expected) {
                    assert_close(found, expected, 1e-5, format_args!("{name} on\n{}", model.description()));
                }
            }
        }
    }
    assert!(fired.iter().all(|&count| count >= 3), "{fired:?}");
}

/// The plan's layers, without those that only keep up buffers.
fn kernels(program: &Program) -> Vec<String> {
    let layers =
        program.layers.iter().filter(|layer| !matches!(layer.operator, Operator::Fill(_) | Operator::Slide(_)));
    let label = |layer: &Layer| match layer.operator {
        Operator::Gather(_) => format!("copy for {}", layer.name),
        _ => std::iter::once(&layer.name).chain(&layer.fused).cloned().collect::<Vec<_>>().join("+"),
    };
    layers.map(label).collect()
}

#[test]
fn a_residual_block_and_its_pooling_are_two_kernels() {
    let mut model = Model::new(0);
    model.input("x", &[4, 12, 14]).norm_tensors("in", 4).layer("in", r#"op = "batch_norm""#);
    model.learnt("a", r#"op = "conv""#, &[8, 4, 3, 3]).learnt("b", r#"op = "conv", padding = 1"#, &[8, 8, 3, 3]);
    model
        .norm_tensors("norm", 8)
        .layer("norm", r#"op = "batch_norm""#)
        .layer("sum", r#"op = "add", inputs = ["a", "norm"]"#);
    model.layer("relu", r#"op = "relu""#).layer("mean", r#"op = "mean", axes = [1, 2]"#);
    assert_eq!(kernels(&model.assert_matches_reference()), ["a+in", "b+norm+sum+relu+mean"]);
}

#[test]
fn concatenate_shuffle_slice_transpose_and_flatten_cost_no_copy() {
    let mut model = Model::new(0);
    model.input("x", &[3, 7, 9]).learnt("a", r#"op = "conv""#, &[6, 3, 1, 1]).learnt(
        "b",
        r#"op = "conv", padding = 1"#,
        &[6, 1, 3, 3],
    );
    model
        .layer("both", r#"op = "concatenate", inputs = ["a", "b"]"#)
        .layer("shuffled", r#"op = "shuffle", groups = 4"#);
    model.layer("part", r#"op = "slice", start = 2"#).learnt("c", r#"op = "conv", padding = 1"#, &[4, 5, 3, 3]);
    model.layer("turned", r#"op = "transpose", axes = [2, 0, 1]"#).layer("flat", r#"op = "flatten""#);
    model.learnt("fc", r#"op = "linear""#, &[5, 4 * 7 * 9]);
    assert_eq!(kernels(&model.assert_matches_reference()), ["a", "b", "c", "fc"]);
}

#[test]
fn zero_padding_goes_into_the_convolution_after_it() {
    let mut model = Model::new(0);
    model.input("x", &[4, 6, 7]).learnt("a", r#"op = "conv""#, &[4, 4, 1, 1]);
    model.layer("pad", r#"op = "pad", padding = [[0, 0], [0, 1], [2, 1]]"#).learnt(
        "b",
        r#"op = "conv", padding = 1"#,
        &[2, 4, 3, 3],
    );
    assert_eq!(
        kernels(&model.layer("mean", r#"op = "mean", axes = [1, 2]"#).assert_matches_reference()),
        ["a", "b+pad+mean"]
    );
}

#[test]
fn a_normalisation_between_two_transpositions_goes_into_the_lstm() {
    let mut model = Model::new(0);
    model.input("x", &[9, 3]).layer("there", r#"op = "transpose", axes = [1, 0]"#).norm_tensors("norm", 3);
    model.layer("norm", r#"op = "batch_norm""#).layer("back", r#"op = "transpose", axes = [1, 0]"#);
    model.lstm_tensors("lstm", 3, 4, 1, 2).layer("lstm", r#"op = "lstm", output = "final""#);
    // The other direction is never needed.
    model.layer("forwards", r#"op = "slice", end = 4"#);
    assert_eq!(kernels(&model.assert_matches_reference()), ["lstm.l0+norm", "lstm.l0"]);
}

#[test]
fn more_runs_of_indices_than_can_be_copied_go_through_a_table() {
    let mut model = Model::new(0);
    model.input("x", &[2, 700]).layer("flip", r#"op = "flip", axes = 1"#);
    assert_eq!(kernels(&model.assert_matches_reference()), ["copy for flip"]);
}

#[test]
fn normalisation_stays_apart_from_a_padded_convolution() {
    let mut model = Model::new(0);
    model.input("x", &[1, 6, 7]).norm_tensors("norm", 1).layer("norm", r#"op = "batch_norm""#);
    model.learnt("conv", r#"op = "conv", padding = 1"#, &[1, 1, 3, 3]);
    assert_eq!(kernels(&model.assert_matches_reference()), ["norm", "conv"]);
}

#[test]
fn a_chain_runs_in_bands_and_never_holds_a_whole_activation() {
    let mut model = Model::new(0);
    model.input("x", &[1, 300, 64]).learnt("a", r#"op = "conv", padding = 1"#, &[16, 1, 3, 3]);
    model.weight("ghost.0.weight", &[16, 1, 5, 3]).norm_tensors("ghost.1", 16).layer("ghost", r#"op = "ghost""#);
    model.layer("pool", r#"op = "max_pool", kernel = 3, stride = 2, padding = 1"#);
    model.learnt("b", r#"op = "conv", padding = 1"#, &[4, 32, 3, 3]).layer("mean", r#"op = "mean", axes = [1, 2]"#);
    assert!(model.assert_matches_reference().arena_len < 16 * 300 * 64 / 2);
}

#[test]
fn an_lstm_never_holds_the_gates_of_every_step() {
    let mut model = Model::new(0);
    model.input("x", &[500, 2]).lstm_tensors("lstm", 2, 8, 1, 2).layer("lstm", r#"op = "lstm", output = "final""#);
    assert!(model.assert_matches_reference().arena_len < 500 * 4 * 8 / 4);
}

#[test]
fn independent_branches_are_found() {
    for join in [r#"op = "concatenate", inputs = ["left", "right"]"#, r#"op = "multiply", inputs = ["left", "right"]"#]
    {
        for size in [1, 24] {
            let mut model = Model::new(0);
            model.input("x", &[16, 24, 24]);
            for side in ["left", "right"] {
                model.learnt(&format!("{side}.conv"), r#"op = "conv", input = "x", padding = 1"#, &[28, 16, 3, 3]);
                model.layer(side, if size == 1 { r#"op = "global_average_pool""# } else { r#"op = "relu""# });
            }
            model.layer("join", join).learnt(
                "out",
                r#"op = "conv""#,
                &[2, if join.contains("concatenate") { 56 } else { 28 }, 1, 1],
            );
            // Two threads cannot share the rows of a concatenated image.
            let shares_an_image = size > 1 && join.contains("concatenate");
            assert_eq!(model.assert_matches_reference().branches.is_none(), shares_an_image);
        }
    }
}
