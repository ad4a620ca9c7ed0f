//! Each kernel alone, as a model of one layer or a front end of one transform, at sizes that the bundled models use.

use std::hint::black_box;
use std::time::Duration;

use corehum_compiler::{Options, Precision, compile_front_end, prepare};
use corehum_engine::{Isa, LayerSummary, Plan, Session};
use corehum_tests::model::{Model, uniform};

use crate::{Criterion, measure};

pub fn bench(criterion: &mut Criterion, isa: Isa) {
    let mut network = |name: &str, model: &Model, precision| layer(criterion, isa, name, model, precision);

    let padded = "padding = 1";
    let convolutions: [(_, &[usize], _, &[usize]); 9] = [
        ("conv 3x3, 1 to 16, stride 2", &[1, 64, 256], "padding = 1, stride = 2", &[16, 1, 3, 3]),
        ("conv 3x3, 64 to 64", &[64, 28, 28], padded, &[64, 64, 3, 3]),
        ("conv 5x5, 3 to 6", &[3, 64, 64], "padding = 0", &[6, 3, 5, 5]),
        ("conv 5x5, 6 to 16", &[6, 30, 30], "padding = 0", &[16, 6, 5, 5]),
        ("conv 1x1, 128 to 128", &[128, 25, 16], "padding = 0", &[128, 128, 1, 1]),
        ("conv 1x1, 64 in 4 groups", &[64, 50, 32], "groups = 4", &[64, 16, 1, 1]),
        ("depthwise 3x3, 32", &[32, 50, 32], padded, &[32, 1, 3, 3]),
        ("depthwise 3x3, 32, stride 2", &[32, 50, 64], "padding = 1, stride = 2", &[32, 1, 3, 3]),
        ("conv 1-D of 64, stride 16", &[1, 16_000], "stride = 16", &[16, 1, 64]),
    ];
    for (name, input, keys, weight) in convolutions {
        network(name, with_input(input).learnt("layer", &format!("op = \"conv\", {keys}"), weight), Precision::F32);
    }

    let mut transposed = with_input(&[32, 16, 16]);
    transposed.weight("layer.weight", &[32, 16, 4, 4]).layer("layer", "op = 'conv_transpose', stride = 2, padding = 1");
    network("transposed conv 4x4, 32 to 16", &transposed, Precision::F32);

    for (name, shape, keys) in [
        ("matmul, 4 of 64x64", [4, 64, 64], "op = 'matmul', inputs = ['input', 'input']"),
        ("attention, 4 heads of 64x16", [4, 64, 16], "op = 'attention', inputs = ['input', 'input', 'input']"),
    ] {
        network(name, with_input(&shape).layer("layer", keys), Precision::F32);
    }

    // Its input has no zeros, so there is nothing to skip.
    let mut dense = with_input(&[2704]);
    dense.learnt("layer", "op = \"linear\"", &[126, 2704]);
    network("dense, 2704 to 126", &dense, Precision::F32);
    network("dense, 2704 to 126, f16", &dense, Precision::F16);

    let mut lstm = with_input(&[398, 20]);
    lstm.lstm_tensors("layer", 20, 64, 1, 2).layer("layer", "op = \"lstm\", output = \"final\"");
    network("BiLSTM, 20 to 64", &lstm, Precision::F32);
    let mut gru = with_input(&[398, 20]);
    gru.recurrent_tensors("layer", 3, [20, 64], [1, 2]).layer("layer", "op = 'gru', output = 'final'");
    network("BiGRU, 20 to 64", &gru, Precision::F32);

    for (name, keys) in [
        ("max pool 2x2", "op = \"max_pool\", kernel = 2"),
        ("average pool 2x2", "op = \"average_pool\", kernel = 2"),
        ("mean", "op = \"mean\", axes = [1, 2]"),
        ("sigmoid", "op = \"sigmoid\""),
        ("softmax", "op = \"softmax\", axis = 0"),
        ("GELU", "op = 'gelu'"),
        ("ELU", "op = 'elu'"),
        ("softplus", "op = 'softplus'"),
        ("Mish", "op = 'mish'"),
        ("exp", "op = 'exp'"),
        ("log", "op = 'log'"),
        ("sqrt", "op = 'sqrt'"),
        ("sign", "op = 'sign'"),
        ("power", "op = 'power', exponent = 0.3"),
        ("divide", "op = 'divide', inputs = ['input', 'input']"),
        ("maximum", "op = 'maximum', inputs = ['input', 'input']"),
        ("less", "op = 'less', inputs = ['input', 'input']"),
        ("where", "op = 'where', inputs = ['input', 'input', 'input']"),
        ("variance", "op = 'variance', axes = 2"),
        ("vector norm", "op = 'norm', axes = 2"),
        ("layer norm", "op = 'layer_norm'"),
        ("group norm", "op = 'group_norm', groups = 8"),
        ("adaptive max pool to 7x7", "op = 'adaptive_max_pool', size = 7"),
        ("linear upsampling", "op = 'upsample', size = [100, 64], mode = 'linear'"),
    ] {
        network(&format!("{name}, 32x50x32"), with_input(&[32, 50, 32]).layer("layer", keys), Precision::F32);
    }

    for (name, keys) in [
        ("transpose", "op = 'transpose', axes = [1, 2, 0]"),
        ("nearest upsampling", "op = 'upsample', size = [100, 64]"),
        ("roll", "op = 'roll', axis = 1, shift = 5"),
        ("reflect padding", "op = 'pad', padding = [[0, 0], [8, 8], [0, 0]], mode = 'reflect'"),
    ] {
        network(&format!("{name}, 32x50x32"), with_input(&[32, 50, 32]).layer("layer", keys), Precision::F32);
    }

    let stft = r#"{ op = "stft", length = 400, hop = 160, fft = 512 }"#;
    let cwt = r#"op = "cwt", wavelet = "cmor3-3", frequencies = { from = 4000, to = 15.625, count = 256 }"#;
    for (name, rate, window, stages) in [
        ("log spectrogram", 16_000, 64_000, format!(r#"{stft}, {{ op = "spectrogram", log = {{ offset = 1e-8 }} }}"#)),
        ("mel spectrogram", 16_000, 64_000, format!(r#"{stft}, {{ op = "mel", bands = 24 }}"#)),
        ("CWT, hop 5", 8_000, 1_280, format!("{{ {cwt}, hop = 5, pool = [4, 4] }}")),
        ("CWT, as PyWavelets", 8_000, 1_280, format!("{{ {cwt}, pool = [4, 20], pywavelets = {{ precision = 12 }} }}")),
    ] {
        transform(criterion, isa, name, &format!("[front_end]\nrate = {rate}\nwindow = {window}\nstages = [{stages}]"));
    }
}

fn with_input(shape: &[usize]) -> Model {
    let mut model = Model::new(1);
    model.input("input", shape);
    model
}

/// Times the layer alone, without the copies that turn PyTorch's layout into the kernels' and back.
/// A layer that only copies is timed whole.
fn layer(criterion: &mut Criterion, isa: Isa, name: &str, model: &Model, precision: Precision) {
    let plan = prepare(model.file(), &Options { precision, ..Options::default() }, isa).unwrap();
    let (mut session, inputs) = (Session::new(&plan), model.test_inputs());
    let is_work = |layer: &LayerSummary| !["copy", "fill"].contains(&layer.kernel.as_str());
    let mut run = || -> Duration {
        let steps = session.profile_forward(&inputs).unwrap();
        let only_copies = !steps.iter().any(|step| is_work(&step.layer));
        steps.iter().filter(|step| only_copies || is_work(&step.layer)).map(|step| step.time).sum()
    };
    measure(criterion, "kernel", name, plan.summary(), |bencher| {
        bencher.iter_custom(|iterations| (0..iterations).map(|_| run()).sum());
    });
}

fn transform(criterion: &mut Criterion, isa: Isa, name: &str, description: &str) {
    let plan = Plan::from_program(compile_front_end(description).unwrap(), isa).unwrap();
    let samples = uniform(&mut Model::new(1).random, plan.window().unwrap(), -1.0, 1.0);
    let mut session = Session::new(&plan);
    measure(criterion, "kernel", name, plan.summary(), |bencher| {
        bencher.iter(|| _ = black_box(session.features(&samples).unwrap()));
    });
}
