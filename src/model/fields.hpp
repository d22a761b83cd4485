#pragma once

// The numbers of the fields that Mortar reads or writes, under the names that onnx.proto and
// onnx-data.proto give them.

#include <cstdint>

namespace mortar::detail {

struct ModelProto {
  enum : std::uint32_t {
    ir_version = 1,
    producer_name = 2,
    domain = 4,
    model_version = 5,
    doc_string = 6,
    graph = 7,
    opset_import = 8,
    metadata_props = 14,
    functions = 25,
  };
};

struct OperatorSetIdProto {
  enum : std::uint32_t { domain = 1, version = 2 };
};

struct StringStringEntryProto {
  enum : std::uint32_t { key = 1, value = 2 };
};

struct FunctionProto {
  enum : std::uint32_t { node = 7, attribute_proto = 11 };
};

struct GraphProto {
  enum : std::uint32_t {
    node = 1,
    name = 2,
    initializer = 5,
    doc_string = 10,
    input = 11,
    output = 12,
    value_info = 13,
    sparse_initializer = 15,
  };
};

struct NodeProto {
  enum : std::uint32_t { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
};

struct AttributeProto {
  enum : std::uint32_t {
    name = 1,
    f = 2,
    i = 3,
    s = 4,
    t = 5,
    g = 6,
    floats = 7,
    ints = 8,
    strings = 9,
    tensors = 10,
    graphs = 11,
    tp = 14,
    type = 20,
    sparse_tensor = 22,
    sparse_tensors = 23,
  };
};

struct TensorProto {
  enum : std::uint32_t {
    dims = 1,
    data_type = 2,
    segment = 3,
    float_data = 4,
    int32_data = 5,
    string_data = 6,
    int64_data = 7,
    name = 8,
    raw_data = 9,
    double_data = 10,
    uint64_data = 11,
    external_data = 13,
    data_location = 14,
  };
};

/// The `data_location` of a tensor whose elements are in another file.
constexpr int external_location = 1;

struct SparseTensorProto {
  enum : std::uint32_t { values = 1, indices = 2 };
};

struct ValueInfoProto {
  enum : std::uint32_t { name = 1, type = 2 };
};

struct TypeProto {
  enum : std::uint32_t { tensor_type = 1, sequence_type = 4, map_type = 5, optional_type = 9 };

  struct Tensor {
    enum : std::uint32_t { elem_type = 1, shape = 2 };
  };
  struct Sequence {
    enum : std::uint32_t { elem_type = 1 };
  };
  struct Map {
    enum : std::uint32_t { key_type = 1, value_type = 2 };
  };
  struct Optional {
    enum : std::uint32_t { elem_type = 1 };
  };
};

struct TensorShapeProto {
  enum : std::uint32_t { dim = 1 };

  struct Dimension {
    enum : std::uint32_t { dim_value = 1, dim_param = 2 };
  };
};

/// OptionalProto numbers its fields alike.
struct SequenceProto {
  enum : std::uint32_t {
    name = 1,
    elem_type = 2,
    tensor_values = 3,
    sparse_tensor_values = 4,
    sequence_values = 5,
    map_values = 6,
    optional_values = 7,
  };
};

struct MapProto {
  enum : std::uint32_t { name = 1, key_type = 2, keys = 3, string_keys = 4, values = 5 };
};

}  // namespace mortar::detail
