//! Seeded networks that mix every operator.

use corehum_compiler::{Activation, Options, import};

use crate::model::Model;

#[derive(Clone)]
struct Value {
    name: String,
    shape: Vec<usize>,
}

/// A network of about `layers` layers, whose values have at most about `size` numbers each.
pub fn random_network(seed: u64, layers: usize, size: usize) -> Model {
    let mut model = Model::new(seed);
    let mut values = Vec::new();
    for index in 0..model.random.usize(1..=2) {
        let (channels, rank) = (model.random.usize(1..=12), model.random.usize(2..=3).max(model.random.usize(2..=3)));
        let pixels = (size / 16).max(4);
        let rows =
            if rank == 2 { pixels.min(150) } else { model.random.usize(pixels.isqrt() / 2..=pixels.isqrt() * 2) };
        let value =
            Value { name: format!("x{index}"), shape: [channels, rows, (pixels / rows).max(1)][..rank].to_vec() };
        model.input(&value.name, &value.shape);
        values.push(value);
    }
    let inputs = values.len();
    while values.len() < inputs + layers {
        let (mut attempt, name) = (model.clone(), format!("l{}", values.len()));
        add_layer(&mut attempt, &name, &values);
        // Drawing freely and keeping what the importer accepts reaches corners that careful rules would miss.
        let graph = import(attempt.file(), &Options::default()).ok();
        match graph.map(|graph| graph.outputs().next().unwrap().1.to_vec()) {
            Some(shape) if shape.iter().product::<usize>() <= 2 * size => {
                model = attempt;
                values.push(Value { name, shape });
            }
            _ => model.random = attempt.random,
        }
    }
    for (index, value) in values.iter().enumerate().skip(inputs) {
        if index + 1 == values.len() || model.random.usize(0..8) == 0 {
            model.output(&value.name);
        }
    }
    model
}

