//! A stream gives what the same samples give from a file, whatever the chunks, and never allocates.

use std::io::Cursor;
use std::num::NonZeroUsize;

use corehum_compiler::{Options, compile};
use corehum_engine::screening::Quantisation;
use corehum_engine::stream::{Excerpt, Sample, Stream};
use corehum_engine::{Diagnosis, Error, Plan, Session, Status};
use corehum_recording::{PcmFormat, Recording, Windowing};
use corehum_tests::allocations::{Counting, on_this_thread};
use corehum_tests::model::Model;
use fastrand::Rng;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const RATE: f64 = 8_000.0;
const WINDOW: usize = 96;

/// A window's start, status, clipping flag and logits.
type Outcome = (u64, Status, bool, Vec<f32>);

fn outcome(start: u64, diagnosis: Diagnosis<'_>) -> Outcome {
    (start, diagnosis.status(), diagnosis.clipping(), diagnosis.logits().to_vec())
}

/// A linear classifier on the bare samples, so that any sample out of place changes the logits.
fn plan(window: usize) -> Plan {
    let description = format!(
        "front_end = {{ rate = {RATE}, window = {window}, stages = [{{ op = 'samples' }}] }}
         layers = [{{ op = 'flatten', input = 'samples' }}, {{ name = 'classify', op = 'linear' }}]"
    );
    let file = Model::new(1).weight("classify.weight", &[3, window]).file();
    let program = compile(&file, &Options { description: Some(description), ..Options::default() }).unwrap();
    Plan::from_bytes(&program.to_bytes()).unwrap()
}

/// Stretches of noise that are dead, stuck, ordinary and clipped.
fn signal(random: &mut Rng) -> Vec<i16> {
    let mut samples = Vec::new();
    for _ in 0..6 {
        let (offset, peak) = random.choice([(0, 2), (900, 0), (0, 5_000), (0, 34_000), (0, 90_000)]).unwrap();
        let length = random.usize(WINDOW / 2..3 * WINDOW);
        samples.extend((0..length).map(|_| (offset + random.i32(-peak..=peak)).clamp(-32_768, 32_767) as i16));
    }
    samples
}

fn from_file(plan: &Plan, bytes: &[u8], encoding: &str, rate: f64, windowing: Windowing) -> Vec<Outcome> {
    let format = PcmFormat { encoding: encoding.parse().unwrap(), channels: 1, rate };
    let recording = Recording::from_pcm(Cursor::new(bytes.to_vec()), format, None).unwrap();
    let mut session = Session::new(plan);
    let diagnose =
        |window: Excerpt| outcome((window.start() * rate - 1e-6).ceil() as u64, window.diagnose(&mut session).unwrap());
    recording.windows(&windowing).unwrap().map(Result::unwrap).map(diagnose).collect()
}

fn push(stream: &mut Stream, session: &mut Session, chunk: &[impl Sample]) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    stream.push(session, chunk, |window| outcomes.push(outcome(window.start, window.diagnosis))).unwrap();
    outcomes
}

fn in_random_chunks(
    plan: &Plan,
    mut samples: &[impl Sample],
    rate: f64,
    stride: usize,
    random: &mut Rng,
) -> Vec<Outcome> {
    let mut stream = Stream::at_rate(plan, rate).unwrap().with_stride(NonZeroUsize::new(stride).unwrap());
    let (mut session, mut outcomes) = (Session::new(plan), Vec::new());
    let longest = random.choice([1, 7, WINDOW, 10 * WINDOW]).unwrap();
    while !samples.is_empty() {
        let chunk = samples.split_off(..random.usize(..=longest).min(samples.len())).unwrap();
        outcomes.extend(push(&mut stream, &mut session, chunk));
    }
    stream.finish(&mut session, |window| outcomes.push(outcome(window.start, window.diagnosis))).unwrap();
    outcomes
}

