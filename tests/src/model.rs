//! Models made in memory, and their comparison with the naive reference.

use std::collections::BTreeMap;

use corehum_compiler::{Error, Options, Precision, compile, import, reference};
use corehum_engine::format::Program;
use corehum_engine::{Isa, Plan, Session};
use fastrand::Rng;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

/// A description and tensors under construction.
#[derive(Clone)]
pub struct Model {
    /// The source of its weights and test inputs.
    pub random: Rng,
    /// Each tensor's shape and values.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    inputs: Vec<(String, Vec<usize>)>,
    layers: Vec<String>,
    outputs: Vec<String>,
}

impl Model {
    /// An empty model.
    pub fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            tensors: BTreeMap::new(),
            inputs: Vec::new(),
            layers: Vec::new(),
            outputs: Vec::new(),
        }
    }

    /// Adds an input.
    pub fn input(&mut self, name: &str, shape: &[usize]) -> &mut Self {
        self.inputs.push((name.to_owned(), shape.to_vec()));
        self
    }

    /// Adds a layer with the given keys, beside its name.
    pub fn layer(&mut self, name: &str, keys: &str) -> &mut Self {
        self.layers.push(format!("    {{ name = \"{name}\", {keys} }},\n"));
        self
    }

    /// Whether the latest layer's operator is `op`.
    pub fn ends_with(&self, op: &str) -> bool {
        self.layers.last().is_some_and(|layer| layer.contains(&format!("op = \"{op}\"")))
    }

    /// Makes a layer an output under its own name.
    pub fn output(&mut self, layer: &str) -> &mut Self {
        self.outputs.push(format!("\"{layer}\" = \"{layer}\""));
        self
    }

    /// Adds a tensor of random values between `low` and `high`.
    pub fn tensor(&mut self, name: &str, shape: &[usize], low: f32, high: f32) -> &mut Self {
        let values = uniform(&mut self.random, shape.iter().product(), low, high);
        self.tensors.insert(name.to_owned(), (shape.to_vec(), values));
        self
    }

    /// Adds a weight tensor that keeps activations near unit size.
    pub fn weight(&mut self, name: &str, shape: &[usize]) -> &mut Self {
        let bound = (3.0 / shape[1..].iter().product::<usize>() as f32).sqrt();
        self.tensor(name, shape, -bound, bound)
    }

    /// Adds a convolution or a linear layer with its weight and bias.
    pub fn learnt(&mut self, name: &str, keys: &str, weight: &[usize]) -> &mut Self {
        self.weight(&format!("{name}.weight"), weight)
            .tensor(&format!("{name}.bias"), &weight[..1], -0.5, 0.5)
            .layer(name, keys)
    }

    /// Adds the tensors of a BatchNorm.
    pub fn norm_tensors(&mut self, name: &str, channels: usize) -> &mut Self {
        for (suffix, low, high) in
            [("weight", -1.5, 1.5), ("bias", -0.5, 0.5), ("running_mean", -0.5, 0.5), ("running_var", 0.5, 2.0)]
        {
            self.tensor(&format!("{name}.{suffix}"), &[channels], low, high);
        }
        self
    }

    /// Adds the tensors of an LSTM.
    pub fn lstm_tensors(
        &mut self,
        name: &str,
        features: usize,
        hidden: usize,
        layers: usize,
        directions: usize,
    ) -> &mut Self {
        self.recurrent_tensors(name, 4, [features, hidden], [layers, directions])
    }

    /// Adds the tensors of a recurrent layer with this many `gates`.
    pub fn recurrent_tensors(
        &mut self,
        name: &str,
        gates: usize,
        [features, hidden]: [usize; 2],
        [layers, directions]: [usize; 2],
    ) -> &mut Self {
        for layer in 0..layers {
            for direction in &["", "_reverse"][..directions] {
                let tensor = |kind: &str| format!("{name}.{kind}_l{layer}{direction}");
                self.weight(
                    &tensor("weight_ih"),
                    &[gates * hidden, if layer == 0 { features } else { directions * hidden }],
                );
                self.weight(&tensor("weight_hh"), &[gates * hidden, hidden]);
                self.tensor(&tensor("bias_ih"), &[gates * hidden], -0.5, 0.5).tensor(
                    &tensor("bias_hh"),
                    &[gates * hidden],
                    -0.5,
                    0.5,
                );
            }
        }
        self
    }

    /// The description.
    pub fn description(&self) -> String {
        let inputs: Vec<_> =
            self.inputs.iter().map(|(name, shape)| format!("{{ name = \"{name}\", shape = {shape:?} }}")).collect();
        let outputs = if self.outputs.is_empty() {
            String::new()
        } else {
            format!("outputs = {{ {} }}\n", self.outputs.join(", "))
        };
        format!("inputs = [{}]\nlayers = [\n{}]\n{outputs}", inputs.join(", "), self.layers.concat())
    }

    /// The self-describing safetensors file.
    pub fn file(&self) -> Vec<u8> {
        let views = self.tensors.iter().map(|(name, (shape, values))| {
            (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).unwrap())
        });
        safetensors::serialize(views, Some([(corehum_compiler::METADATA_KEY.to_owned(), self.description())].into()))
            .unwrap()
    }

    /// Compiles it with the default options.
    pub fn compile(&self) -> Result<Program, Error> {
        compile(self.file(), &Options::default())
    }

    /// Seeded values for each input.
    pub fn test_inputs(&self) -> Vec<Vec<f32>> {
        let mut random = self.random.clone();
        self.inputs.iter().map(|(_, shape)| uniform(&mut random, shape.iter().product(), -2.0, 2.0)).collect()
    }

    /// Asserts that the plan gives the reference's outputs, on every kernel set and on one thread or two.
    pub fn assert_matches_reference(&self) -> Program {
        self.assert_matches_reference_with(&Options::default())
    }

    /// Like [`Self::assert_matches_reference`], with other options.
    pub fn assert_matches_reference_with(&self, options: &Options) -> Program {
        let (file, inputs, context) = (self.file(), self.test_inputs(), self.description());
        let program = compile(&file, options).unwrap_or_else(|error| panic!("{error}\n{context}"));
        let expected = reference::evaluate(&import(&file, options).unwrap(), &inputs);
        let tolerance = if options.precision == Precision::F16 { 5e-3 } else { 1e-4 };
        for isa in Isa::available() {
            let plan = Plan::from_program(Program::from_bytes(&program.to_bytes()).unwrap(), isa).unwrap();
            let check = |outputs: corehum_engine::Tensors<'_>| {
                assert_eq!(outputs.iter().len(), expected.len());
                for ((tensor, found), expected) in outputs.iter().zip(&expected) {
                    assert_close(found, expected, tolerance, format_args!("`{}` on {isa} of\n{context}", tensor.name));
                }
            };
            // Running other values first shows that nothing carries over from one window to the next.
            let mut session = Session::new(&plan);
            let other_inputs: Vec<_> = inputs.iter().map(|input| vec![1e3; input.len()]).collect();
            session.forward(&other_inputs).unwrap();
            check(session.forward(&inputs).unwrap());
            let bits = |session: &mut Session| -> Vec<_> {
                session
                    .forward(&inputs)
                    .unwrap()
                    .iter()
                    .flat_map(|(_, values)| values)
                    .map(|value| value.to_bits())
                    .collect()
            };
            for threads in 2..=4 {
                let mut shared = Session::with_threads(&plan, threads).unwrap();
                if shared.threads() > 1 {
                    shared.forward(&other_inputs).unwrap();
                    assert!(bits(&mut shared) == bits(&mut session), "{threads} threads differ on {isa} of\n{context}");
                }
            }
        }
        program
    }
}

/// `count` values between `low` and `high`.
pub fn uniform(random: &mut Rng, count: usize, low: f32, high: f32) -> Vec<f32> {
    (0..count).map(|_| low + (high - low) * random.f32()).collect()
}

/// Asserts that no error passes `tolerance` times the largest expected magnitude, or times one if that is more.
pub fn assert_close<A, B>(found: &[A], expected: &[B], tolerance: f64, what: impl std::fmt::Display)
where
    A: Copy + Into<f64>,
    B: Copy + Into<f64>,
{
    assert_eq!(found.len(), expected.len(), "the length of {what}");
    let bound = tolerance * expected.iter().fold(1.0, |largest: f64, &value| largest.max(value.into().abs()));
    for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let (found, expected): (f64, f64) = (found.into(), expected.into());
        assert!((found - expected).abs() <= bound, "found {found} and expected {expected} at {index} of {what}");
    }
}