fn add_layer(model: &mut Model, name: &str, values: &[Value]) {
    let mut random = model.random.fork();
    let latest = values.len() - 1;
    let Value { name: input, shape } = &values[if random.usize(0..5) == 0 { random.usize(0..=latest) } else { latest }];
    let other = &values[random.usize(latest.saturating_sub(4)..=latest)].name;
    let (rank, channels, last) = (shape.len(), shape[0], shape[shape.len() - 1]);
    let (axis, spatial) = (random.usize(0..rank), rank.clamp(2, 3) - 1);
    let mut numbers =
        |count: usize, choices: &[usize]| (0..count).map(|_| *random.choice(choices).unwrap()).collect::<Vec<_>>();
    let kernel = numbers(spatial, &[1, 2, 3, 3, 5]);
    let sliding =
        format!("stride = {:?}, padding = {:?}", numbers(spatial, &[1, 1, 2, 3]), numbers(2 * spatial, &[0, 0, 1, 2]));
    let dilation = format!("dilation = {:?}", numbers(spatial, &[1, 1, 2]));
    let width = numbers(1, &[1, 2, 3, 4, 6, 8, 12, 16, 17, 24, 32])[0];
    let from = |op: &str| format!("op = \"{op}\", input = \"{input}\"");
    let divisor = |random: &mut fastrand::Rng, of: usize| {
        *random.choice(&Vec::from_iter((1..=of).filter(|d| of.is_multiple_of(*d)))).unwrap()
    };

    // Some passes need a pair of operators that would seldom meet by chance.
    let choice = match random.usize(0..44) {
        choice if choice < 24 && model.ends_with("pad") => choice % 8,
        choice if choice < 12 && model.ends_with("concatenate") => 22,
        choice if choice < 20 && model.ends_with("conv_transpose") => [10, 43][choice % 2],
        choice if choice >= 34 && model.ends_with("conv") => 17,
        choice => choice,
    };
    let keys = match choice {
        choice @ 0..=7 => {
            let groups = [1, 1, channels, divisor(&mut random, channels)][choice % 4];
            let outputs = if choice % 4 == 2 { channels } else { width.next_multiple_of(groups) };
            let options = if choice < 4 { "padding = \"same\"".to_owned() } else { format!("{sliding}, {dilation}") };
            model.learnt(
                name,
                &format!("{}, {options}", from("conv")),
                &[&[outputs, channels / groups], &kernel[..]].concat(),
            );
            return;
        }
        8 => {
            model.learnt(name, &from("linear"), &[width, last]);
            return;
        }
        9 => {
            model
                .weight(&format!("{name}.0.weight"), &[&[channels, 1], &kernel[..]].concat())
                .norm_tensors(&format!("{name}.1"), channels);
            from("ghost")
        }
        10 | 11 => {
            let axis = if random.bool() { 0 } else { axis };
            model.norm_tensors(name, shape[axis]);
            format!("{}, axis = {axis}", from("batch_norm"))
        }
        12 => {
            let (op, gates) = random.choice([("lstm", 4), ("gru", 3)]).unwrap();
            model.recurrent_tensors(name, gates, [last, width], [random.usize(1..=2), random.usize(1..=2)]);
            format!("{}, output = '{}'", from(op), random.choice(["sequence", "final", "sequence_and_cell"]).unwrap())
        }
        13 => {
            format!("{}, kernel = {kernel:?}, {sliding}, {dilation}, ceil_mode = {}", from("max_pool"), random.bool())
        }
        14 => format!(
            "{}, kernel = {kernel:?}, {sliding}, ceil_mode = {}, count_include_pad = {}",
            from("average_pool"),
            random.bool(),
            random.bool()
        ),
        15 => format!("{}, kernel = {kernel:?}", from(if random.bool() { "max_pool" } else { "average_pool" })),
        16 if random.bool() => from(if random.bool() { "global_average_pool" } else { "global_max_pool" }),
        16 => format!(
            "{}, axes = {:?}, keep = {}",
            from(random.choice(["mean", "mean", "sum", "max"]).unwrap()),
            Vec::from_iter((0..rank).filter(|_| random.bool())),
            random.bool()
        ),
        17 | 18 => format!("op = \"add\", inputs = [\"{input}\", \"{other}\"]"),
        19 => format!("op = \"multiply\", inputs = [\"{other}\", \"{input}\"]"),
        20 | 21 => {
            format!("op = \"concatenate\", inputs = [\"{other}\", \"{input}\"], axis = {}", axis * random.usize(0..2))
        }
        22 => format!(
            "{}, axis = {axis}, start = {}, step = {}",
            from("slice"),
            random.usize(0..=shape[axis] / 2),
            random.usize(1..=2)
        ),
        23 => format!("{}, groups = {}", from("shuffle"), divisor(&mut random, channels)),
        24 => {
            let mut left = shape.iter().product();
            let mut take = |_| Some(divisor(&mut random, left)).inspect(|length| left /= length).unwrap() as isize;
            format!("{}, shape = {:?}", from("reshape"), Vec::from_iter((0..width % 4).map(&mut take).chain([-1])))
        }
        25 => {
            let mut axes = Vec::from_iter(0..rank);
            random.shuffle(&mut axes);
            format!("{}, axes = {axes:?}", from("transpose"))
        }
        26 if random.bool() => format!("{}, axis = {axis}", from("softmax")),
        26 => format!("{}, scale = 0.7, shift = -0.2", from("affine")),
        27 => {
            let mut margin = |axis: usize| {
                if axis == 0 && random.usize(0..4) > 0 { [0, 0] } else { [random.i32(0..3), random.i32(-1..5)] }
            };
            let margins: Vec<_> = (0..rank).map(&mut margin).collect();
            let mode = random.choice(["constant", "constant", "reflect", "replicate", "circular"]).unwrap();
            format!("{}, padding = {margins:?}, mode = '{mode}'", from("pad"))
        }
        28 => match random.usize(0..4) {
            0 => format!("{}, axes = {axis}", from("flip")),
            1 => format!(
                "{}, axis = {axis}, indices = {:?}",
                from("gather"),
                Vec::from_iter((0..width).map(|_| random.usize(..shape[axis])))
            ),
            2 => format!("{}, counts = {:?}", from("repeat"), Vec::from_iter((0..rank).map(|_| random.usize(1..=2)))),
            _ => format!(
                "{}, shape = {:?}",
                from("broadcast"),
                Vec::from_iter([2][..random.usize(..2)].iter().chain(shape).map(|&length| if length == 1 {
                    3
                } else {
                    length
                }))
            ),
        },
        29 => format!(
            "{}, size = {kernel:?}",
            from(if random.bool() { "adaptive_max_pool" } else { "adaptive_average_pool" })
        ),
        31 if random.bool() => {
            let inner = &shape[axis..];
            model.tensor(&format!("{name}.weight"), inner, -1.5, 1.5).tensor(&format!("{name}.bias"), inner, -0.5, 0.5);
            // With a small epsilon, nearly equal values would turn their rounding errors into results.
            format!("{}, eps = 0.05", from("layer_norm"))
        }
        30 if random.bool() => from("leaky_relu"),
        30 => {
            model.tensor(&format!("{name}.weight"), &[channels], -0.5, 0.5);
            from("prelu")
        }
        34 | 35 => {
            // The channels are on the second axis if the first holds frames.
            let frames = usize::from(rank == 4 || rank == 3 && random.usize(0..3) == 0);
            let (inputs, kernel) = (shape[frames], &[kernel[0], kernel[spatial - 1]][..rank.clamp(2, 4) - 1 - frames]);
            let groups = if random.bool() { 1 } else { divisor(&mut random, inputs) };
            let mut each =
                |range| format!("{:?}", Vec::from_iter(kernel.iter().map(|_| random.usize(Clone::clone(&range)))));
            let options = format!("stride = {}, padding = {}, groups = {groups}", each(1..4), each(0..3));
            let (added, dilation) = (each(0..3), if width % 3 == 0 { each(1..4) } else { "1".into() });
            let (op, added, weight) = if frames == 1 && choice == 34 {
                ("conv", String::new(), [width * groups, inputs / groups])
            } else {
                ("conv_transpose", format!(", output_padding = {added}"), [inputs, width])
            };
            model.weight(&format!("{name}.weight"), &[&weight, kernel].concat());
            model.tensor(&format!("{name}.bias"), &[width * groups], -0.5, 0.5);
            format!("{}, {options}, dilation = {dilation}{added}", from(op))
        }
        36 => {
            let op = random.choice(["subtract", "maximum", "minimum", "matmul"]).unwrap();
            format!("op = '{op}', inputs = ['{other}', '{input}']")
        }
        37 if random.bool() => format!("op = 'attention', inputs = ['{input}', '{input}', '{input}'], scale = 0.1"),
        37 => {
            let equations = ["...ik,...jk->...ij", "k...i,k...j->j...i", "...i,...i", "i...,j...->ij", "...ij,...jk"];
            format!(
                "op = 'einsum', inputs = ['{input}', '{input}'], equation = '{}'",
                random.choice(equations).unwrap()
            )
        }
        38 => {
            let axis = axis.min(1);
            model.tensor(&format!("{name}.weight"), &[shape[axis]], -1.5, 1.5);
            format!("{}, axis = {axis}, groups = {}, eps = 0.05", from("group_norm"), divisor(&mut random, shape[axis]))
        }
        39 => {
            let longer = |length: &usize| [length * 2, length * 3, length * 3 / 2, width][random.usize(..4)];
            let size = Vec::from_iter(shape[axis..].iter().map(longer));
            let mode = random.choice(["'nearest'", "'linear'", "'linear', align_corners = true"]).unwrap();
            format!("{}, size = {size:?}, mode = {mode}", from("upsample"))
        }
        40 => format!("{}, axis = {axis}, shift = {}", from("roll"), random.i32(-9..9)),
        41 => {
            let op = random.choice(["min", "variance", "norm"]).unwrap();
            format!("{}, axes = {:?}, keep = true", from(op), Vec::from_iter((0..rank).filter(|_| random.bool())))
        }
        42 if random.bool() => format!("{}, axis = {axis}", from("log_softmax")),
        42 => from("elu"),
        _ => {
            // The others jump, or grow without bound, and so would turn rounding errors into results.
            let is_steady = |name: &&str| !["sqrt", "exp", "log", "sign", "round", "floor"].contains(name);
            let names = Vec::from_iter(Activation::NAMED.iter().map(|(name, _)| *name).filter(is_steady));
            from(random.choice(names).unwrap())
        }
    };
    model.layer(name, &keys);
}
