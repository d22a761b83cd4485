cimport cython

from . cimport _cpp as cpp


@cython.final
cdef class Stop:
    cdef cpp.stop_source source
