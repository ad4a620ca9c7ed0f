//! Random networks against the naive reference. `COREHUM_TEST_SEEDS` multiplies their number for a longer search.

use corehum_compiler::{Options, Precision};
use corehum_engine::operators::Operator;
use corehum_tests::random_network::random_network;

pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("COREHUM_TEST_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

#[test]
fn small_networks_match_the_reference() {
    for seed in seeds(300) {
        random_network(seed, 10, 800).assert_matches_reference();
    }
}

#[test]
fn networks_large_enough_for_bands_match_the_reference() {
    let programs: Vec<_> = seeds(24).map(|seed| random_network(seed, 6, 90_000).assert_matches_reference()).collect();
    let mut layers = programs.iter().flat_map(|program| &program.layers);
    assert!(layers.any(|layer| matches!(layer.operator, Operator::Slide(_))), "no network was streamed");
}

#[test]
fn every_exposed_layer_matches_the_reference() {
    for seed in seeds(40) {
        let options = Options { expose_layers: true, ..Options::default() };
        assert_eq!(random_network(seed, 8, 800).assert_matches_reference_with(&options).outputs.len(), 8);
    }
}

#[test]
fn half_precision_weights_stay_close_to_the_reference() {
    for seed in seeds(40) {
        random_network(seed, 6, 800)
            .assert_matches_reference_with(&Options { precision: Precision::F16, ..Options::default() });
    }
}
