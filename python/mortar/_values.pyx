"""NumPy arrays and DLPack tensors as Mortar's values, and back, sharing their memory."""

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport (
    PyCapsule_GetPointer,
    PyCapsule_IsValid,
    PyCapsule_New,
    PyCapsule_SetName,
)
from libc.stdint cimport int64_t
from libcpp.string cimport string
from libcpp.string_view cimport string_view
from libcpp.vector cimport vector

from . cimport _cpp as cpp

import threading

import numpy as np

from . import _coerce, _devices
from ._errors import UnsupportedError

cdef extern from "<dlpack/dlpack.h>":
    ctypedef struct Deletable "DLManagedTensor":
        void (*deleter)(Deletable*) noexcept

cnp.import_array()
cpp.watch_interpreter(threading.main_thread().ident)

cdef enum:
    TABLE_SIZE = 32

cdef dict element_named = {
    cpp.decode(cpp.name_of(<cpp.ElementType><int>number)): number for number in range(1, 27)
}
# Between NumPy's own number types and ONNX's. Zero and -1 mean that there is no match.
cdef int[TABLE_SIZE] element_of_type_number = [0] * 32
cdef int[TABLE_SIZE] type_number_of_element = [-1] * 32
cdef object known
for known in map(np.dtype, "?bBhHiIqQlLefdFD"):
    element_of_type_number[known.num] = element_named[known.name]
    type_number_of_element[element_named[known.name]] = known.num


@cython.final
@cython.freelist(8)
cdef class Tensor:
    """A tensor that NumPy cannot hold: one on a device, or of a type that NumPy lacks.

    `Tensor(source)` shares the memory of a contiguous array, or of an object with `__dlpack__`.
    """

    def __init__(self, source):
        cdef cpp.Value value
        source = _coerce.as_tensor(source)
        to_value(source, None, value)
        self.native = value.tensor()
        if isinstance(source, Tensor):
            source = (<Tensor>source).array
        self.array = source if isinstance(source, np.ndarray) else None

    @property
    def dtype(self):
        return cpp.decode(cpp.name_of(self.native.type()))

    @property
    def shape(self):
        cdef const int64_t* sizes = self.native.shape().begin()
        return tuple([sizes[axis] for axis in range(self.native.shape().rank())])

    @property
    def device(self):
        return cpp.to_str(cpp.device_name(self.native.device()))

    def tobytes(self):
        """The elements as stored. Those of 4 and 2 bits are packed, the first in the low bits."""
        self._require_host_memory()
        if self.native.type() == cpp.ElementType.string:
            raise UnsupportedError("a tensor of strings is not stored as one run of bytes")
        return (<char*>self.native.raw_data())[:self.native.byte_size()]

    def __array__(self, dtype=None, copy=None):
        self._require_host_memory()
        array = to_array(self.native)
        if isinstance(array, Tensor):
            raise UnsupportedError(f"NumPy has no type for {self!r}; use tobytes")
        if copy is False and self.native.type() == cpp.ElementType.string:
            raise ValueError("strings cannot become an array without a copy")
        if self.array is not None and not self.array.flags.writeable:
            array.flags.writeable = False
        return np.array(array, dtype=dtype, copy=True) if copy else array

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a mortar.Tensor is exported in place only")
        return PyCapsule_New(cpp.to_dlpack(self.native), "dltensor", delete_unused_capsule)

    def __dlpack_device__(self):
        return _devices.dlpack_device(self.device)

    def __repr__(self):
        return f"<mortar.Tensor {self.dtype}{list(self.shape)} on {self.device}>"

    def _require_host_memory(self):
        if not self.native.device().host_accessible():
            raise UnsupportedError(f"{self!r} is not in host memory; use Session.download")


def borrow_memory(size_t address, element, vector[int64_t] sizes, cuda_device):
    """A tensor in memory that the caller keeps alive: the host's if `cuda_device` is None."""
    cdef cpp.Device device
    cdef cpp.Owner nobody
    cdef int number = element_named[element]
    if cuda_device is not None:
        device = cpp.cuda_device(cuda_device)
    cdef cpp.Shape shape = cpp.make_shape(sizes.data(), sizes.size())
    return wrap(cpp.AnyTensor(<cpp.ElementType>number, shape, <void*>address, nobody, device))


def address_of(Tensor tensor not None):
    return <size_t>tensor.native.raw_data()


ELEMENT_NUMBERS = element_named


cdef void delete_unused_capsule(object capsule) noexcept:
    cdef Deletable* unused
    if PyCapsule_IsValid(capsule, "dltensor"):
        unused = <Deletable*>PyCapsule_GetPointer(capsule, "dltensor")
        unused.deleter(unused)


cdef Tensor wrap(const cpp.AnyTensor& native):
    cdef Tensor tensor = Tensor.__new__(Tensor)
    tensor.native = native
    return tensor


cdef cpp.Shape shape_of(cnp.ndarray array) except *:
    return cpp.make_shape(<int64_t*>cnp.PyArray_DIMS(array), cnp.PyArray_NDIM(array))


