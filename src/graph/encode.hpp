#pragma once

#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>

#include <mortar/signature.hpp>

#include "model/fields.hpp"

namespace mortar::detail {

using Writer = protozero::pbf_writer;

/// Protobuf's own limit.
constexpr std::size_t max_model_bytes = (std::size_t{1} << 31) - 1;

/// Adds a string or a message. Unlike protozero's nested writers, it keeps an empty message.
void add(Writer& message, std::uint32_t field, std::string_view bytes);

/// A TensorProto without a name.
std::string encode_tensor(const TensorBase& tensor);
/// A TypeProto.
std::string encode_type(const ValueType& type);

}  // namespace mortar::detail
