"""With this path, `import onnxruntime.capi.NAME` finds the modules of mortar.capi."""

import mortar.capi

__path__ = mortar.capi.__path__
onnxruntime_pybind11_state = mortar.capi.onnxruntime_pybind11_state
