//! A window of several channels is what each would be alone.

use corehum_compiler::compile_front_end;
use corehum_engine::stream::{Excerpt, Stream, Windowing};
use corehum_engine::{Isa, Plan, Session, Status};
use corehum_recording::Recording;
use corehum_tests::allocations::{Counting, on_this_thread};
use corehum_tests::model::{Model, assert_close};

use crate::{WINDOW, noise, plan, product};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const STAGES: &str = "[
    { op = 'samples' },
    { op = 'stft', length = 64, hop = 31 },
    { op = 'spectrogram', log = { floor = 1e-9, relative = true } },
    { op = 'mel', input = 'stft', bands = 9, log = { floor = 1e-9 } },
    { op = 'dct', count = 5 },
    { op = 'dynamics' },
    { op = 'cwt', wavelet = 'cmor3-3', frequencies = [900, 500, 300], hop = 7 },
    { op = 'image', colours = 'viridis' },
    { op = 'resize', size = [5, 11] },
    { op = 'periodogram' },
    { op = 'harmonics', mains = 400, count = 3 },
]";

#[test]
fn every_stage_holds_each_channel_as_a_front_end_of_one_gives_it() {
    let window: Vec<_> =
        (0..3).flat_map(|seed| noise(701, seed).into_iter().map(move |x| x * (seed + 1) as f32)).collect();
    for isa in Isa::available() {
        let [mut one, mut three] = [1, 3].map(|channels| {
            let keys = format!("rate = 8000, window = 701, channels = {channels}, level = 'mean', pre_emphasis = 0.5");
            let program = compile_front_end(&format!("[front_end]\n{}\nstages = {STAGES}", keys.replace(", ", "\n")));
            Session::new(&Plan::from_program(program.unwrap(), isa).unwrap())
        });
        let stacked = three.features(&window).unwrap();
        for (channel, samples) in window.chunks(701).enumerate() {
            for ((stage, alone), (_, all)) in one.features(samples).unwrap().iter().zip(stacked.iter()) {
                assert_eq!(all.chunks(alone.len()).nth(channel), Some(alone), "{} on {isa}", stage.name);
            }
        }
        let shape = |name: &str| stacked.iter().find(|(stage, _)| stage.name == name).unwrap().0.shape.clone();
        let expected = [vec![3, 701], vec![3, 21, 9], vec![3, 21, 5], vec![9, 5, 11]];
        assert_eq!(["samples", "mel", "dct", "resize"].map(shape), expected);
        assert!(three.features(&window[..701]).is_err());
    }
}

fn model() -> Model {
    Model::new(1).weight("classify.weight", &[2, 3 * WINDOW]).clone()
}

/// A linear classifier on the bare samples, so that any sample out of place changes the logits.
fn linear_plan() -> Plan {
    let description = format!(
        "front_end = {{ rate = 8000, window = {WINDOW}, channels = 3, stages = [{{ op = 'samples' }}] }}
         layers = [{{ op = 'flatten' }}, {{ name = 'classify', op = 'linear' }}]"
    );
    plan(&model(), &description)
}

fn excerpts(frames: &[f32], rate: f64, windowing: Windowing) -> Vec<Excerpt> {
    let recording = Recording::from_frames(frames.to_vec(), windowing.channels, rate, None).unwrap();
    recording.windows(&windowing).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_stream_of_frames_in_any_chunks_gives_each_channel_its_own_windows_without_allocating() {
    let (plan, model) = (linear_plan(), model());
    let mut session = Session::new(&plan);
    for seed in 0..60 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (frames, rate) = (noise(3 * random.usize(150..900), seed), random.choice([8e3, 7_990.0, 16e3]).unwrap());
        let windowing = Windowing { stride: random.usize(1..3 * WINDOW), ..Windowing::of(&plan).unwrap() };
        let alone = [0, 1, 2].map(|channel| {
            let samples: Vec<_> = frames.iter().copied().skip(channel).step_by(3).collect();
            excerpts(&samples, rate, Windowing { channels: 1, ..windowing })
        });
        let expected: Vec<_> =
            (0..alone[0].len()).map(|index| alone.each_ref().map(|own| own[index].samples()).concat()).collect();

        let copies = excerpts(&frames, rate, windowing);
        assert_eq!(Vec::from_iter(copies.iter().map(Excerpt::samples)), expected, "seed {seed}");
        for (index, copy) in copies.iter().enumerate() {
            assert_eq!(copy.source().samples, alone.each_ref().map(|own| own[index].source().samples).concat());
        }

        let logits: Vec<_> = expected.iter().map(|window| product(&model, "classify.weight", window)).collect();
        let (mut stream, mut count) = (Stream::from_windowing(&windowing, rate).unwrap(), 0);
        // The two samples at the end are no frame, and count for nothing.
        let (pushed, longest) = ([&frames[..], &[9.0; 2]].concat(), random.choice([1, 7, 1_000]).unwrap());
        let allocations = on_this_thread(|| {
            let mut check = |window: corehum_engine::stream::Window<'_>| {
                assert_eq!(window.samples, expected[count], "seed {seed}");
                assert_close(window.diagnosis.logits(), &logits[count], 1e-5, "the logits");
                count += 1;
            };
            let mut rest = &pushed[..];
            while let Some(chunk) = rest.split_off(..random.usize(1..=longest).min(rest.len().max(1))) {
                stream.push(&mut session, chunk, &mut check).unwrap();
            }
            assert_eq!(stream.received(), frames.len() as u64 / 3);
            stream.finish(&mut session, check).unwrap();
        });
        assert_eq!((allocations, count), (0, expected.len()), "seed {seed}");
    }
}

#[test]
fn a_dead_axis_is_named_and_a_recording_of_too_few_is_refused() {
    let plan = linear_plan();
    let window = [noise(2 * WINDOW, 0), vec![0.0; WINDOW]].concat();
    let mut session = Session::new(&plan);
    let diagnosis = session.diagnose(&window).unwrap();
    assert_eq!((diagnosis.status(), diagnosis.faulty_channel(), diagnosis.label()), (Status::Silent, Some(2), None));

    let mono = Recording::from_samples(window, 8e3, None).unwrap().windows(&Windowing::of(&plan).unwrap());
    assert!(mono.is_err_and(|error| error.to_string().contains("takes 3 channels")));
}
