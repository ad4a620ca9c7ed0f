//! Reading a window's result.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::ptr::null;

use corehum_engine::Status as EngineStatus;
use corehum_engine::screening::{Finding, Symptom as EngineSymptom};

use crate::argument::{required, string};
use crate::error::{Code, Failure, call, get};

/// Whether a window has a label, and if not, why. Later releases may add more reasons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Status {
    /// The call failed.
    Unknown = -1,
    /// The window has a label.
    Ok = 0,
    /// The input is far from everything that the model was calibrated on.
    Unfamiliar = 1,
    /// The sensor delivers zeros, or only a few counts of noise.
    Silent = 2,
    /// The sensor delivers one value.
    Stuck = 3,
    /// Too many of the samples are at full scale.
    Clipped = 4,
    /// The samples hold NaN or infinity, or are so large that the result does.
    NonFinite = 5,
    /// The sensor has stopped delivering. No window has this status: see `corehum_plan_stall_seconds`.
    Stalled = 6,
    /// Other sound drowns the hum that a baseline listens to. Neither the sensor nor the machine is at fault.
    Masked = 7,
    /// The bytes of a raw stream have slipped out of step with its samples.
    Garbled = 8,
    /// An autoencoder has not been calibrated, so nothing says how large an error is abnormal.
    Uncalibrated = 9,
}

fn translate(status: EngineStatus) -> (Status, &'static CStr) {
    match status {
        EngineStatus::Ok => (Status::Ok, c"ok"),
        EngineStatus::Unfamiliar => (Status::Unfamiliar, c"unfamiliar"),
        EngineStatus::Silent => (Status::Silent, c"silent"),
        EngineStatus::Stuck => (Status::Stuck, c"stuck"),
        EngineStatus::Clipped => (Status::Clipped, c"clipped"),
        EngineStatus::NonFinite => (Status::NonFinite, c"non-finite"),
        EngineStatus::Stalled => (Status::Stalled, c"stalled"),
        EngineStatus::Masked => (Status::Masked, c"masked"),
        EngineStatus::Garbled => (Status::Garbled, c"garbled"),
        EngineStatus::Uncalibrated => (Status::Uncalibrated, c"uncalibrated"),
        _ => (Status::Unknown, c"unknown"),
    }
}

/// A kind of change that a baseline has observed. Later releases may add more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Symptom {
    /// The call failed.
    Unknown = -1,
    /// An even multiple of the mains frequency has moved.
    EvenHarmonics = 0,
    /// An odd multiple of the mains frequency has moved.
    OddHarmonics = 1,
    /// The loudness of a high band pulses with the mains.
    Discharge = 2,
    /// The hum is missing, and no other sound hides it.
    HumGone = 3,
    /// The level of some bands of a broadband baseline has moved.
    Spectrum = 4,
}

fn translate_symptom(symptom: EngineSymptom) -> Symptom {
    match symptom {
        EngineSymptom::EvenHarmonics => Symptom::EvenHarmonics,
        EngineSymptom::OddHarmonics => Symptom::OddHarmonics,
        EngineSymptom::Discharge => Symptom::Discharge,
        EngineSymptom::HumGone => Symptom::HumGone,
        EngineSymptom::Spectrum => Symptom::Spectrum,
        _ => Symptom::Unknown,
    }
}

/// What a session made of one window. What its getters return lasts as long as it does.
pub struct Diagnosis<'a> {
    result: Option<corehum_engine::Diagnosis<'a>>,
    labels: &'a [CString],
}

impl<'a> Diagnosis<'a> {
    /// What a session holds while it has no result.
    pub(crate) fn expired() -> Self {
        Self { result: None, labels: &[] }
    }

    pub(crate) fn new(result: corehum_engine::Diagnosis<'a>, labels: &'a [CString]) -> Self {
        Self { result: Some(result), labels }
    }
}

fn result<'a, 'b>(diagnosis: Option<&'a Diagnosis<'b>>) -> Result<&'a corehum_engine::Diagnosis<'b>, Failure> {
    required(diagnosis, "diagnosis")?.result.as_ref().ok_or(Failure::Argument("diagnosis", "has expired"))
}

