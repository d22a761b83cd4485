"""Where programs look for the onnxruntime package's errors."""

from . import onnxruntime_pybind11_state as onnxruntime_pybind11_state
