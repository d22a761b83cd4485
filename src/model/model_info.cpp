#include <mortar/model_info.hpp>

#include <charconv>
#include <set>

#include "model/file_kind.hpp"
#include "model/invalid_model.hpp"
#include "model/mapped_file.hpp"
#include "model/wire.hpp"
#include "support/text.hpp"

namespace mortar {
namespace {

using namespace detail;
using wire::bytes;
using wire::Reader;
using wire::varint;
using wire::view;

constexpr int max_nesting = 64;
constexpr std::string_view standard_domain = "ai.onnx";

/// Walks a ModelProto.
class Scanner {
 public:
  explicit Scanner(std::string_view subject) : subject_(subject) {}

  ModelInfo scan(std::string_view file) {
    if (file.empty()) reject(" is empty (0 bytes)");
    try {
      read_model(Reader(file.data(), file.size()));
    } catch (const protozero::end_of_buffer_exception&) {
      reject_if_foreign(file);
      if (!inside_field_) {
        reject(" is truncated: it ends after ", file.size(), " bytes; download or copy it again");
      }
      reject(" is damaged: a part of it is longer than what holds it");
    } catch (const protozero::exception&) {
      reject_if_foreign(file);
      reject(" is damaged: it is not valid protobuf");
    }
    if (!has_graph_) {
      reject_if_foreign(file);
      reject(" holds no graph: it is truncated, or is not an ONNX model");
    }
    if (info_.ir_version >= 3 && info_.opsets.empty()) {
      reject(" names no operator set: it is truncated, or was exported wrongly");
    }
    info_.external_files.assign(external_files_.begin(), external_files_.end());
    return std::move(info_);
  }

 private:
  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    throw InvalidModel(subject_, concat(parts...));
  }

  void reject_if_foreign(std::string_view file) const {
    // Exporters write the IR version first, so this is the nearest that ONNX has to a signature.
    const bool starts_like_onnx =
        file[0] == static_cast<char>(varint(ModelProto::ir_version)) && !foreign_field_;
    if (is_ort_format(file) && !starts_like_onnx) {
      fail(ErrorCode::unsupported, subject_, " is in the .ort format, which only a runtime reads");
    }
    if (is_git_lfs_pointer(file)) {
      reject(" is a Git LFS pointer, not the model itself; run \"git lfs pull\"");
    }
    const std::string_view kind = describe_foreign_file(file);
    if (!kind.empty()) reject(" is not an ONNX model: it is ", kind);
    if (!starts_like_onnx) reject(" is not an ONNX model");
  }

  void read_model(Reader model) {
    while (model.next()) {
      switch (model.tag_and_type()) {
        case varint(ModelProto::ir_version): info_.ir_version = model.get_int64(); break;
        case bytes(ModelProto::graph):
        case bytes(ModelProto::opset_import):
        case bytes(ModelProto::functions): read_model_part(model); break;
        case varint(TensorProto::data_type):  // A model has text under this number.
          foreign_field_ = true;
          [[fallthrough]];
        default: model.skip();
      }
    }
  }

  void read_model_part(Reader& model) {
    const std::uint32_t field = model.tag();
    const Reader part = model.get_message();
    inside_field_ = true;
    if (field == ModelProto::graph) {
      read_graph(part, 0);
      has_graph_ = true;
    } else if (field == ModelProto::opset_import) {
      read_opset(part);
    } else {
      read_function(part);
    }
    inside_field_ = false;
  }

  void read_opset(Reader opset) {
    std::string_view domain;
    std::int64_t version = 0;
    while (opset.next()) {
      switch (opset.tag_and_type()) {
        case bytes(OperatorSetIdProto::domain): domain = view(opset); break;
        case varint(OperatorSetIdProto::version): version = opset.get_int64(); break;
        default: opset.skip();
      }
    }
    info_.opsets[std::string(domain.empty() ? standard_domain : domain)] = version;
  }

  void read_function(Reader function) {
    while (function.next()) {
      switch (function.tag_and_type()) {
        case bytes(FunctionProto::node): read_node(function.get_message(), 0); break;
        case bytes(FunctionProto::attribute_proto):
          read_attribute(function.get_message(), 0);
          break;
        default: function.skip();
      }
    }
  }

