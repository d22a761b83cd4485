//! The table's entries for sessions and their options. Their pointers are as the C API requires.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;

use ort_sys::{
    GraphOptimizationLevel, OrtEnv, OrtRunOptions, OrtSession, OrtSessionOptions, OrtStatusPtr,
    OrtValue, os_char,
};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{silence_panics, status_of};
use crate::{Engine, Error, Result, Value};

pub struct Options {
    pub threads: usize,
    pub optimize: bool,
}

impl Options {
    /// Threads for one session. Their panics go on in the thread that gave them the work.
    pub fn start_threads(&self) -> Result<ThreadPool> {
        let pool = ThreadPoolBuilder::new().num_threads(self.threads).start_handler(|_| {
            silence_panics(true);
        });
        Ok(pool.build()?)
    }
}

pub(crate) fn hand_over<Handle, T>(object: T) -> *mut Handle {
    Box::into_raw(Box::new(object)).cast()
}

pub(crate) unsafe extern "system" fn release<Handle, T>(handle: *mut Handle) {
    if !handle.is_null() {
        drop(unsafe { Box::from_raw(handle.cast::<T>()) });
    }
}

/// C passes null for an empty array, which a slice must not be.
pub(crate) unsafe fn slice_of<'a, T>(start: *const T, count: usize) -> &'a [T] {
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

unsafe fn names_of<'a>(names: *const *const c_char, count: usize) -> Result<Vec<&'a str>> {
    unsafe { slice_of(names, count).iter().map(|&name| Ok(CStr::from_ptr(name).to_str()?)) }
        .collect()
}

unsafe fn path_of(path: *const os_char) -> PathBuf {
    use std::os::unix::ffi::OsStrExt;
    std::ffi::OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()).into()
}

pub(crate) unsafe extern "system" fn create_options(
    out: *mut *mut OrtSessionOptions,
) -> OrtStatusPtr {
    unsafe { *out = hand_over(Options { threads: 1, optimize: true }) };
    OrtStatusPtr::default()
}

pub(crate) unsafe extern "system" fn set_threads(
    options: *mut OrtSessionOptions,
    count: c_int,
) -> OrtStatusPtr {
    unsafe { (*options.cast::<Options>()).threads = count.max(1) as usize };
    OrtStatusPtr::default()
}

pub(crate) unsafe extern "system" fn set_optimization(
    options: *mut OrtSessionOptions,
    level: GraphOptimizationLevel,
) -> OrtStatusPtr {
    let optimize = level != GraphOptimizationLevel::ORT_DISABLE_ALL;
    unsafe { (*options.cast::<Options>()).optimize = optimize };
    OrtStatusPtr::default()
}

pub(crate) unsafe extern "system" fn from_file<E: Engine>(
    _environment: *const OrtEnv,
    path: *const os_char,
    options: *const OrtSessionOptions,
    out: *mut *mut OrtSession,
) -> OrtStatusPtr {
    status_of(|| unsafe {
        let path = path_of(path);
        let model = std::fs::read(&path).map_err(|e| Error::failed(e).at(path.display()))?;
        *out = hand_over(E::load(&model, Some(&path), &*options.cast())?);
        Ok(())
    })
}

pub(crate) unsafe extern "system" fn from_bytes<E: Engine>(
    _environment: *const OrtEnv,
    model: *const c_void,
    size: usize,
    options: *const OrtSessionOptions,
    out: *mut *mut OrtSession,
) -> OrtStatusPtr {
    status_of(|| unsafe {
        *out = hand_over(E::load(slice_of(model.cast(), size), None, &*options.cast())?);
        Ok(())
    })
}

pub(crate) unsafe extern "system" fn run<E: Engine>(
    session: *mut OrtSession,
    _options: *const OrtRunOptions,
    input_names: *const *const c_char,
    inputs: *const *const OrtValue,
    input_count: usize,
    output_names: *const *const c_char,
    output_count: usize,
    outputs: *mut *mut OrtValue,
) -> OrtStatusPtr {
    status_of(|| unsafe {
        if slice_of(outputs, output_count).iter().any(|output| !output.is_null()) {
            return Err(Error::unsupported("outputs cannot be written in place"));
        }
        let values = slice_of(inputs, input_count).iter().map(|value| &*value.cast::<Value>());
        let inputs: Vec<_> = names_of(input_names, input_count)?.into_iter().zip(values).collect();
        let results =
            (*session.cast::<E>()).run(&inputs, &names_of(output_names, output_count)?)?;
        for (index, result) in (0..output_count).zip(results) {
            *outputs.add(index) = hand_over(result);
        }
        Ok(())
    })
}
