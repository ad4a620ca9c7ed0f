//! A plan's header, a zero byte and its constants. It is tried as each version, with its checksum repaired.

#![no_main]

use corehum_engine::format::VERSION;
use corehum_tests::hostile::{exercise_plan, plan_file};

mod numbers;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (header, constants) = numbers::split(data);
    for version in 1..=VERSION {
        exercise_plan(&plan_file(version, header, constants));
    }
});