  void read_graph(Reader graph, int depth) {
    if (depth > max_nesting) {
      fail(ErrorCode::limit_exceeded, subject_, " nests subgraphs deeper than the limit of ",
           max_nesting);
    }
    while (graph.next()) {
      switch (graph.tag_and_type()) {
        case bytes(GraphProto::node): read_node(graph.get_message(), depth); break;
        case bytes(GraphProto::initializer):
          count_initializer(read_tensor(graph.get_message()));
          break;
        case bytes(GraphProto::sparse_initializer):
          count_initializer(read_sparse_tensor(graph.get_message()));
          break;
        default: graph.skip();
      }
    }
  }

  void count_initializer(std::uint64_t size) {
    ++info_.initializer_count;
    info_.initializer_bytes += size;
  }

  void read_node(Reader node, int depth) {
    std::string_view type;
    std::string_view domain;
    while (node.next()) {
      switch (node.tag_and_type()) {
        case bytes(NodeProto::op_type): type = view(node); break;
        case bytes(NodeProto::attribute): read_attribute(node.get_message(), depth); break;
        case bytes(NodeProto::domain): domain = view(node); break;
        default: node.skip();
      }
    }
    const bool standard = domain.empty() || domain == standard_domain;
    ++info_.operators[standard ? std::string(type) : concat(domain, "::", type)];
  }

  void read_attribute(Reader attribute, int depth) {
    while (attribute.next()) {
      switch (attribute.tag_and_type()) {
        case bytes(AttributeProto::t):
        case bytes(AttributeProto::tensors): read_tensor(attribute.get_message()); break;
        case bytes(AttributeProto::g):
        case bytes(AttributeProto::graphs): read_graph(attribute.get_message(), depth + 1); break;
        case bytes(AttributeProto::sparse_tensor):
        case bytes(AttributeProto::sparse_tensors):
          read_sparse_tensor(attribute.get_message());
          break;
        default: attribute.skip();
      }
    }
  }

  std::uint64_t read_sparse_tensor(Reader sparse) {
    std::uint64_t size = 0;
    while (sparse.next()) {
      switch (sparse.tag_and_type()) {
        case bytes(SparseTensorProto::values):
        case bytes(SparseTensorProto::indices): size += read_tensor(sparse.get_message()); break;
        default: sparse.skip();
      }
    }
    return size;
  }

  /// Notes the tensor's external file, if it has one, and returns its stored size.
  std::uint64_t read_tensor(Reader tensor) {
    std::uint64_t size = 0;
    ExternalData external;
    bool is_external = false;
    while (tensor.next()) {
      switch (tensor.tag_and_type()) {
        case bytes(TensorProto::float_data):
        case bytes(TensorProto::int32_data):
        case bytes(TensorProto::string_data):
        case bytes(TensorProto::int64_data):
        case bytes(TensorProto::raw_data):
        case bytes(TensorProto::double_data):
        case bytes(TensorProto::uint64_data): size += view(tensor).size(); break;
        case bytes(TensorProto::external_data):
          read_external_entry(tensor.get_message(), external);
          break;
        case varint(TensorProto::data_location):
          is_external = tensor.get_enum() == external_location;
          break;
        default: tensor.skip();
      }
    }
    if (!is_external) return size;
    external_files_.emplace(external.location);
    return external.length;
  }

  struct ExternalData {
    std::string_view location;
    std::uint64_t length = 0;
  };

  static void read_external_entry(Reader entry, ExternalData& external) {
    std::string_view key;
    std::string_view value;
    while (entry.next()) {
      switch (entry.tag_and_type()) {
        case bytes(StringStringEntryProto::key): key = view(entry); break;
        case bytes(StringStringEntryProto::value): value = view(entry); break;
        default: entry.skip();
      }
    }
    if (key == "location") external.location = value;
    if (key == "length") {
      std::from_chars(value.data(), value.data() + value.size(), external.length);
    }
  }

  std::string subject_;
  ModelInfo info_;
  std::set<std::string> external_files_;
  bool has_graph_ = false;
  bool foreign_field_ = false;
  // Running out of bytes inside a field that is itself whole means damage, not truncation.
  bool inside_field_ = false;
};

}  // namespace

ModelInfo inspect_model(const std::filesystem::path& path) {
  const MappedFile file(path, "model");
  return Scanner(concat("model ", path)).scan(file.bytes());
}

ModelInfo inspect_model(std::span<const std::byte> bytes) {
  return Scanner("the model in memory")
      .scan({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace mortar
