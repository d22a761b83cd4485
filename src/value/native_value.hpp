#pragma once

// Conversion between Mortar's values and a runtime's.

#include <memory>

#include <mortar/signature.hpp>

#include "runtime/environment.hpp"
#include "value/native_type.hpp"

namespace mortar::detail {

/// Borrows the tensor's memory, except for strings, which are copied.
Owned<OrtValue> to_native(const Environment& env, const TensorBase& tensor);

/// Neither an empty optional nor an empty sequence, which the C API cannot make.
Owned<OrtValue> to_native(const Environment& env, const Value& value);

/// A tensor that is known to be on `device`. Its memory is adopted, and keeps `keep_alive`.
AnyTensor adopt_tensor(const Environment& env, Owned<OrtValue> value, Device device,
                       const std::shared_ptr<const void>& keep_alive);

/// Any value, wherever it is. A tensor in memory of the same name as `expected` is on that device.
Value from_native(const Environment& env, Owned<OrtValue> value,
                  const std::shared_ptr<const void>& keep_alive, Device expected = {});

/// The outputs of a binding, in the order that they were first bound.
std::vector<Owned<OrtValue>> bound_outputs(const Environment& env, const OrtIoBinding* binding);

ValueType read_type(const Environment& env, const OrtTypeInfo* info);

}  // namespace mortar::detail
