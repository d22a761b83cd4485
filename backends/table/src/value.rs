//! The tensor behind an `OrtValue`.

use std::any::Any;
use std::ffi::c_void;
use std::ptr;

use ort_sys::{OrtMemoryInfo, OrtStatusPtr, OrtValue};

use crate::Element;
use crate::session::{hand_over, slice_of};

/// Elements in row-major order: the caller's for an input, and its own for an output.
pub struct Value {
    element: Element,
    shape: Vec<i64>,
    data: *mut u8,
    size: usize,
    _owner: Option<Box<dyn Any + Send>>,
}

impl Value {
    /// Keeps `owner`, whose `elements` the caller may then read and write.
    pub fn owning<O: Any + Send, T>(
        element: Element,
        shape: &[usize],
        owner: O,
        elements: impl FnOnce(&mut O) -> &mut [T],
    ) -> Self {
        let mut owner = Box::new(owner);
        let elements = elements(&mut owner);
        Self {
            element,
            shape: shape.iter().map(|&size| size as i64).collect(),
            size: size_of_val(elements),
            data: if elements.is_empty() { ptr::null_mut() } else { elements.as_mut_ptr().cast() },
            _owner: Some(owner),
        }
    }

    pub fn element(&self) -> Element {
        self.element
    }

    pub fn shape(&self) -> Vec<usize> {
        self.shape.iter().map(|&size| size as usize).collect()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the C API has the caller keep a borrowed buffer for as long as its value.
        unsafe { slice_of(self.data, self.size) }
    }
}

/// Any byte but 0 is true to a caller, while the engines rely on 1.
pub fn as_booleans(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|&byte| u8::from(byte != 0)).collect()
}

pub(crate) unsafe extern "system" fn borrow(
    _memory: *const OrtMemoryInfo,
    data: *mut c_void,
    size: usize,
    shape: *const i64,
    rank: usize,
    element: Element,
    out: *mut *mut OrtValue,
) -> OrtStatusPtr {
    unsafe {
        let shape = slice_of(shape, rank).to_vec();
        *out = hand_over(Value { element, shape, data: data.cast(), size, _owner: None });
    }
    OrtStatusPtr::default()
}

pub(crate) unsafe extern "system" fn describe(
    value: *const OrtValue,
    element: *mut Element,
    shape: *mut *const i64,
    rank: *mut usize,
) -> OrtStatusPtr {
    unsafe {
        let value = &*value.cast::<Value>();
        element.write(value.element);
        *shape = value.shape.as_ptr();
        *rank = value.shape.len();
    }
    OrtStatusPtr::default()
}

pub(crate) unsafe extern "system" fn data(
    value: *mut OrtValue,
    out: *mut *mut c_void,
) -> OrtStatusPtr {
    unsafe { *out = (*value.cast::<Value>()).data.cast() };
    OrtStatusPtr::default()
}
