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

from ._errors import UnsupportedError

_BINDINGS = "onnxruntime.capi.onnxruntime_pybind11_state"
_WORD_SIZE = ctypes.sizeof(ctypes.c_size_t)
_CONFIG = "configuration entries"
# Those that can be asked for by name. Any other is noticed by their count.
_KNOWN_KEYS = {
    "ep": """context_embed_mode context_enable context_file_path context_node_name_prefix
        share_ep_contexts stop_share_ep_contexts mortarfastcpu.isa""",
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


def read_config(options: Any) -> dict[str, str]:
    """The configuration entries. Raises if the options hold anything that cannot be read."""
    if type(type(options)).__name__ != "pybind11_type":
        raise UnsupportedError(
            "this release's onnxruntime.SessionOptions cannot be read; use mortar.SessionOptions"
        )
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
    if unreadable:
        raise UnsupportedError(
            f"these onnxruntime.SessionOptions hold {' and '.join(unreadable)} that Mortar cannot "
            "read; use mortar.SessionOptions and providers=, and keep weights in the model's files"
        )
    return config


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
