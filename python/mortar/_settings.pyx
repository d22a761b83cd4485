"""A session's options on their way into C++, and its description on the way out."""

from libcpp.map cimport map
from libcpp.string cimport string
from libcpp.vector cimport vector

from . cimport _cpp as cpp
from ._values cimport to_value

import os

from . import _info, _options, _paths

VERSION = cpp.decode(cpp.version())


def built_in_providers():
    """ONNX Runtime's names of the providers in the default runtime."""
    cdef cpp.SessionOptions options
    cpp.set_runtime(options, os.fsencode(_paths.default_runtime()))
    return [cpp.to_str(name) for name in options.runtime.value().built_in_providers()]


def runtime_version():
    cdef cpp.SessionOptions options
    cpp.set_runtime(options, os.fsencode(_paths.default_runtime()))
    return cpp.to_str(options.runtime.value().version())


def preload_cuda(folder):
    cpp.preload_cuda(os.fsencode(folder))


cdef int add_arrays(cpp.NamedValues& values, object arrays) except -1:
    cdef cpp.Value value
    for name, source in arrays.items():
        value = cpp.Value()
        to_value(source, None, value)
        values.set(cpp.encode(name), value)
    return 0


cdef map[string, string] to_pairs(object mapping) except *:
    cdef map[string, string] pairs
    for key, value in mapping.items():
        pairs[cpp.encode(key)] = cpp.encode(_options.option_text(value))
    return pairs


cdef cpp.Provider to_provider(text, options) except *:
    cdef cpp.Provider provider = cpp.parse_provider(cpp.encode(text))
    options = dict(options)
    if "library" in options:
        provider.library = cpp.path(<string>os.fsencode(options.pop("library")))
    provider.required = options.pop("required", provider.required)
    for pair in to_pairs(_options.with_flags_spelt_for(cpp.to_str(provider.name), options)):
        provider.options[pair.first] = pair.second
    return provider


cdef cpp.Verification to_verification(verify) except *:
    cdef cpp.Verification verification
    verification.tolerance = verify.tolerance
    for sample in verify.samples:
        verification.samples.resize(verification.samples.size() + 1)
        add_arrays(verification.samples.back(), sample)
    return verification


cdef int fill_options(cpp.SessionOptions& native, object settings) except -1:
    """`settings` is an `_options.Settings`."""
    cpp.set_runtime(native, os.fsencode(settings.runtime or _paths.default_runtime()))
    for text, options in settings.providers:
        native.providers.push_back(to_provider(text, options))
    native.fallback = settings.fallback
    # The shared pool spins, so a session that must not needs threads of its own.
    native.threads = settings.threads or (0 if settings.spin else cpp.available_cores())
    native.strict = settings.strict
    if settings.verify is not None:
        native.verify = to_verification(settings.verify)
    for library in settings.operator_libraries:
        native.operator_libraries.push_back(cpp.path(<string>os.fsencode(library)))
    cdef int level = _options.OPTIMIZATIONS.index(settings.optimization)
    native.optimization = <cpp.Optimization>level
    native.save_optimized = <string>os.fsencode(settings.save_optimized)
    for name, size in settings.dimensions.items():
        native.dimensions[cpp.encode(name)] = size
    for name, size in settings.denoted_dimensions.items():
        native.denoted_dimensions[cpp.encode(name)] = size
    # Only InferenceSession has these.
    add_arrays(native.shared_initializers, getattr(settings, "shared_initializers", {}))
    add_arrays(native.external_initializers, getattr(settings, "external_initializers", {}))
    native.branch_threads = settings.branch_threads
    native.spin = settings.spin
    native.flush_denormals = settings.flush_denormals
    native.deterministic = settings.deterministic
    native.cpu_arena = settings.cpu_arena
    native.memory_pattern = settings.memory_pattern
    native.external_data_folder = <string>os.fsencode(settings.external_data_folder)
    native.profile_prefix = <string>os.fsencode(settings.profile_prefix)
    native.name = cpp.encode(settings.name)
    can_spin = native.runtime.value().supports(cpp.Feature.tuning)
    defaults = {"session.force_spinning_stop": False} if can_spin else {}
    native.config = to_pairs({**defaults, **settings.config})
    return 0


cdef object describe_type(cpp.ValueType& declared):
    shape = None
    if declared.shape.has_value():
        shape = tuple([
            axis.size if axis.size >= 0 else cpp.to_str(axis.symbol) or None
            for axis in declared.shape.value()
        ])
    has_elements = declared.element != cpp.ElementType.undefined
    return _info.ValueType(
        kind=_info.KINDS[<int>declared.kind],
        dtype=cpp.decode(cpp.name_of(declared.element)) if has_elements else None,
        shape=shape,
        item=None if declared.contained.empty() else describe_type(declared.contained[0]),
        optional=declared.is_optional,
        _text=cpp.to_str(cpp.type_text(declared)),
    )


cdef tuple describe_values(vector[cpp.ValueInfo] values):
    return tuple([
        _info.ValueInfo(cpp.to_str(values[index].name), describe_type(values[index].type))
        for index in range(values.size())
    ])


cdef object describe_metadata(cpp.ModelMetadata metadata):
    return _info.Metadata(
        producer=cpp.to_str(metadata.producer),
        graph_name=cpp.to_str(metadata.graph_name),
        domain=cpp.to_str(metadata.domain),
        description=cpp.to_str(metadata.description),
        graph_description=cpp.to_str(metadata.graph_description),
        version=metadata.version.value() if metadata.version.has_value() else None,
        custom={cpp.to_str(pair.first): cpp.to_str(pair.second) for pair in metadata.custom},
    )


cdef object describe_report(cpp.Report report):
    providers = {
        cpp.to_str(use.name): use.nodes.value() if use.nodes.has_value() else None
        for use in report.providers
    }
    fallbacks = [
        _info.Fallback(
            cpp.to_str(skipped.provider),
            _info.STAGES[<int>skipped.stage],
            cpp.to_str(skipped.reason),
        )
        for skipped in report.fallbacks
    ]
    precision = None
    if report.precision.has_value():
        precision = _info.PrecisionUse(
            requested=cpp.to_str(report.precision.value().requested),
            bf16=report.precision.value().bf16,
            int8=report.precision.value().int8,
            why_exact=cpp.to_str(report.precision.value().why_exact) or None,
        )
    cdef bint verified = report.verified_error.has_value()
    return _info.Report(
        runtime=cpp.to_str(report.runtime),
        providers=providers,
        fallbacks=tuple(fallbacks),
        why_not_fast_cpu=cpp.to_str(report.why_not_fast_cpu) or None,
        verified_error=report.verified_error.value() if verified else None,
        precision=precision,
        _text=cpp.to_str(cpp.report_text(report)),
    )
