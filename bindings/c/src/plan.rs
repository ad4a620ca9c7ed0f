//! Loading a plan, and asking about it.

use std::ffi::{CString, OsStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::ptr::null;
use std::sync::Arc;

use corehum_engine::Error;

use crate::argument::{create, free, required, slice, string};
use crate::error::{Code, Failure, get};

/// A compiled model. It never changes, and any number of threads may use it at once.
#[derive(Clone)]
pub struct Plan {
    pub(crate) engine: corehum_engine::Plan,
    pub(crate) labels: Arc<[CString]>,
    isa: CString,
    channel: Option<CString>,
    task: Option<CString>,
}

impl Plan {
    fn new(engine: corehum_engine::Plan) -> Result<Self, Failure> {
        let terminated =
            |text: &str| CString::new(text).map_err(|_| Error::Invalid(format!("{text:?} holds a null character")));
        let labels = engine.labels().iter().map(|label| terminated(label)).collect::<Result<_, _>>()?;
        let channel = engine.channel().map(terminated).transpose()?;
        let task = engine.task().map(|task| terminated(task.name())).transpose()?;
        Ok(Self { labels, channel, task, isa: terminated(engine.isa().name())?, engine })
    }

    pub(crate) fn session_bytes(&self) -> usize {
        // The spare float lets the caller's memory start at any address.
        (self.engine.session_len() + 1) * size_of::<f32>()
    }

    fn label_index(&self, index: usize) -> Result<usize, Failure> {
        if index < self.labels.len() { Ok(index) } else { Err(Failure::Argument("index", "is past the last label")) }
    }

    fn label_is_among(&self, index: usize, marked: &[String]) -> Result<bool, Failure> {
        Ok(marked.contains(&self.engine.labels()[self.label_index(index)?]))
    }
}

/// Reads and verifies a plan file. Nothing refers to the file afterwards, so it may be replaced.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_plan_load(
    path: *const c_char,
    plan: Option<&mut MaybeUninit<Option<Box<Plan>>>>,
) -> Code {
    create(plan, "plan", || {
        // SAFETY: the header asks for a terminated string.
        let path = unsafe { string(path, "path") }?;
        Plan::new(corehum_engine::Plan::load(OsStr::from_bytes(path.to_bytes()))?)
    })
}

/// Verifies a plan that is in memory. The bytes need no alignment, and nothing refers to them afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_plan_from_bytes(
    bytes: *const c_void,
    size: usize,
    plan: Option<&mut MaybeUninit<Option<Box<Plan>>>>,
) -> Code {
    create(plan, "plan", || {
        // SAFETY: the header asks for an array of the stated length.
        let bytes = unsafe { slice(bytes.cast(), size, "bytes") }?;
        Plan::new(corehum_engine::Plan::from_bytes(bytes)?)
    })
}

/// Frees a plan. Its sessions and streams go on working.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_free(plan: Option<Box<Plan>>) {
    free(plan);
}

/// Samples in a second, or 0 for a model that takes tensors.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_rate(plan: Option<&Plan>) -> u32 {
    get(0, || Ok(required(plan, "plan")?.engine.rate().ok_or(Error::NoFrontEnd)?))
}

/// Samples of each channel in a window, or 0 for a model that takes tensors.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_window(plan: Option<&Plan>) -> usize {
    get(0, || Ok(required(plan, "plan")?.engine.window().ok_or(Error::NoFrontEnd)?))
}

/// Channels in a window, such as 3 for a three-axis accelerometer.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_channel_count(plan: Option<&Plan>) -> usize {
    get(0, || Ok(required(plan, "plan")?.engine.channels()))
}

/// What kind of answer it gives: "classifier", "multi-label", "autoencoder" or "baseline".
///
/// It lasts as long as the plan, and is null for a model without labels.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_task(plan: Option<&Plan>) -> *const c_char {
    get(null(), || Ok(required(plan, "plan")?.task.as_ref().map_or(null(), |task| task.as_ptr())))
}

/// How many labels the model has.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_label_count(plan: Option<&Plan>) -> usize {
    get(0, || Ok(required(plan, "plan")?.labels.len()))
}

/// The label at `index`, in UTF-8. It lasts as long as the plan.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_label(plan: Option<&Plan>, index: usize) -> *const c_char {
    get(null(), || {
        let plan = required(plan, "plan")?;
        Ok(plan.labels[plan.label_index(index)?].as_ptr())
    })
}

/// Whether the model says that the label at `index` needs no alarm.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_label_is_healthy(plan: Option<&Plan>, index: usize) -> bool {
    get(false, || {
        required(plan, "plan").and_then(|plan| plan.label_is_among(index, &plan.engine.program().labels.healthy))
    })
}

/// Whether the model says that one confident window with the label at `index` is enough for an alarm.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_label_is_critical(plan: Option<&Plan>, index: usize) -> bool {
    get(false, || {
        required(plan, "plan").and_then(|plan| plan.label_is_among(index, &plan.engine.program().labels.critical))
    })
}

/// The channel that the plan was learnt on: a name, a number from 1, or several with commas between them.
///
/// It lasts as long as the plan, and may be null.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_channel(plan: Option<&Plan>) -> *const c_char {
    get(null(), || Ok(required(plan, "plan")?.channel.as_ref().map_or(null(), |channel| channel.as_ptr())))
}

/// The kernels that the plan runs on here: "neon", "avx512", "avx2" or "portable". It lasts as long as the plan.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_isa(plan: Option<&Plan>) -> *const c_char {
    get(null(), || Ok(required(plan, "plan")?.isa.as_ptr()))
}

/// Bytes in the arena, which is the same on every CPU.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_arena_bytes(plan: Option<&Plan>) -> usize {
    get(0, || Ok(required(plan, "plan")?.engine.arena_bytes()))
}

/// Bytes that `corehum_session_in_memory` needs: the arena, and this CPU's scratch.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_session_bytes(plan: Option<&Plan>) -> usize {
    get(0, || Ok(required(plan, "plan")?.session_bytes()))
}

/// How many seconds a live sensor may deliver nothing before it should count as `COREHUM_STATUS_STALLED`.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_plan_stall_seconds(plan: Option<&Plan>) -> f64 {
    get(f64::NAN, || Ok(required(plan, "plan")?.engine.stall_timeout().as_secs_f64()))
}
