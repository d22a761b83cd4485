//! Turns errors and panics into statuses.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use ort_sys::{OrtErrorCode, OrtStatusPtr, stub};

/// The engines put whole nodes and tensors in some messages.
const LONGEST_MESSAGE: usize = 600;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    code: OrtErrorCode,
    message: String,
}

impl Error {
    pub fn failed(message: impl Display) -> Self {
        let mut message = format!("{message:#}");
        // With RUST_BACKTRACE set, candle adds its stack.
        message.truncate(message.find("\n   0: ").unwrap_or(message.len()));
        Self { code: OrtErrorCode::ORT_FAIL, message }
    }

    /// For what may be valid ONNX, but is beyond the engine.
    pub fn unsupported(message: impl Display) -> Self {
        Self::failed(message).into_unsupported()
    }

    pub fn into_unsupported(self) -> Self {
        Self { code: OrtErrorCode::ORT_NOT_IMPLEMENTED, ..self }
    }

    /// Puts `place` before the message.
    pub fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl<E: Display> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::failed(cause)
    }
}

thread_local! {
    static PANICS_ARE_CAUGHT: Cell<bool> = const { Cell::new(false) };
}

/// Keeps this thread's panics off standard error, or not. Returns the previous choice.
pub(crate) fn silence_panics(silent: bool) -> bool {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        // In a static link, the hook is shared with the program's other Rust code.
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !PANICS_ARE_CAUGHT.get() {
                print(panic);
            }
        }));
    });
    PANICS_ARE_CAUGHT.replace(silent)
}

pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_silent = silence_panics(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    silence_panics(was_silent);
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Err(Error::failed(text.or(panic.downcast_ref().copied()).unwrap_or("the engine panicked")))
    })
}

pub(crate) fn status_of(work: impl FnOnce() -> Result<()>) -> OrtStatusPtr {
    let Err(Error { code, mut message }) = catch_panic(work) else {
        return OrtStatusPtr::default();
    };
    if message.len() > LONGEST_MESSAGE {
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        message += "...";
    }
    stub::Error::new_sys(code, message.replace('\0', "\\0"))
}
