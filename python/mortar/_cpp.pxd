# The part of Mortar's C++ API, and of glue/, that the package uses. Paths are declared as strings.

from libc.stdint cimport int64_t
from libcpp cimport bool
from libcpp.map cimport map
from libcpp.memory cimport unique_ptr
from libcpp.optional cimport optional
from libcpp.string cimport string
from libcpp.string_view cimport string_view
from libcpp.vector cimport vector

cdef extern from "interpreter.hpp" namespace "mortar::python":
    cppclass Owner "std::shared_ptr<const void>":
        pass

    void raised "mortar::python::raise_in_python" ()
    Owner hold(object) except +raised
    void watch_interpreter(unsigned long)
    unsigned fork_count()

cdef extern from "<stop_token>" namespace "std":
    cppclass stop_token:
        pass

    cppclass stop_source:
        stop_token get_token()
        bool request_stop()
        bool stop_requested()

cdef extern from "<filesystem>" namespace "std::filesystem":
    cppclass path:
        path()
        path(string)
        string native()

cdef extern from "<mortar/dlpack.hpp>" namespace "mortar":
    cppclass DLManagedTensor "DLManagedTensor":
        pass

    enum class ElementType:
        undefined
        string

    enum class ValueKind:
        none
        tensor
        sequence
        map

    cppclass Shape:
        size_t rank()
        const int64_t* begin()

    cppclass Device:
        bool host_accessible()

    Device cuda_device "mortar::Device::cuda" (int) except +raised

    cppclass AnyTensor:
        AnyTensor()
        AnyTensor(ElementType, const Shape&) except +raised
        AnyTensor(ElementType, const Shape&, void*, Owner) except +raised
        AnyTensor(ElementType, const Shape&, void*, Owner, Device) except +raised
        ElementType type()
        const Shape& shape()
        size_t size()
        size_t byte_size()
        Device device()
        void* raw_data()

    string_view name_of "mortar::to_string" (ElementType)
    string device_name "mortar::to_string" (Device)
    DLManagedTensor* to_dlpack(const AnyTensor&) except +raised
    AnyTensor from_dlpack(DLManagedTensor*) except +raised

cdef extern from "<mortar/binding.hpp>" namespace "mortar":
    cppclass Items "std::span<const mortar::Value>":
        size_t size()
        const Value* data()

    cppclass Value:
        Value()
        Value(const AnyTensor&)
        ValueKind kind()
        const AnyTensor& tensor()
        Items items()
        const AnyTensor& keys()
        const AnyTensor& values()

    Value make_sequence "mortar::Value::sequence" (vector[Value]) except +raised
    Value make_map "mortar::Value::map" (const AnyTensor&, const AnyTensor&) except +raised

    cppclass NamedValue:
        string name
        Value value

    cppclass NamedValues:
        size_t size()
        void set(string, Value) except +raised

    cppclass Dimension:
        int64_t size
        string symbol

    cppclass ValueType:
        ValueKind kind
        ElementType element
        optional[vector[Dimension]] shape
        vector[ValueType] contained
        bool is_optional "optional"

    cppclass ValueInfo:
        string name
        ValueType type

    cppclass ModelMetadata:
        string producer, graph_name, domain, description, graph_description
        optional[int64_t] version
        map[string, string] custom

    cppclass Fallback:
        string provider, reason
        int stage

    cppclass ProviderUse:
        string name
        optional[size_t] nodes

    cppclass PrecisionUse:
        string requested, why_exact
        double bf16, int8

    cppclass Report:
        string runtime, why_not_fast_cpu
        vector[ProviderUse] providers
        vector[Fallback] fallbacks
        optional[double] verified_error
        optional[PrecisionUse] precision

    string type_text "mortar::to_string" (const ValueType&)
    string report_text "mortar::to_string" (const Report&)
    string_view version()
    int available_cores()

    cppclass Provider:
        string name
        map[string, string] options
        path library
        bool required

    Provider parse_provider "mortar::Provider::parse" (string) except +raised
    void preload_cuda(string) except +raised

    enum class Feature:
        tuning

    cppclass Runtime:
        bool supports(Feature)
        string version()
        vector[string] built_in_providers() except +raised

    cppclass Verification:
        vector[NamedValues] samples
        double tolerance

    enum class Optimization:
        pass

    cppclass SessionOptions:
        optional[Runtime] runtime
        vector[Provider] providers
        bool fallback, strict, spin, flush_denormals, deterministic, cpu_arena, memory_pattern
        int threads, branch_threads
        optional[Verification] verify
        vector[path] operator_libraries
        Optimization optimization
        string save_optimized, external_data_folder, profile_prefix, name
        map[string, int64_t] dimensions, denoted_dimensions
        NamedValues shared_initializers, external_initializers
        map[string, string] config

    cppclass RunOptions:
        vector[string] outputs
        stop_token stop
        bool release_memory
        string tag
        map[string, string] config

    cppclass Session:
        vector[ValueInfo]& inputs()
        vector[ValueInfo]& outputs()
        vector[ValueInfo]& overridable_initializers()
        ModelMetadata metadata() except +raised
        const Report& report()
        vector[Device] devices() except +raised
        path end_profiling() except +raised

    cppclass Binding:
        Binding(const Session&) except +raised
        void bind_input(string, const Value&) except +raised
        void bind_output(string, const AnyTensor&) except +raised
        void bind_output(string, Device) except +raised
        void clear_inputs() except +raised
        void clear_outputs() except +raised
        void synchronize_inputs() except +raised
        void synchronize_outputs() except +raised

cdef extern from "session.hpp" namespace "mortar::python":
    cppclass Feed:
        void reserve(size_t) except +raised
        void keep(object) except +raised
        void add_view(string_view, ElementType, const int64_t*, size_t, void*) except +raised
        void add_value(string_view, const Value&) except +raised

    const NamedValue& entry(const NamedValues&, size_t)
    Shape make_shape(const int64_t*, size_t) except +raised
    void set_timeout(RunOptions&, double)
    void set_runtime(SessionOptions&, string) except +raised
    unique_ptr[Session] open_file(string, SessionOptions&) except +raised
    unique_ptr[Session] open_bytes(object, SessionOptions&) except +raised
    void run(const Session&, const Feed&, RunOptions&, NamedValues&) except +raised
    NamedValues run_bound(Binding&, RunOptions&, bint, bint) except +raised
    AnyTensor upload(const Session&, const AnyTensor&, Device) except +raised
    AnyTensor download(const Session&, const AnyTensor&) except +raised


# Bytes that are not UTF-8 survive the trip through Python, as they do in file names.
cdef inline str decode(string_view text):
    return text.data()[:text.size()].decode("utf-8", "surrogateescape")


cdef inline str to_str(const string& text):
    return decode(string_view(text.data(), text.size()))


cdef inline string encode(text) except *:
    if not isinstance(text, str):
        raise TypeError(f"expected a str, got {text!r}")
    return <bytes>text.encode("utf-8", "surrogateescape")
