"""Mortar's errors, under the names of the official ones that they replace."""

# Absolute, since this is also imported as a part of onnxruntime.
from mortar import _errors

Fail = _errors.Error  # the runtime's word for any other failure, in a load or a run
InvalidArgument = _errors.InvalidArgumentError
NoSuchFile = NoModel = _errors.NotFoundError
InvalidProtobuf = InvalidGraph = _errors.InvalidDataError
NotImplemented = _errors.UnsupportedError
EPFail = EngineError = _errors.ProviderError
RuntimeException = _errors.RunError
