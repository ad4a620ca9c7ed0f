use std::{f32::consts::TAU, io::Cursor};

use safetensors::SafeTensors;

use crate::{SPEC, Scratch, hum, wav};

#[test]
fn tensors_have_the_window_axis_first() {
    let scratch = Scratch::new();
    let samples: Vec<f32> = (0..80_040).map(|n| n as f32).collect();
    scratch.write("a.wav", wav(8_000, 1, &samples));
    scratch.run("features sum.plan a.wav -o a.safetensors").succeeds();

    let bytes = scratch.read("a.safetensors");
    let tensor = SafeTensors::deserialize(&bytes).unwrap().tensor("samples").unwrap();
    assert_eq!(tensor.shape(), [1_001, 1, 80]);
    assert!(
        bytemuck::pod_collect_to_vec::<u8, f32>(tensor.data()) == [&samples[..80_000], &samples[79_960..]].concat()
    );
    let (_, header) = SafeTensors::read_metadata(&bytes).unwrap();
    assert!(header.metadata().as_ref().unwrap()["start"].ends_with(",9.99,9.995]"));
}

#[test]
fn a_failure_writes_nothing() {
    let scratch = Scratch::new();
    scratch.write("short.wav", wav(8_000, 1, &[0.5; 10]));
    scratch.run("features sum.plan short.wav -o a.safetensors").fails("shorter than");
    scratch.run("features sum.plan short.wav -o a.png").fails("short.wav: the recording lasts");
    scratch.run("features sum.plan short.wav -o a.npy").fails(".safetensors or .png");
    scratch.run("features sum.plan short.wav --stage mel -o a.png").fails("only samples");
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 4);
}

#[test]
fn a_picture_has_time_across_and_high_frequencies_at_the_top() {
    let scratch = Scratch::new();
    // Low for the first second of every four, and high for the rest.
    let hertz = |n: usize| if n % 64_000 < 16_000 { 500 } else { 7_000 };
    let samples: Vec<f32> = (0..64_000).map(|n| (TAU * (n * hertz(n) % 16_000) as f32 / 16_000.0).sin()).collect();
    scratch.write("a.wav", wav(16_000, 1, &samples));
    scratch.run("features weights/lightdd-bldc.safetensors a.wav -o a.png").succeeds();

    let mut reader = png::Decoder::new(Cursor::new(scratch.read("a.png"))).read_info().unwrap();
    assert_eq!(reader.info().size(), (398, 256));
    let mut shades = vec![0; 398 * 256];
    reader.next_frame(&mut shades).unwrap();
    let brightest_row = |x: usize| (0..256).max_by_key(|y| shades[y * 398 + x]).unwrap();
    assert_eq!([brightest_row(50), brightest_row(300)], [256 - 16, 256 - 224]);

    scratch.run("features weights/cwt-cnn-bldc.safetensors a.wav --at 0.5 -o b.png").succeeds();
    assert_eq!(png::Decoder::new(Cursor::new(scratch.read("b.png"))).read_info().unwrap().info().size(), (256, 256));
    scratch.run("features weights/cwt-cnn-bldc.safetensors a.wav --at 9 -o b.png").fails("ends before 9 s");
}

#[test]
fn a_picture_has_time_across_however_quiet_or_derived_its_stage() {
    let scratch = Scratch::new();
    let stages = "{ op = 'stft', length = 16, hop = 16 }, { name = 'power', op = 'spectrogram', first_bin = 1 }, \
                  { op = 'dct', count = 2 }, { op = 'samples' }";
    let spec = SPEC.replace(r#"{ op = "samples" }"#, stages).replace(r#""flatten""#, "'flatten', input = 'samples'");
    scratch.write("stft.toml", spec);
    scratch.run("compile sum.safetensors --spec stft.toml -o stft.plan").succeeds();
    scratch.write("quiet.wav", wav(8_000, 1, &hum(80, 0.0).iter().map(|sample| sample / 100.0).collect::<Vec<_>>()));
    // Five frames of eight bins or two coefficients, enlarged 32 and 52 times.
    for (stage, size) in [("power", (160, 256)), ("dct", (260, 104))] {
        scratch.run(&format!("features stft.plan quiet.wav --stage {stage} -o a.png")).succeeds();
        assert_eq!(png::Decoder::new(Cursor::new(scratch.read("a.png"))).read_info().unwrap().info().size(), size);
    }
}
