//! The engine for `web/assets/worker.js`, which fills `reserve`, runs `call`, and reads `answer`.

use std::cell::RefCell;
use std::time::Duration;

use nutcracker_api::Call;
use nutcracker_engine::Stop;

use crate::games;

#[link(wasm_import_module = "host")]
// SAFETY: the host's functions take and return numbers, and only read this module's memory.
unsafe extern "C" {
    /// Milliseconds since any fixed moment.
    safe fn now() -> f64;
    /// Takes what a search has found so far, as JSON.
    safe fn report(text: *const u8, bytes: usize);
}

fn clock() -> Stop {
    Stop::with_clock(|| Duration::from_secs_f64(now() / 1000.0))
}

thread_local! {
    static API: RefCell<Call> = RefCell::new(nutcracker_api::for_any_game(games(), clock()));
    /// The request, and then its answer.
    static MESSAGE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Allocates the buffer for a method's name, a request and an attachment, one after the other.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(bytes: usize) -> *mut u8 {
    MESSAGE.set(vec![0; bytes]);
    MESSAGE.with_borrow_mut(Vec::as_mut_ptr)
}

/// Answers the request in the buffer, and returns the length of the answer.
#[unsafe(no_mangle)]
pub extern "C" fn call(method_bytes: usize, request_bytes: usize) -> usize {
    let message = MESSAGE.take();
    let (method, rest) = message.split_at(method_bytes);
    let (request, attachment) = rest.split_at(request_bytes);
    let method = String::from_utf8_lossy(method);
    let answer = API.with_borrow_mut(|api| {
        api(&method, request, attachment, &mut |found| {
            let text = found.to_string();
            report(text.as_ptr(), text.len());
        })
    });
    let length = answer.len();
    MESSAGE.set(answer.into_bytes());
    length
}

/// The last answer, as JSON. It stays there until the next [`reserve`].
#[unsafe(no_mangle)]
pub extern "C" fn answer() -> *const u8 {
    MESSAGE.with_borrow(Vec::as_ptr)
}
