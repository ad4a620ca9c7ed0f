//! A plan's header, a zero byte and its constants. The checksum is repaired, and a plan that loads is run.

#![no_main]

use corehum_tests::hostile::{exercise_plan, plan_file};

mod numbers;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (header, constants) = numbers::split(data);
    exercise_plan(&plan_file(header, constants));
});
