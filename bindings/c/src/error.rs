//! Turning failures and panics into a code and a message.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_char;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use corehum_engine::Error;

/// How a call went. `corehum_last_error` says more. Later releases may add codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Code {
    /// The call succeeded.
    None = 0,
    /// An argument is null, out of range or of the wrong length.
    Argument = 1,
    /// The file could not be read.
    Read = 2,
    /// The bytes are not a plan, or the plan is damaged, invalid or past a limit.
    Plan = 3,
    /// The plan needs a later release, the model takes no samples or has no labels, or `COREHUM_ISA` names kernels that
    /// cannot run here.
    Unsupported = 4,
    /// The handle is in use, by another thread or by the push that called back.
    Busy = 5,
    /// The system refused a thread.
    System = 6,
    /// A fault in the library. Free the session, stream or meter that the call used.
    Internal = 7,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("`{0}` is null")]
    Null(&'static str),
    #[error("`{0}` {1}")]
    Argument(&'static str, &'static str),
    #[error("`{0}` is in use by another call")]
    Busy(&'static str),
    #[error("`{0}` cannot be used after an internal error; free it")]
    Poisoned(&'static str),
    #[error("internal error: {0}")]
    Panic(String),
    #[error("`rate_hz`: {0}")]
    Rate(Error),
    #[error(transparent)]
    Engine(#[from] Error),
}

impl Failure {
    /// Why a stream could not be made for a rate. Unless the model takes no samples, the rate is to blame.
    pub fn of_rate(error: Error) -> Self {
        if matches!(error, Error::NoFrontEnd) { Self::Engine(error) } else { Self::Rate(error) }
    }

    fn code(&self) -> Code {
        match self {
            Self::Null(_) | Self::Argument(..) | Self::Rate(_) | Self::Engine(Error::Length { .. }) => Code::Argument,
            Self::Busy(_) => Code::Busy,
            Self::Poisoned(_) | Self::Panic(_) => Code::Internal,
            Self::Engine(Error::Read { .. }) => Code::Read,
            Self::Engine(Error::Thread(_)) => Code::System,
            Self::Engine(Error::NewerVersion(_) | Error::Isa(_) | Error::NoFrontEnd | Error::NoLabels) => {
                Code::Unsupported
            }
            Self::Engine(_) => Code::Plan,
        }
    }
}

const MESSAGE_BYTES: usize = 1024;

thread_local! {
    /// A fixed buffer, so that reporting a failure allocates nothing and leaves nothing to free.
    static MESSAGE: RefCell<[u8; MESSAGE_BYTES]> = const { RefCell::new([0; MESSAGE_BYTES]) };
}

/// Why this thread's latest failed call failed, in UTF-8; empty if none has. The next failure overwrites it.
#[unsafe(no_mangle)]
pub extern "C" fn corehum_last_error() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast_const().cast())
}

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn corehum_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Runs the body of a function that returns a code.
pub fn call(body: impl FnOnce() -> Result<(), Failure>) -> Code {
    guard(body).err().unwrap_or(Code::None)
}

/// Runs the body of a function that returns a value, which is `fallback` if it fails.
pub fn get<T>(fallback: T, body: impl FnOnce() -> Result<T, Failure>) -> T {
    guard(body).unwrap_or(fallback)
}

fn guard<T>(body: impl FnOnce() -> Result<T, Failure>) -> Result<T, Code> {
    // All that a call can change is behind a lock, which a panic poisons.
    catch_unwind(AssertUnwindSafe(body)).map_err(record_panic)?.map_err(record)
}

#[cold]
#[inline(never)]
fn record_panic(panic: Box<dyn Any + Send>) -> Code {
    let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
    record(Failure::Panic(text.unwrap_or("unknown cause").to_owned()))
}

#[cold]
#[inline(never)]
fn record(failure: Failure) -> Code {
    MESSAGE.with_borrow_mut(|message| {
        message.fill(0);
        // A message that does not fit is cut, between two characters.
        _ = write!(&mut message[..MESSAGE_BYTES - 1], "{failure}");
        if let Err(cut) = str::from_utf8(message) {
            message[cut.valid_up_to()] = 0;
        }
    });
    failure.code()
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn last_error() -> String {
        // SAFETY: the buffer always holds a terminator, and lives as long as the thread.
        unsafe { std::ffi::CStr::from_ptr(corehum_last_error()) }.to_str().unwrap().to_owned()
    }

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        assert_eq!(call(|| panic!("lost {}", std::hint::black_box(3))), Code::Internal);
        assert_eq!(last_error(), "internal error: lost 3");
        assert_eq!(get(-1, || panic!("lost")), -1);
        assert_eq!(last_error(), "internal error: lost");
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        for start in ["", "a"] {
            let text = format!("{start}{}", "é".repeat(MESSAGE_BYTES));
            call(|| Err(Failure::Panic(text.clone())));
            assert!(format!("internal error: {text}").starts_with(&last_error()));
            assert!(last_error().len() >= MESSAGE_BYTES - 2);
        }
    }

    #[test]
    fn each_thread_has_its_own_message() {
        assert_eq!(call(|| Err(Failure::Null("plan"))), Code::Argument);
        assert_eq!(std::thread::spawn(last_error).join().unwrap(), "");
        assert_eq!(last_error(), "`plan` is null");
    }
}
