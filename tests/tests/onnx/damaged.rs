//! A damaged file is refused or gives a sound plan.

use corehum_tests::hostile::exercise_onnx;
use corehum_tests::onnx::with_another_field;
use fastrand::Rng;

use crate::folding::{quantised, running_squares, shape_arithmetic};
use crate::layouts::channels_last;

#[test]
fn damaged_files_never_panic() {
    let mut random = Rng::with_seed(0);
    for model in [shape_arithmetic(), running_squares(2), quantised(), channels_last()] {
        let file = model.file().0;
        let compiled = (0..100).filter(|_| exercise_onnx(&with_another_field(&file, &mut random))).count();
        assert!((1..100).contains(&compiled), "{compiled} of the damaged files compiled");
    }
}
