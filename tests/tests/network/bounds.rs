//! Every operator keeps to the footprint that the verifier and the scheduler rely on.

use corehum_compiler::{Options, compile};
use corehum_engine::Isa;
use corehum_tests::footprints::assert_steps_keep_to_their_footprints;
use corehum_tests::random_network::random_network;

use crate::read;

#[test]
fn the_steps_of_random_networks_keep_to_their_footprints() {
    for (seed, size) in (0..60).map(|seed| (seed, 800)).chain([(1, 90_000), (2, 90_000)]) {
        let program = random_network(seed, 10, size).compile().unwrap();
        Isa::available().for_each(|isa| assert_steps_keep_to_their_footprints(&program, isa));
    }
}

#[test]
fn the_steps_of_the_bundled_models_keep_to_their_footprints() {
    for name in ["lightdd", "cwt-cnn"] {
        let program =
            compile(read(&format!("tests/fixtures/stored/v1-{name}.safetensors")), &Options::default()).unwrap();
        assert_steps_keep_to_their_footprints(&program, Isa::best());
    }
}
