//! Pushing chunks of any size.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard};

use corehum_engine::screening::Quantisation;
use corehum_engine::stream::{self, Sample, Window};

use crate::argument::{create, exclusive, free, required, slice};
use crate::diagnosis::Diagnosis;
use crate::error::{Code, Failure, call};
use crate::plan::Plan;
use crate::session::{Session, with_engine};

/// Gathers one sensor's samples into windows. Several streams may take turns with one session.
pub struct Stream {
    state: Mutex<stream::Stream>,
}

impl Stream {
    fn new(stream: stream::Stream, stride: usize) -> Result<Self, Failure> {
        let stride = NonZeroUsize::new(stride).filter(|stride| isize::try_from(stride.get()).is_ok());
        let stride = stride.ok_or(Failure::Argument("stride", "must be at least one sample"))?;
        Ok(Self { state: Mutex::new(stream.with_stride(stride)) })
    }
}

/// Receives the index of a window's first sample among those that were pushed, its `corehum_plan_window` samples at
/// `corehum_plan_rate`, and its diagnosis.
///
/// With several channels the index counts frames, and the samples are those of each channel, one after another.
///
/// It runs on the thread that pushed, and the samples and diagnosis last until it returns. It must return normally,
/// without an exception or `longjmp`, and must not free the stream or the session.
pub type WindowCallback =
    Option<unsafe extern "C" fn(context: *mut c_void, start: u64, samples: *const f32, diagnosis: *const Diagnosis)>;

/// Makes a stream for samples at `corehum_plan_rate`, which starts a window every `stride` samples.
///
/// A stride of `corehum_plan_window` makes each window start where the last one ended.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_stream_new(
    plan: Option<&Plan>,
    stride: usize,
    stream: Option<&mut MaybeUninit<Option<Box<Stream>>>>,
) -> Code {
    create(stream, "stream", || Stream::new(stream::Stream::new(&required(plan, "plan")?.engine)?, stride))
}

/// Like `corehum_stream_new`, for samples at `rate_hz`, which the stream resamples without allocating.
///
/// `stride` still counts samples at `corehum_plan_rate`. A rate that is too low for the model's band is refused.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_stream_at_rate(
    plan: Option<&Plan>,
    rate_hz: f64,
    stride: usize,
    stream: Option<&mut MaybeUninit<Option<Box<Stream>>>>,
) -> Code {
    create(stream, "stream", || {
        let stream = stream::Stream::at_rate(&required(plan, "plan")?.engine, rate_hz);
        Stream::new(stream.map_err(Failure::of_rate)?, stride)
    })
}

/// Frees a stream.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_stream_free(stream: Option<Box<Stream>>) {
    free(stream);
}

/// Takes the next `count` samples, and calls `on_window` for every window that they complete.
///
/// Several channels are interleaved: a frame has one sample of each. `count` is the number of samples, not of frames,
/// and a push may end within a frame.
///
/// The samples are scaled to +-1, and the sensor check knows where they clip and how large one count is. `context` is
/// passed on as it is, and may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_stream_push_i16(
    stream: *mut Stream,
    session: *mut Session,
    samples: *const i16,
    count: usize,
    on_window: WindowCallback,
    context: *mut c_void,
) -> Code {
    // SAFETY: the contract is this function's own.
    call(|| unsafe { feed(stream, session, Some(slice(samples, count, "samples")?), on_window, context) })
}

/// Like `corehum_stream_push_i16`, for samples that are taken as they are and have no known range.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_stream_push_f32(
    stream: *mut Stream,
    session: *mut Session,
    samples: *const f32,
    count: usize,
    on_window: WindowCallback,
    context: *mut c_void,
) -> Code {
    // SAFETY: the contract is this function's own.
    call(|| unsafe { feed(stream, session, Some(slice(samples, count, "samples")?), on_window, context) })
}

/// Ends the signal as a file ends, and then resets the stream.
///
/// `on_window` gets any window that waited only for the resampler's last few samples, and one that ends where the
/// signal does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_stream_finish(
    stream: *mut Stream,
    session: *mut Session,
    on_window: WindowCallback,
    context: *mut c_void,
) -> Code {
    // SAFETY: the contract is this function's own.
    call(|| unsafe { feed::<f32>(stream, session, None, on_window, context) })
}

/// Tells the sensor check the magnitude at which the converter clips and the size of one count, after any scaling.
///
/// For 24-bit data pushed as floats in +-1, they are 1 and 2^-23. For 12-bit counts pushed as `int16_t`, they are 2^-4
/// and 2^-15.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_stream_set_quantisation(stream: *mut Stream, full_scale: f32, step: f32) -> Code {
    call(|| {
        // SAFETY: the header asks for a live handle.
        let mut stream = unsafe { take(stream) }?;
        if !(0.0 < step && step < full_scale && full_scale.is_finite()) {
            return Err(Failure::Argument("step", "must lie between zero and a finite `full_scale`"));
        }
        stream.set_quantisation(Quantisation { full_scale, step });
        Ok(())
    })
}

/// Forgets every sample so far. Call it when samples were lost, so that no window spans the gap.
///
/// The next sample has index zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corehum_stream_reset(stream: *mut Stream) -> Code {
    // SAFETY: the header asks for a live handle.
    call(|| unsafe { take(stream) }.map(|mut stream| stream.reset()))
}

/// # Safety
/// `stream` must be null, or live for `'a`.
unsafe fn take<'a>(stream: *const Stream) -> Result<MutexGuard<'a, stream::Stream>, Failure> {
    // SAFETY: the caller vouches for it.
    exclusive(&required(unsafe { stream.as_ref() }, "stream")?.state, "stream")
}

/// Pushes `samples`, or finishes the stream if there are none to come.
///
/// # Safety
/// The handles must be null or live, and `on_window` must keep the rules of [`WindowCallback`].
unsafe fn feed<S: Sample>(
    stream: *const Stream,
    session: *const Session,
    samples: Option<&[S]>,
    on_window: WindowCallback,
    context: *mut c_void,
) -> Result<(), Failure> {
    // SAFETY: the caller vouches for both.
    let (mut stream, session) = unsafe { (take(stream)?, required(session.as_ref(), "session")?) };
    let on_window = required(on_window, "on_window")?;
    let report = |window: Window<'_>| {
        let diagnosis = Diagnosis::new(window.diagnosis, &session.labels);
        // SAFETY: the samples and the diagnosis outlive the call, and the context is the caller's own.
        unsafe { on_window(context, window.start, window.samples.as_ptr(), &diagnosis) }
    };
    let mut state = exclusive(&session.state, "session")?;
    Ok(with_engine!(state.engine(), engine => match samples {
        Some(samples) => stream.push(engine, samples, report),
        None => stream.finish(engine, report),
    })?)
}