/// The class that has the label, if there is one.
fn labelled_class(diagnosis: Option<&Diagnosis>) -> Result<Option<usize>, Failure> {
    result(diagnosis).map(corehum_engine::Diagnosis::class)
}

fn finding(diagnosis: Option<&Diagnosis>, index: usize) -> Result<Finding, Failure> {
    result(diagnosis)?.findings().nth(index).ok_or(Failure::Argument("index", "is past the last moved band"))
}

/// Runs the body of a getter that returns an array, which is null if it is empty.
fn array<'a>(count: Option<&mut MaybeUninit<usize>>, body: impl FnOnce() -> Result<&'a [f32], Failure>) -> *const f32 {
    get(null(), || {
        let count = required(count, "count")?.write(0);
        let values = body()?;
        *count = values.len();
        Ok(if values.is_empty() { null() } else { values.as_ptr() })
    })
}

/// Whether the window has a label, and if not, why.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_status(diagnosis: Option<&Diagnosis>) -> Status {
    get(Status::Unknown, || Ok(translate(result(diagnosis)?.status()).0))
}

/// The status as the command line's JSON has it, such as "ok" or "silent". It lasts for ever.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_status_name(diagnosis: Option<&Diagnosis>) -> *const c_char {
    get(null(), || Ok(translate(result(diagnosis)?.status()).1.as_ptr()))
}

/// The most probable label, or null unless the status is `COREHUM_STATUS_OK`.
///
/// Of a multi-label model it is the most probable of those that hold, a fault before a healthy one, and null if none
/// holds. `corehum_diagnosis_has_label` tells of each.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_label(diagnosis: Option<&Diagnosis>) -> *const c_char {
    get(null(), || {
        let labels = required(diagnosis, "diagnosis")?.labels;
        Ok(labelled_class(diagnosis)?.map_or(null(), |class| labels[class].as_ptr()))
    })
}

/// Whether the plan's label at `index` holds. Of a multi-label model, any number of them can.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_has_label(diagnosis: Option<&Diagnosis>, index: usize) -> bool {
    get(false, || Ok(result(diagnosis)?.classes().any(|class| class == index)))
}

/// Whether the status is `COREHUM_STATUS_OK`, and no label holds but healthy ones.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_is_healthy(diagnosis: Option<&Diagnosis>) -> bool {
    get(false, || Ok(result(diagnosis)?.is_healthy()))
}

/// The label's index in the plan, or -1 if there is no label.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_label_index(diagnosis: Option<&Diagnosis>) -> isize {
    get(-1, || Ok(labelled_class(diagnosis)?.map_or(-1, usize::cast_signed)))
}

/// The label's probability, or NaN if there is no label.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_confidence(diagnosis: Option<&Diagnosis>) -> f32 {
    get(f32::NAN, || {
        let probabilities = result(diagnosis)?.probabilities();
        Ok(labelled_class(diagnosis)?.map_or(f32::NAN, |class| probabilities[class]))
    })
}

/// One probability for each label, and their number in `count`.
///
/// None if the status is `COREHUM_STATUS_NON_FINITE`, or an autoencoder has not been calibrated.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_probabilities(
    diagnosis: Option<&Diagnosis>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const f32 {
    array(count, || Ok(result(diagnosis)?.probabilities()))
}

/// The model's output called `name`, such as "logits" or "embedding", in PyTorch's order, and its length in `count`.
///
/// None if the status is `COREHUM_STATUS_NON_FINITE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_diagnosis_output(
    diagnosis: Option<&Diagnosis>,
    name: *const c_char,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const f32 {
    array(count, || {
        // SAFETY: the header asks for a terminated string.
        let (result, name) = (result(diagnosis)?, unsafe { string(name, "name") }?);
        let output = name.to_str().ok().and_then(|name| result.outputs().get(name));
        output.ok_or(Failure::Argument("name", "is not among this diagnosis's outputs"))
    })
}

