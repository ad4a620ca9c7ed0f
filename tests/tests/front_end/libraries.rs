//! Stages against the values of other libraries, which `tests/fixtures/front_end/generate.py` records.

use std::collections::BTreeMap;

use safetensors::SafeTensors;

use crate::{errors, run};

/// Each case's description, and the largest and mean error allowed in its stages.
type Cases = BTreeMap<String, (String, BTreeMap<String, [f64; 2]>)>;

fn check(file: &[u8]) {
    let (tensors, (_, header)) = (SafeTensors::deserialize(file).unwrap(), SafeTensors::read_metadata(file).unwrap());
    let floats = |name: &str| bytemuck::pod_collect_to_vec::<u8, f32>(tensors.tensor(name).unwrap().data());
    let cases: Cases = serde_json::from_str(&header.metadata().as_ref().unwrap()["cases"]).unwrap();
    assert!(!cases.is_empty());
    let mut failures = Vec::new();
    for (name, (description, tolerances)) in &cases {
        for (isa, stages) in run(description, &floats(name)) {
            for (stage, allowed) in tolerances {
                let [largest, mean] = errors(&stages[stage], &floats(&format!("{name}/{stage}")));
                let line = format!("{name}, {stage}, {isa}: off by {largest:.1e}, {mean:.1e} on average");
                println!("{line}");
                failures.extend((!(largest <= allowed[0] && mean <= allowed[1])).then_some(line));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn stages_match_librosa_torchaudio_pywavelets_matplotlib_and_pillow() {
    check(include_bytes!("../../fixtures/front_end/libraries.safetensors"));
}

#[test]
#[ignore = "needs FRONT_END_CASES, the path of another file of cases"]
fn stages_match_further_cases() {
    check(&std::fs::read(std::env::var_os("FRONT_END_CASES").unwrap()).unwrap());
}
