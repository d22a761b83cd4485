from libcpp.string_view cimport string_view

from . cimport _cpp as cpp


cdef class Tensor:
    cdef cpp.AnyTensor native
    # The NumPy array that it was made from, which decides whether it can be written in place.
    cdef object array


cdef Tensor wrap(const cpp.AnyTensor& native)
cdef bint feed_plain(cpp.Feed& feed, string_view name, object array) except -1
cdef int to_value(object source, object info, cpp.Value& value) except -1
cdef object from_value(const cpp.Value& value)
cdef object to_array(const cpp.AnyTensor& native)
