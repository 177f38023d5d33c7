//! Converts text, errors and panics at the boundary with C.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use nutcracker_engine::{Error, Result};

thread_local! {
    pub static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs `work`. If it fails or panics, stores the message for `nutcracker_error`.
pub fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    let message = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            format!(
                "a bug in nutcracker: {}",
                cause.unwrap_or("no cause is known")
            )
        }
    };
    // A thread that is ending has no storage left, and must not panic over that.
    LAST_ERROR
        .try_with(|error| error.replace(c_string(&message)))
        .ok();
    None
}

/// Like [`attempt`], for a text that the caller must free. It is NULL after a failure.
pub fn owned_text(work: impl FnOnce() -> Result<String>) -> *mut c_char {
    attempt(work).map_or(std::ptr::null_mut(), |text| c_string(&text).into_raw())
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// An argument that must not be NULL.
pub fn given<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::input(format!("`{name}` is NULL")))
}

/// # Safety
///
/// `text` must be NULL, or end with a NUL.
pub unsafe fn optional_text(text: *const c_char) -> Option<String> {
    if text.is_null() {
        return None;
    }
    // SAFETY: it is not NULL, so the caller guarantees that it ends with a NUL.
    let text = unsafe { CStr::from_ptr(text) };
    Some(text.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_text() {
        let last_error = || LAST_ERROR.with_borrow(|error| error.to_string_lossy().into_owned());
        assert!(owned_text(|| panic!("fixed\0text")).is_null());
        assert_eq!(last_error(), "a bug in nutcracker: fixed text");
        assert_eq!(attempt(|| Ok(std::hint::black_box(&[1][..])[1])), None);
        assert!(last_error().contains("index out of bounds"));
    }
}
