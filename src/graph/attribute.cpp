#include "graph/contents.hpp"
#include "graph/encode.hpp"

namespace mortar {
using namespace detail;
namespace {

/// AttributeProto.AttributeType
enum class Kind {
  number = 1,
  integer = 2,
  string = 3,
  tensor = 4,
  graph = 5,
  numbers = 6,
  integers = 7,
  strings = 8,
  tensors = 9,
  graphs = 10,
  type = 13,
};

Writer start(std::string& encoded, Kind kind) {
  Writer attribute(encoded);
  attribute.add_enum(AttributeProto::type, static_cast<int>(kind));
  return attribute;
}

}  // namespace

Attribute::Attribute(std::string_view name, std::string_view value) : name_(name) {
  Writer attribute = start(encoded_, Kind::string);
  add(attribute, AttributeProto::s, value);
}

Attribute::Attribute(std::string_view name, const TensorBase& value) : name_(name) {
  Writer attribute = start(encoded_, Kind::tensor);
  add(attribute, AttributeProto::t, encode_tensor(value));
}

Attribute::Attribute(std::string_view name, const ValueType& value) : name_(name) {
  Writer attribute = start(encoded_, Kind::type);
  add(attribute, AttributeProto::tp, encode_type(value));
}

Attribute::Attribute(std::string_view name, const Graph& value)
    : name_(name), graphs_{std::make_shared<GraphContents>(*value.contents_)} {
  start(encoded_, Kind::graph);
}

void Attribute::set(std::int64_t value) {
  start(encoded_, Kind::integer).add_int64(AttributeProto::i, value);
}

void Attribute::set(float value) {
  start(encoded_, Kind::number).add_float(AttributeProto::f, value);
}

void Attribute::set(const std::vector<std::int64_t>& values) {
  Writer attribute = start(encoded_, Kind::integers);
  for (const std::int64_t value : values) attribute.add_int64(AttributeProto::ints, value);
}

void Attribute::set(const std::vector<float>& values) {
  Writer attribute = start(encoded_, Kind::numbers);
  for (const float value : values) attribute.add_float(AttributeProto::floats, value);
}

void Attribute::set(const std::vector<std::string_view>& values) {
  Writer attribute = start(encoded_, Kind::strings);
  for (const std::string_view value : values) add(attribute, AttributeProto::strings, value);
}

void Attribute::set(const std::vector<AnyView>& values) {
  Writer attribute = start(encoded_, Kind::tensors);
  for (const AnyView& value : values) add(attribute, AttributeProto::tensors, encode_tensor(value));
}

void Attribute::set(const std::vector<Graph>& values) {
  start(encoded_, Kind::graphs);
  is_list_of_graphs_ = true;
  for (const Graph& value : values) {
    graphs_.push_back(std::make_shared<GraphContents>(*value.contents_));
  }
}

}  // namespace mortar