/// Whether some samples are at full scale. Mild clipping keeps the label.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_clipping(diagnosis: Option<&Diagnosis>) -> bool {
    get(false, || Ok(result(diagnosis)?.clipping()))
}

/// In a window of several channels, the index of the one whose sensor fault is the status. Otherwise -1.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_faulty_channel(diagnosis: Option<&Diagnosis>) -> isize {
    get(-1, || Ok(result(diagnosis)?.faulty_channel().map_or(-1, usize::cast_signed)))
}

/// How far the input is from what a calibrated model knows; above 1 it is unfamiliar. NaN for other models.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_novelty(diagnosis: Option<&Diagnosis>) -> f32 {
    get(f32::NAN, || Ok(result(diagnosis)?.novelty().unwrap_or(f32::NAN)))
}

/// How far the input is from healthy, for a baseline or a calibrated autoencoder; above 1 it is abnormal. Else NaN.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_score(diagnosis: Option<&Diagnosis>) -> f32 {
    get(f32::NAN, || Ok(result(diagnosis)?.score().unwrap_or(f32::NAN)))
}

/// An autoencoder's error, of which the score is the ratio to the calibrated threshold. NaN for other plans.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_reconstruction_error(diagnosis: Option<&Diagnosis>) -> f32 {
    get(f32::NAN, || Ok(result(diagnosis)?.reconstruction_error().unwrap_or(f32::NAN)))
}

/// How many frequency bands have left a baseline plan's healthy level.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_moved_band_count(diagnosis: Option<&Diagnosis>) -> usize {
    get(0, || Ok(result(diagnosis)?.moved_bands().count()))
}

/// The edges of the moved band at `index`, and how much louder it is than the baseline.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_moved_band(
    diagnosis: Option<&Diagnosis>,
    index: usize,
    low_hz: Option<&mut MaybeUninit<f32>>,
    high_hz: Option<&mut MaybeUninit<f32>>,
    change_db: Option<&mut MaybeUninit<f32>>,
) -> Code {
    call(|| {
        let band = finding(diagnosis, index)?;
        required(low_hz, "low_hz")?.write(band.low_hz);
        required(high_hz, "high_hz")?.write(band.high_hz);
        required(change_db, "change_db")?.write(band.change_db);
        Ok(())
    })
}

/// What kind of change the moved band at `index` is.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_moved_band_symptom(diagnosis: Option<&Diagnosis>, index: usize) -> Symptom {
    get(Symptom::Unknown, || Ok(translate_symptom(finding(diagnosis, index)?.symptom)))
}

/// The multiple of the mains frequency that the moved band at `index` lies or pulses at, or 0 if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_moved_band_harmonic(diagnosis: Option<&Diagnosis>, index: usize) -> u32 {
    get(0, || Ok(finding(diagnosis, index)?.harmonic))
}

/// The index of the channel that the moved band at `index` is on, or -1 if the call fails.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_moved_band_channel(diagnosis: Option<&Diagnosis>, index: usize) -> isize {
    get(-1, || Ok(finding(diagnosis, index)?.channel.map_or(0, |number| number as isize - 1)))
}

/// How far the sound between a hum's harmonics is from all that was learnt. NaN for other plans, and a faulty sensor.
///
/// Weather takes it above 1 for a while, and a failed fan for good. It never decides the label.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_diagnosis_background_score(diagnosis: Option<&Diagnosis>) -> f32 {
    get(f32::NAN, || Ok(result(diagnosis)?.background().map_or(f32::NAN, |background| background.score)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_status_of_the_engine_has_its_own_code_and_name() {
        for &status in EngineStatus::ALL {
            let (code, name) = translate(status);
            assert_eq!((format!("{code:?}"), name.to_str().unwrap()), (format!("{status:?}"), status.name()));
        }
    }

    #[test]
    fn every_symptom_of_the_engine_has_its_own_code() {
        for &symptom in EngineSymptom::ALL {
            assert_eq!(format!("{:?}", translate_symptom(symptom)), format!("{symptom:?}"));
        }
    }
}
