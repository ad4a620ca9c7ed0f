//! Making a session, and diagnosing one window.

use std::ffi::{CString, c_void};
use std::mem::MaybeUninit;
use std::ptr::null;
use std::sync::{Arc, Mutex};

use corehum_engine::Error;

use crate::argument::{check_extent, create, exclusive, free, required, slice};
use crate::diagnosis::Diagnosis;
use crate::error::{Code, Failure, call};
use crate::plan::Plan;

/// The memory for one window at a time. Make one for each thread.
pub struct Session {
    pub(crate) state: Mutex<State>,
    pub(crate) labels: Arc<[CString]>,
}

pub(crate) struct State {
    /// The result that C was last pointed to. It borrows from `engine` and the labels.
    latest: Diagnosis<'static>,
    engine: Engine,
}

pub(crate) enum Engine {
    OwnMemory(corehum_engine::Session),
    CallersMemory(corehum_engine::Session<&'static mut [f32]>),
}

macro_rules! with_engine {
    ($engine:expr, $session:ident => $body:expr) => {
        match $engine {
            $crate::session::Engine::OwnMemory($session) => $body,
            $crate::session::Engine::CallersMemory($session) => $body,
        }
    };
}
pub(crate) use with_engine;

impl Session {
    fn new(plan: &Plan, engine: Engine) -> Self {
        Self { state: Mutex::new(State { latest: Diagnosis::expired(), engine }), labels: Arc::clone(&plan.labels) }
    }
}

impl State {
    /// The engine, for a run that will overwrite the latest result.
    pub fn engine(&mut self) -> &mut Engine {
        self.latest = Diagnosis::expired();
        &mut self.engine
    }
}

/// Makes a session that runs on the caller's thread.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_session_new(
    plan: Option<&Plan>,
    session: Option<&mut MaybeUninit<Option<Box<Session>>>>,
) -> Code {
    corehum_session_with_threads(plan, 1, session)
}

/// Makes a session that shares the network among up to `threads` threads, the caller's included, and at most four.
///
/// Its results are those of one thread. It starts only the threads that the network gains from. They sleep between
/// windows, and do not survive `fork`.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_session_with_threads(
    plan: Option<&Plan>,
    threads: usize,
    session: Option<&mut MaybeUninit<Option<Box<Session>>>>,
) -> Code {
    create(session, "session", || {
        let plan = required(plan, "plan")?;
        Ok(Session::new(plan, Engine::OwnMemory(corehum_engine::Session::with_threads(&plan.engine, threads)?)))
    })
}

/// Makes a session whose arena and scratch are the caller's `memory`, of at least `corehum_plan_session_bytes`.
///
/// The memory needs no alignment or initial value. Leave it alone until the session is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_session_in_memory(
    plan: Option<&Plan>,
    memory: *mut c_void,
    size: usize,
    session: Option<&mut MaybeUninit<Option<Box<Session>>>>,
) -> Code {
    create(session, "session", || {
        let (plan, bytes) = (required(plan, "plan")?, memory.cast::<u8>());
        check_extent(bytes, size, "memory")?;
        let (expected, len) = (plan.session_bytes(), plan.engine.session_len());
        if size < expected {
            return Err(Failure::Engine(Error::Length { what: "bytes of session memory", expected, found: size }));
        }
        // SAFETY: `size` bytes hold `len` floats after any padding, and they are the session's until it is freed. They
        // are given a value before they become a slice.
        let floats = unsafe {
            let first = bytes.add(bytes.align_offset(align_of::<f32>())).cast::<f32>();
            first.write_bytes(0, len);
            std::slice::from_raw_parts_mut(first, len)
        };
        Ok(Session::new(plan, Engine::CallersMemory(corehum_engine::Session::in_memory(&plan.engine, floats)?)))
    })
}

/// Frees a session and its diagnosis.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_session_free(session: Option<Box<Session>>) {
    free(session);
}

/// Diagnoses one window: `corehum_plan_window` samples at `corehum_plan_rate`, with full scale at 1 if they have one.
///
/// With several channels, pass that many samples of the first, then of the second, and so on. A stream takes them
/// interleaved instead.
///
/// A faulty sensor is not an error, but a status. The diagnosis belongs to the session, and lasts until its next use.
/// Pass a converter's integers through a stream instead, which knows their range and so can tell more faults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_session_diagnose(
    session: *mut Session,
    samples: *const f32,
    count: usize,
    diagnosis: Option<&mut MaybeUninit<*const Diagnosis<'_>>>,
) -> Code {
    call(|| {
        let out = required(diagnosis, "diagnosis")?.write(null());
        // SAFETY: the header asks for a live handle, and an array of the stated length.
        let (session, samples) = unsafe { (required(session.as_ref(), "session")?, slice(samples, count, "samples")?) };
        let mut state = exclusive(&session.state, "session")?;
        let result = with_engine!(state.engine(), engine => engine.diagnose(samples))?;
        let result = Diagnosis::new(result, &session.labels);
        // SAFETY: it borrows the plan, the labels and the session's memory, none of which moves or goes before the
        // session does. Only `State::engine` leads to a change in them, and that ends the borrow first.
        state.latest = unsafe { std::mem::transmute::<Diagnosis<'_>, Diagnosis<'static>>(result) };
        *out = &raw const state.latest;
        Ok(())
    })
}
