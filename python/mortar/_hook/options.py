"""What the onnxruntime package's SessionOptions hold but do not show.

Their initializers cannot be read, nor their configuration entries listed. A session that left
those out would run with other weights, so whether there are any is read from the object's memory.
No layout is assumed: a spare object shows which words each kind of addition turns from zero.
"""

import contextlib
import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

_BINDINGS = "onnxruntime.capi.onnxruntime_pybind11_state"
_WORD_SIZE = ctypes.sizeof(ctypes.c_size_t)
_CONFIG = "configuration entries"
_WEIGHTS = {"initializers", "external initializers", "weight files"}
# y = Neg(x), of float32 and any shape.
LEAST_MODEL = bytes.fromhex(
    "08083a260a0b0a017812017922034e65671201675a090a017812040a02080162090a017912040a0208014202100d"
)
# Those that can be asked for by name. Any other is noticed by their count.
_KNOWN_KEYS = {
    "ep": """context_embed_mode context_enable context_file_path context_node_name_prefix
        share_ep_contexts stop_share_ep_contexts mortarfastcpu.isa""",
    "mortar": "accelerate",
    "mlas": "enable_gemm_fastmath_arm64_bfloat16 use_lut_gemm",
    "optimization": """disable_specified_optimizers enable_cast_chain_elimination
        enable_gelu_approximation minimal_build_optimizations""",
    "session": """allow_released_opsets_only disable_aot_function_inlining disable_cpu_ep_fallback
        disable_double_qdq_remover disable_prepacking disable_quant_qdq dynamic_block_base
        enable_quant_qdq_cleanup force_spinning_stop inter_op.allow_spinning
        intra_op.allow_spinning intra_op_thread_affinities load_model_format
        model_external_initializers_file_folder_path
        optimized_model_external_initializers_file_name
        optimized_model_external_initializers_min_size_in_bytes qdq_matmulnbits_accuracy_level
        qdqisint8allowed save_model_format set_denormal_as_zero strict_shape_type_inference
        use_device_allocator_for_initializers use_env_allocators x64quantprecision""",
}


def is_official(options: object) -> bool:
    return isinstance(options, getattr(sys.modules.get(_BINDINGS), "SessionOptions", ()))


def is_readable(options: object) -> bool:
    return type(type(options)).__name__ == "pybind11_type"


def read(options: Any) -> tuple[dict[str, str], list[str]]:
    """The configuration entries, and the kinds of thing that are there but cannot be read."""
    config = {}
    for group, keys in _KNOWN_KEYS.items():
        for key in keys.split():
            with contextlib.suppress(RuntimeError):
                config[f"{group}.{key}"] = options.get_session_config_entry(f"{group}.{key}")

    unreadable = ["providers"] if getattr(options, "has_providers", bool)() else []
    for what, changes in _changes().items():
        # Some of the words may be left unset in an empty container, but its size is not.
        words = {place: _word_of(options, place) for place in changes}
        is_used = all(words.values())
        counts = [words[place] for place, after_one in changes.items() if after_one == 1]
        if is_used and not (what == _CONFIG and counts == [len(config)]):
            unreadable.append(what)
    return config, unreadable


def objection(options: Any, *, has_providers: bool) -> str:
    """Why fast-cpu is not to be added to a session with these options, if it is not."""
    if not is_readable(options):
        raise TypeError(f"it cannot read this {type(options).__name__}")
    config, unreadable = read(options)
    if _WEIGHTS.intersection(unreadable):
        return "the program gives it weights, which fast-cpu would not see"
    if options.optimized_model_filepath or config.get("ep.context_enable") == "1":
        return "it saves its model, which must load without Mortar"
    if (
        ("providers" in unreadable and not has_providers)  # the session's own replace them
        or config.get("mortar.accelerate") == "0"
        or config.get("session.disable_cpu_ep_fallback") == "1"
    ):
        return "the program chose its providers"
    return "optimisation is off" if int(options.graph_optimization_level) == 0 else ""


def copy(bindings: Any, options: Any) -> Any:
    """The package copies options only for a session. Their operator libraries are left out."""
    if options is None:
        return bindings.SessionOptions()
    profiles, options.enable_profiling = options.enable_profiling, False
    try:
        copied = bindings.InferenceSession(options, LEAST_MODEL, False, False).session_options
    finally:
        options.enable_profiling = profiles
    copied.enable_profiling = profiles
    return copied


@functools.cache
def _changes() -> dict[str, dict[int, int]]:
    """For each kind of addition, the words that the first one turns from zero, and to what."""
    wrappers = sys.modules["onnxruntime.capi.onnxruntime_inference_collection"]
    value = wrappers.OrtValue.ortvalue_from_numpy(np.zeros(1, np.float32))
    additions: dict[str, tuple[str, tuple[object, ...]]] = {
        _CONFIG: ("add_session_config_entry", ("key", "value")),
        "initializers": ("add_initializer", ("name", value)),
        "external initializers": ("add_external_initializers", (["name"], [value])),
        "weight files": ("add_external_initializers_from_files_in_memory", (["name"], [b"0"], [1])),
        "free dimensions": ("add_free_dimension_override_by_name", ("name", 1)),
    }
    changes = {}
    for what, (method, arguments) in additions.items():
        spare = sys.modules[_BINDINGS].SessionOptions()
        add: Callable[..., None] | None = getattr(spare, method, None)
        if add is not None:
            before = _words_of(spare)
            add(*arguments)
            after = enumerate(_words_of(spare))
            changes[what] = {place: word for place, word in after if word and not before[place]}
    return changes


def _words_of(spare: object) -> list[int]:
    """Only for an object made here. A caller's may lie inside another, with no block of its own."""
    size = ctypes.CDLL(None).malloc_usable_size(_address_of(spare))
    return [_word_of(spare, place) for place in range(size // _WORD_SIZE)]


def _word_of(options: object, place: int) -> int:
    start = _address_of(options).value or 0
    return ctypes.c_size_t.from_address(start + place * _WORD_SIZE).value


def _address_of(options: object) -> ctypes.c_void_p:
    """Of the C++ object, which pybind11 keeps first after Python's own header."""
    return ctypes.c_void_p.from_address(id(options) + object.__basicsize__)
