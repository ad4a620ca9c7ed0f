//! The figures that transformer engineers read.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use corehum_engine::screening::{self, Indicators, Mains};

use crate::argument::{create, exclusive, free, required, slice};
use crate::error::{Code, Failure, call, get};
use crate::plan::Plan;

/// Measures a window's level and harmonics. It stands apart from a session, so a diagnosis never pays for it.
///
/// Its getters give the latest window's figures, or NaN if that was constant or not finite.
pub struct Meter {
    state: Mutex<State>,
}

struct State {
    engine: screening::Meter,
    latest: Option<Indicators>,
}

fn figure(meter: Option<&Meter>, pick: impl FnOnce(Indicators) -> f32) -> f32 {
    get(f32::NAN, || Ok(exclusive(&required(meter, "meter")?.state, "meter")?.latest.map_or(f32::NAN, pick)))
}

/// Makes a meter for a grid of `mains_hz`: 50, 60, or 0 for whichever hums more in each window.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_meter_new(
    plan: Option<&Plan>,
    mains_hz: u32,
    meter: Option<&mut MaybeUninit<Option<Box<Meter>>>>,
) -> Code {
    create(meter, "meter", || {
        let mains = (mains_hz != 0).then(|| Mains::try_from(mains_hz)).transpose();
        let mains = mains.map_err(|_| Failure::Argument("mains_hz", "must be 50, 60 or 0"))?;
        let engine = screening::Meter::new(&required(plan, "plan")?.engine, mains)?;
        Ok(Meter { state: Mutex::new(State { engine, latest: None }) })
    })
}

/// Frees a meter.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_meter_free(meter: Option<Box<Meter>>) {
    free(meter);
}

/// Measures one window: `corehum_plan_window` samples at `corehum_plan_rate`, for each channel in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_meter_measure(meter: *mut Meter, samples: *const f32, count: usize) -> Code {
    call(|| {
        // SAFETY: the header asks for a live handle.
        let mut state = exclusive(&required(unsafe { meter.as_ref() }, "meter")?.state, "meter")?;
        state.latest = None;
        // SAFETY: the header asks for an array of the stated length.
        state.latest = state.engine.measure(unsafe { slice(samples, count, "samples") }?)?;
        Ok(())
    })
}

/// The RMS in decibels, where 0 is an RMS of 1.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_meter_level_db(meter: Option<&Meter>) -> f32 {
    figure(meter, |indicators| indicators.level_db)
}

/// The mains frequency that the share and the ratio refer to.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_meter_mains_hz(meter: Option<&Meter>) -> f32 {
    figure(meter, |indicators| u32::from(indicators.mains_hz) as f32)
}

/// The share of the energy at twice the mains frequency, from 0 to 1.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_meter_twice_mains_share(meter: Option<&Meter>) -> f32 {
    figure(meter, |indicators| indicators.twice_mains_share)
}

/// The energy at odd multiples of the mains frequency over that at even ones.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_meter_odd_even_ratio(meter: Option<&Meter>) -> f32 {
    figure(meter, |indicators| indicators.odd_even_ratio)
}

/// The frequency of the spectrum's highest peak.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_meter_peak_hz(meter: Option<&Meter>) -> f32 {
    figure(meter, |indicators| indicators.peak_hz)
}
