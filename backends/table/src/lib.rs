//! Completes the `OrtApi` table of `ort-tract` or `ort-candle` for Mortar.
//!
//! Those crates load and run models inside `extern` functions, where a panic aborts the process,
//! and their session and value types are private. So the entries for sessions and values are
//! replaced here. Environments, statuses, allocators and memory descriptions stay theirs.

mod error;
mod external_data;
mod session;
mod value;

use std::ffi::CStr;
use std::path::Path;

use ort_sys::{OrtApi, stub};

pub use error::{Error, Result, catch_panic};
pub use external_data::read_external_data;
pub use ort_sys::ONNXTensorElementDataType as Element;
pub use session::Options;
pub use value::{Value, as_booleans};

// Cargo tells checkouts that share a target folder apart only by their files' dates. Reading this
// variable makes it rebuild when the checkout changes.
const _: Option<&str> = option_env!("MORTAR_CHECKOUT");

/// A loaded model. Either function may panic.
pub trait Engine: Sized + Sync {
    const VERSION: &CStr;
    /// In the form that `mortar::Runtime::from_api` describes.
    const BUILD_INFO: &CStr;

    /// `path` is the file that the bytes came from, if any.
    fn load(model: &[u8], path: Option<&Path>, options: &Options) -> Result<Self>;
    /// Returns a value for each of `outputs`.
    fn run(&self, inputs: &[(&str, &Value)], outputs: &[&str]) -> Result<Vec<Value>>;
}

extern "system" fn build_info<E: Engine>() -> *const std::ffi::c_char {
    E::BUILD_INFO.as_ptr()
}

/// `base`, with `E`'s sessions. No entry of `base` that takes a session, its options or a value
/// may remain, as it would read them as its own types.
pub const fn complete<E: Engine>(base: OrtApi) -> OrtApi {
    let absent = stub::api();
    OrtApi {
        GetBuildInfoString: build_info::<E>,
        CreateSessionOptions: session::create_options,
        SetIntraOpNumThreads: session::set_threads,
        SetSessionGraphOptimizationLevel: session::set_optimization,
        ReleaseSessionOptions: session::release::<_, Options>,
        CreateSession: session::from_file::<E>,
        CreateSessionFromArray: session::from_bytes::<E>,
        Run: session::run::<E>,
        ReleaseSession: session::release::<_, E>,
        CreateTensorWithDataAsOrtValue: value::borrow,
        GetTensorElementTypeAndShapeDataReference: value::describe,
        GetTensorMutableData: value::data,
        ReleaseValue: session::release::<_, Value>,

        CloneSessionOptions: absent.CloneSessionOptions,
        SessionGetInputCount: absent.SessionGetInputCount,
        SessionGetInputName: absent.SessionGetInputName,
        SessionGetInputTypeInfo: absent.SessionGetInputTypeInfo,
        SessionGetOutputCount: absent.SessionGetOutputCount,
        SessionGetOutputName: absent.SessionGetOutputName,
        SessionGetOutputTypeInfo: absent.SessionGetOutputTypeInfo,
        CreateTensorAsOrtValue: absent.CreateTensorAsOrtValue,
        GetTensorMemoryInfo: absent.GetTensorMemoryInfo,
        GetTensorTypeAndShape: absent.GetTensorTypeAndShape,
        GetTypeInfo: absent.GetTypeInfo,
        ..base
    }
}

/// Exports a library's two entry points: `OrtGetApiBase`, for loading it, and `$linked`, which
/// `mortar/linked_backends.hpp` declares.
#[macro_export]
macro_rules! export {
    ($engine:ty, $base:expr, $linked:ident) => {
        static API: ort_sys::OrtApi = $crate::complete::<$engine>($base);

        #[unsafe(no_mangle)]
        extern "C" fn $linked(
            api_version: &mut std::ffi::c_int,
            version: &mut *const std::ffi::c_char,
        ) -> *const ort_sys::OrtApi {
            *api_version = ort_sys::ORT_API_VERSION as _;
            *version = <$engine as $crate::Engine>::VERSION.as_ptr();
            &API
        }

        // A module is an object file of its own, so a static link leaves this name to others.
        mod loaded {
            extern "system" fn api(version: u32) -> *const ort_sys::OrtApi {
                if version <= ort_sys::ORT_API_VERSION { &super::API } else { std::ptr::null() }
            }

            extern "system" fn version() -> *const std::ffi::c_char {
                <$engine as $crate::Engine>::VERSION.as_ptr()
            }

            #[unsafe(no_mangle)]
            extern "system" fn OrtGetApiBase() -> *const ort_sys::OrtApiBase {
                &ort_sys::OrtApiBase { GetApi: api, GetVersionString: version }
            }
        }
    };
}