#[test]
fn any_chunks_stride_and_rate_give_the_results_of_a_file() {
    let (plan, mut statuses) = (plan(WINDOW), std::collections::HashSet::new());
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let strides = [1, WINDOW - 1, WINDOW, WINDOW + 1, random.usize(1..4 * WINDOW)];
        let (stride, counts) = (random.choice(strides).unwrap(), signal(random));
        let rate = random.choice([RATE, RATE, 7_990.0, 11_025.0, 12_345.678, 16_000.0]).unwrap();
        let windowing = Windowing { stride, ..Windowing::of(&plan).unwrap() };
        let expected = from_file(&plan, bytemuck::cast_slice(&counts), "s16le", rate, windowing);
        if rate == RATE {
            assert_eq!(expected.len(), (counts.len() - WINDOW).div_ceil(stride) + 1);
        }
        assert_eq!(in_random_chunks(&plan, &counts, rate, stride, random), expected, "i16, seed {seed}");
        statuses.extend(expected.iter().map(|outcome| outcome.1));

        let mut floats: Vec<_> = counts.iter().map(|&count| f32::from(count) / 1e4).collect();
        floats[random.usize(..counts.len())] = f32::NAN;
        let expected = from_file(&plan, bytemuck::cast_slice(&floats), "f32le", rate, windowing);
        assert_eq!(in_random_chunks(&plan, &floats, rate, stride, random), expected, "f32, seed {seed}");
        statuses.extend(expected.iter().map(|outcome| outcome.1));
    }
    // Noise that fills the range evenly is what a slipped stream looks like.
    assert_eq!(
        statuses,
        [Status::Ok, Status::Silent, Status::Stuck, Status::Clipped, Status::Garbled, Status::NonFinite].into()
    );
}

#[test]
fn pushing_never_allocates_at_any_rate() {
    let (plan, counts) = (plan(WINDOW), signal(&mut Rng::with_seed(0)).repeat(10));
    let mut session = Session::new(&plan);
    for (rate, stride) in [(RATE, WINDOW), (7_990.0, 7), (44_100.0, WINDOW - 1), (48_000.0, 3 * WINDOW)] {
        let mut stream = Stream::at_rate(&plan, rate).unwrap().with_stride(NonZeroUsize::new(stride).unwrap());
        let mut windows = 0;
        let allocations = on_this_thread(|| {
            stream.push(&mut session, &[0.5; WINDOW - 1], |_| windows += 1).unwrap();
            stream.reset();
            stream.push(&mut session, &counts, |_| windows += 1).unwrap();
            stream.finish(&mut session, |_| windows += 1).unwrap();
        });
        let resampled = (counts.len() as f64 * RATE / rate).ceil() as usize;
        assert_eq!((allocations, windows), (0, (resampled - WINDOW).div_ceil(stride) + 1), "{rate} Hz");
    }
}

#[test]
fn a_stride_may_be_longer_than_any_signal() {
    let plan = plan(WINDOW);
    for rate in [RATE, 44_100.0] {
        let mut stream = Stream::at_rate(&plan, rate).unwrap().with_stride(NonZeroUsize::MAX);
        assert_eq!(push(&mut stream, &mut Session::new(&plan), &[0.5; 50 * WINDOW]).len(), 1);
    }
}

#[test]
fn no_window_spans_a_reset() {
    let (plan, counts) = (plan(WINDOW), signal(&mut Rng::with_seed(0)));
    let (session, stream) = (&mut Session::new(&plan), &mut Stream::new(&plan).unwrap());
    push(stream, session, &[0.5; 2 * WINDOW - 1]);
    stream.reset();
    let windowing = Windowing::of(&plan).unwrap().whole_windows();
    assert_eq!(
        push(stream, session, &counts),
        from_file(&plan, bytemuck::cast_slice(&counts), "s16le", RATE, windowing)
    );
}

#[test]
fn a_window_has_a_range_if_all_its_samples_do_or_the_caller_states_one() {
    let plan = plan(WINDOW);
    let (session, stream) = (&mut Session::new(&plan), &mut Stream::new(&plan).unwrap());
    let square = |peak: i16| [peak, -peak].repeat(WINDOW);
    let statuses = |outcomes: Vec<Outcome>| outcomes.iter().map(|outcome| outcome.1).collect::<Vec<_>>();

    push(stream, session, &[0.5]);
    assert_eq!(statuses(push(stream, session, &square(i16::MAX))), [Status::Ok, Status::Clipped]);
    assert_eq!(statuses(push(stream, session, &square(2_047))), [Status::Ok; 2]);
    stream.set_quantisation(Quantisation { full_scale: 2_048.0 / 32_768.0, step: 1.0 / 32_768.0 });
    assert_eq!(statuses(push(stream, session, &square(2_047))), [Status::Clipped; 2]);
}

#[test]
fn a_session_for_other_windows_is_an_error() {
    let mut stream = Stream::new(&plan(WINDOW)).unwrap();
    let result = stream.push(&mut Session::new(&plan(WINDOW + 1)), &[0.5; WINDOW], |_| panic!("no window is due"));
    assert!(matches!(result, Err(Error::Length { expected: 97, found: 96, .. })), "{result:?}");
}
