//! Writes the starting corpus of the `plan` and `description` fuzzers under `fuzz/corpus`.

use std::path::Path;

use corehum_compiler::{Options, compile};
use corehum_tests::hostile::{constant_bytes, victim};
use corehum_tests::model::Model;

const STAGES: [&str; 4] = [
    r#"{ op = "stft", length = 7, hop = 9, fft = 10, padding = "reflect" }, { op = "spectrogram", first_bin = 1 }"#,
    r#"{ op = "stft", length = 8, hop = 4 }, { op = "mel", bands = 3 }, { op = "dct", count = 2 }, { op = "dynamics" }"#,
    r#"{ op = "cwt", wavelet = "morl", scales = [1, 3], hop = 3, pool = [1, 4] }, { op = "image", shading = "contours" }"#,
    r#"{ op = "cwt", wavelet = "cmor3-3", scales = [6, 9], hop = 5 }, { op = "image" }, { op = "resize", size = [2, 3] }"#,
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let networks = (1..80).map(victim).map(|model| (model.description(), model.file()));
    let front_ends = STAGES.map(|stages| {
        let stages = format!("{stages}, {{ name = \"x\", op = \"flip\" }}");
        let layers = r#"[{ op = "flatten", input = "x" }, { op = "slice", end = 2 }]"#;
        let text = format!(
            "front_end = {{ rate = 100, window = 40, level = \"rms\", stages = [{stages}] }}\nlayers = {layers}"
        );
        (text, Model::new(0).file())
    });
    for (index, (description, model)) in networks.chain(front_ends).enumerate() {
        let program = compile(&model, &Options { description: Some(description.clone()), ..Options::default() })?;
        let plan = (serde_json::to_string(&program)?, constant_bytes(&program));
        for (target, (text, rest)) in [("plan", plan), ("description", (description, model))] {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/corpus").join(target);
            std::fs::create_dir_all(&folder)?;
            std::fs::write(folder.join(format!("seed-{index}")), [text.as_bytes(), &[0], &rest].concat())?;
        }
    }
    Ok(())
}
