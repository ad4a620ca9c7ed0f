//! Checking the pointers that C passes.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, TryLockError};

use crate::error::{Code, Failure, call};

/// The argument called `name`, unless it is null.
pub fn required<T>(pointer: Option<T>, name: &'static str) -> Result<T, Failure> {
    pointer.ok_or(Failure::Null(name))
}

/// The `count` values at `values`.
///
/// # Safety
/// Unless it is null, `values` must point to `count` values that stay unchanged for `'a`.
pub unsafe fn slice<'a, T>(values: *const T, count: usize, name: &'static str) -> Result<&'a [T], Failure> {
    check_extent(values, count, name)?;
    // SAFETY: the pointer is aligned and not null, the size is possible, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(values, count) })
}

/// Refuses what cannot be an array, such as the -1 of a failed `read` passed as its length.
pub fn check_extent<T>(values: *const T, count: usize, name: &'static str) -> Result<(), Failure> {
    if values.is_null() {
        Err(Failure::Null(name))
    } else if !values.is_aligned() {
        Err(Failure::Argument(name, "is not aligned for its type"))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(Failure::Argument(name, "has a negative or impossible length"))
    } else {
        Ok(())
    }
}

/// The string at `text`.
///
/// # Safety
/// Unless it is null, `text` must point to a terminated string that stays unchanged for `'a`.
pub unsafe fn string<'a>(text: *const c_char, name: &'static str) -> Result<&'a CStr, Failure> {
    // SAFETY: the pointer is not null, and the caller vouches for the rest.
    required((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }), name)
}

/// Takes a handle's state for one call. It never waits: a second user is the caller's mistake.
pub fn exclusive<'a, T>(state: &'a Mutex<T>, name: &'static str) -> Result<MutexGuard<'a, T>, Failure> {
    state.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => Failure::Busy(name),
        TryLockError::Poisoned(_) => Failure::Poisoned(name),
    })
}

/// Runs the body of a function that makes a handle. `out` gets the handle, or null if that fails.
pub fn create<T>(
    out: Option<&mut MaybeUninit<Option<Box<T>>>>,
    name: &'static str,
    make: impl FnOnce() -> Result<T, Failure>,
) -> Code {
    call(|| {
        let out = required(out, name)?.write(None);
        *out = Some(Box::new(make()?));
        Ok(())
    })
}

/// Runs the body of a function that frees a handle.
pub fn free<T>(handle: Option<Box<T>>) {
    call(|| {
        drop(handle);
        Ok(())
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::tests::last_error;

    #[test]
    fn a_handle_is_refused_after_a_panic_inside_it() {
        let state = Mutex::new(());
        let interrupted = call(|| {
            let _state = exclusive(&state, "session")?;
            panic!("halfway")
        });
        assert_eq!(interrupted, Code::Internal);
        assert_eq!(call(|| exclusive(&state, "session").map(drop)), Code::Internal);
        assert_eq!(last_error(), "`session` cannot be used after an internal error; free it");
    }
}
