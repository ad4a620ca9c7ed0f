use std::f64::consts::TAU;

use corehum_engine::Isa;
use corehum_engine::stream::{Resampler, Stream};
use corehum_recording::{Excerpt, Recording, Windowing};

use crate::{assert_refused, counts, fixture, read, scaled};

fn noise(length: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.f32() - 0.5).collect()
}

fn tone(frequency: f64, rate: f64, length: usize) -> Vec<f32> {
    (0..length).map(|n| (TAU * frequency * n as f64 / rate).sin() as f32).collect()
}

fn largest_difference(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

fn cut(signal: &[f32], rate: f64, windowing: &Windowing) -> Vec<Excerpt> {
    let recording = Recording::from_samples(signal.to_vec(), rate, None).unwrap();
    recording.windows(windowing).unwrap().map(Result::unwrap).collect()
}

fn windowing() -> Windowing {
    Windowing::new(8_000.0, 800, 4_000.0)
}

#[test]
fn resampling_agrees_with_scipy() {
    for (source, target, tolerance) in [(44_100, 16_000, 1e-4), (16_000, 8_000, 1e-6), (12_000, 16_000, 1e-3)] {
        let expected = read(fixture(&format!("resampled-{source}-{target}.npy")), "", 1.0).unwrap().samples;
        let actual =
            Resampler::new(Isa::best(), source.into(), target.into()).unwrap().resample(&scaled(&counts(600), 1e-3));
        assert_eq!(actual.len(), expected.len());
        let inside = 14..expected.len() - 14;
        let difference = largest_difference(&actual[inside.clone()], &expected[inside]);
        assert!(difference < tolerance, "{source} Hz: {difference}");
    }
}

#[test]
fn tones_in_the_band_pass_without_delay_and_those_above_it_do_not_alias() {
    for rate in [11_025.0, 25_600.0, 44_100.0, 96_000.0, 12_345.678] {
        let resampler = Resampler::new(Isa::best(), rate, 8_000.0).unwrap();
        let through = |frequency| resampler.resample(&tone(frequency, rate, rate as usize / 10))[20..700].to_vec();
        for frequency in [100.0, 1_000.0, 3_200.0] {
            let difference = largest_difference(&through(frequency), &tone(frequency, 8_000.0, 700)[20..]);
            assert!(difference < 4e-3, "{frequency} Hz at {rate} Hz: {difference}");
        }
        assert!(largest_difference(&through(4_800.0), &[0.0; 680]) < 3e-3, "{rate} Hz");
    }
}

#[test]
fn an_offset_passes_unchanged_even_at_the_ends() {
    for rate in [6_000.0, 44_100.0] {
        let resampler = Resampler::new(Isa::best(), rate, 8_000.0).unwrap();
        let offset: Vec<f32> = noise(2_000).iter().map(|sample| sample + 1_000.0).collect();
        let restored: Vec<f32> = resampler.resample(&offset).iter().map(|sample| sample - 1_000.0).collect();
        assert!(largest_difference(&restored, &resampler.resample(&noise(2_000))) < 1e-3);
    }
}

#[test]
fn windows_are_slices_of_the_resampled_signal_whatever_the_chunks() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let rate = random.choice([6_000.0, 8_000.0, 8_000.4, 11_025.0, 16_000.0, 44_100.0]).unwrap();
        let windowing =
            Windowing { stride: random.usize(1..700), tail: random.bool(), ..Windowing::new(8_000.0, 200, 2_000.0) };
        let signal = noise(random.usize(1_200..4_000));
        let whole = Resampler::new(Isa::best(), rate, 8_000.0).unwrap().resample(&signal);
        let last = whole.len() - 200;
        let mut starts: Vec<usize> = (0..=last).step_by(windowing.stride).collect();
        if windowing.tail && starts.last() != Some(&last) {
            starts.push(last);
        }

        let mut stream = Stream::from_windowing(&windowing, rate).unwrap();
        assert!(stream.next_excerpt(&mut &[f32::NAN; 77][..]).is_none());
        stream.reset();
        let mut windows = Vec::new();
        for mut chunk in signal.chunks(random.usize(1..900)) {
            windows.extend(std::iter::from_fn(|| stream.next_excerpt(&mut chunk)));
        }
        windows.extend(std::iter::from_fn(|| stream.next_excerpt_at_end().unwrap()));

        assert_eq!(windows.len(), starts.len(), "{rate} Hz, {windowing:?}");
        for (window, start) in windows.iter().zip(starts) {
            assert!((window.start() - start as f64 / 8_000.0).abs() < 5e-5);
            assert_eq!(*window.samples(), whole[start..start + 200], "{rate} Hz, from {start}");
            let first = (window.start() * rate - 1e-6).ceil() as usize;
            assert_eq!(window.source().samples, &signal[first..][..window.source().samples.len()]);
            assert!((window.source().samples.len() as f64 - rate / 40.0).abs() <= (rate / 8_000.0).ceil());
        }
    }
}

#[test]
fn the_tail_window_ends_where_the_recording_does() {
    let starts = |length, windowing: Windowing| {
        cut(&noise(length), 16_000.0, &windowing).iter().map(Excerpt::start).collect::<Vec<_>>()
    };
    assert_eq!(starts(4_000, windowing()), [0.0, 0.1, 0.15]);
    assert_eq!(starts(4_000, windowing().whole_windows()), [0.0, 0.1]);
    assert_eq!(starts(3_200, windowing()), [0.0, 0.1]);
    assert_eq!(starts(3_200, windowing().with_stride(Some(0.05)).unwrap()), [0.0, 0.05, 0.1]);
    for stride in [0.0, -1.0, 1e-9, f64::NAN, f64::INFINITY] {
        assert_refused(windowing().with_stride(Some(stride)), "stride");
    }
}

#[test]
fn a_nan_stays_in_the_window_that_holds_it() {
    for position in [4_410, 6_000, 8_819] {
        let mut signal = noise(3 * 4_410);
        signal[position] = f32::NAN;
        let finite = |samples: &[f32]| samples.iter().all(|sample| sample.is_finite());
        let found: Vec<_> = cut(&signal, 44_100.0, &windowing())
            .iter()
            .map(|w| [finite(w.source().samples), finite(w.samples())])
            .collect();
        assert_eq!(found, [[true; 2], [false; 2], [true; 2]]);
    }
}

#[test]
fn a_recording_shorter_than_a_window_is_explained() {
    let mut windows = Recording::from_samples(noise(800), 16_000.0, None).unwrap().windows(&windowing()).unwrap();
    assert_refused(
        windows.next().unwrap(),
        "lasts 0.05 s (800 samples at 16000 Hz), which is shorter than the model's window of 0.1 s",
    );
    assert!(windows.next().is_none());
}

#[test]
fn a_rate_must_hold_the_band_that_the_model_listens_to() {
    let stream = |rate, windowing| Recording::from_samples(Vec::new(), rate, None).unwrap().stream(&windowing);
    assert_refused(stream(6_000.0, windowing()), "up to 3000 Hz, but the model listens up to 4000 Hz");
    assert!(stream(6_000.0, Windowing { highest_frequency: 3_000.0, ..windowing() }).is_ok());
    assert_refused(stream(5e8, windowing()), "times apart");
    assert_refused(stream(5e7, Windowing::new(8_000.0, 8_000, 4_000.0)), "samples in a window at the source's rate");
}