cdef int borrow(cnp.ndarray array, int element, cpp.Value& value) except -1:
    (&value)[0] = cpp.Value(cpp.AnyTensor(
        <cpp.ElementType>element, shape_of(array), cnp.PyArray_DATA(array), cpp.hold(array)
    ))
    return 0


cdef int plain_element(object array) noexcept:
    """The element type of an array of numbers that needs no conversion, and otherwise zero."""
    if not cnp.PyArray_CheckExact(array) or not cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array):
        return 0
    cdef int number = cnp.PyArray_TYPE(<cnp.ndarray>array)
    return element_of_type_number[number] if number < TABLE_SIZE else 0


cdef bint feed_plain(cpp.Feed& feed, string_view name, object array) except -1:
    """The quick path. False if the array is not plain, and so was not added."""
    cdef int element = plain_element(array)
    if element == 0:
        return False
    feed.keep(array)
    feed.add_view(
        name,
        <cpp.ElementType>element,
        <int64_t*>cnp.PyArray_DIMS(<cnp.ndarray>array),
        cnp.PyArray_NDIM(<cnp.ndarray>array),
        cnp.PyArray_DATA(<cnp.ndarray>array),
    )
    return True


cdef cpp.AnyTensor copy_strings(cnp.ndarray array) except *:
    cdef cpp.AnyTensor tensor = cpp.AnyTensor(cpp.ElementType.string, shape_of(array))
    cdef string* strings = <string*>tensor.raw_data()
    cdef size_t index = 0
    for text in array.ravel().tolist():
        strings[index] = <string><bytes>text if isinstance(text, bytes) else cpp.encode(text)
        index += 1
    return tensor


cdef cpp.AnyTensor take_capsule(object capsule) except *:
    cdef void* managed = PyCapsule_GetPointer(capsule, "dltensor")
    PyCapsule_SetName(capsule, "used_dltensor")
    return cpp.from_dlpack(<cpp.DLManagedTensor*>managed)


cdef int convert(object source, cpp.Value& value) except -1:
    """Takes what `_coerce.coerce` returns."""
    cdef vector[cpp.Value] parts
    if source is None:
        return 0
    if plain_element(source) != 0:
        borrow(source, plain_element(source), value)
    elif isinstance(source, Tensor):
        (&value)[0] = cpp.Value((<Tensor>source).native)
    elif isinstance(source, (list, tuple)):
        parts.resize(len(source))
        for index in range(parts.size()):
            convert(source[index], parts[index])
        if isinstance(source, list):
            (&value)[0] = cpp.make_sequence(parts)
        else:
            (&value)[0] = cpp.make_map(parts[0].tensor(), parts[1].tensor())
    elif not isinstance(source, cnp.ndarray):
        (&value)[0] = cpp.Value(take_capsule(source.__dlpack__()))
    elif source.dtype.kind in "OUST":
        (&value)[0] = cpp.Value(copy_strings(source))
    else:
        borrow(source, element_named[_coerce.element_name(source.dtype)], value)
    return 0


cdef int to_value(object source, object info, cpp.Value& value) except -1:
    """`info` is the ValueInfo that says what lists and numbers are to become, or None."""
    return convert(_coerce.coerce(source, info), value)


cdef object view(const cpp.AnyTensor& native, int type_number):
    cdef Tensor owner = wrap(native)
    cdef const cpp.Shape* shape = &owner.native.shape()
    array = cnp.PyArray_SimpleNewFromData(
        shape.rank(), <cnp.npy_intp*>shape.begin(), type_number, owner.native.raw_data()
    )
    cnp.set_array_base(array, owner)
    return array


cdef object to_array(const cpp.AnyTensor& native):
    """An array if NumPy can hold the tensor, and otherwise a Tensor."""
    if not native.device().host_accessible():
        return wrap(native)
    cdef int type_number = type_number_of_element[<int>native.type()]
    if type_number >= 0:
        return view(native, type_number)

    cdef Tensor tensor = wrap(native)
    cdef string* strings = <string*>tensor.native.raw_data()
    if native.type() == cpp.ElementType.string:
        texts = [cpp.to_str(strings[index]) for index in range(native.size())]
        return np.array(texts, dtype=object).reshape(tensor.shape)
    dtype = _coerce.small_float_dtype(tensor.dtype)
    if dtype is None:
        return tensor
    return view(native, cnp.NPY_UINT8 if dtype.itemsize == 1 else cnp.NPY_UINT16).view(dtype)


cdef object from_value(const cpp.Value& value):
    cdef cpp.Items items
    if value.kind() == cpp.ValueKind.tensor:
        return to_array(value.tensor())
    if value.kind() == cpp.ValueKind.sequence:
        items = value.items()
        return [from_value(items.data()[index]) for index in range(items.size())]
    if value.kind() == cpp.ValueKind.map:
        return dict(zip(to_array(value.keys()).tolist(), to_array(value.values()).tolist()))
    return None
