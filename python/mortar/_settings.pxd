from libcpp.map cimport map
from libcpp.string cimport string
from libcpp.vector cimport vector

from . cimport _cpp as cpp


cdef map[string, string] to_pairs(object mapping) except *
cdef int fill_options(cpp.SessionOptions& native, object settings) except -1
cdef tuple describe_values(vector[cpp.ValueInfo] values)
cdef object describe_metadata(cpp.ModelMetadata metadata)
cdef object describe_report(cpp.Report report)
