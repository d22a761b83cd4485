#include "graph/weight_files.hpp"

#include <charconv>

#include "graph/rewrite.hpp"
#include "model/mapped_file.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace fs = std::filesystem;
namespace {

using wire::bytes;
using wire::varint;

/// A TensorProto, split into where its elements are and all else.
struct StoredTensor {
  explicit StoredTensor(std::string_view message) try {
    wire::Reader fields = reader(message);
    for (const char* start = fields.data().data(); fields.next(); start = fields.data().data()) {
      switch (fields.tag_and_type()) {
        case bytes(TensorProto::external_data): {
          const std::string_view entry = wire::view(fields);
          place[find_field(entry, StringStringEntryProto::key)] =
              find_field(entry, StringStringEntryProto::value);
          continue;
        }
        case varint(TensorProto::data_location):
          is_external = fields.get_enum() == external_location;
          continue;
        case varint(TensorProto::dims): elements *= fields.get_uint64(); break;
        case bytes(TensorProto::dims):
          for (const std::uint64_t size : fields.get_packed_uint64()) elements *= size;
          break;
        case varint(TensorProto::data_type):
          type = static_cast<ElementType>(fields.get_enum());
          break;
        default: fields.skip();
      }
      rest.append(start, fields.data().data());
    }
  } catch (const protozero::exception&) {
    fail(ErrorCode::invalid_model, "a tensor of the model to embed is damaged");
  }

  std::uint64_t number(std::string_view key) {
    const std::string_view text = place[key];
    std::uint64_t value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
  }

  bool is_external = false;
  std::map<std::string_view, std::string_view> place;
  std::uint64_t elements = 1;
  ElementType type = ElementType::undefined;
  std::string rest;
};

fs::path key_of(std::string_view name) { return from_utf8(name).lexically_normal(); }

bool same_contents(const fs::path& one, const fs::path& other) {
  std::error_code missing;
  return one == other || fs::equivalent(one, other, missing) ||
         MappedFile(one, "external data").bytes() == MappedFile(other, "external data").bytes();
}

std::string with_elements(StoredTensor tensor, const fs::path& path) {
  const MappedFile file(path, "external data");
  const std::uint64_t offset = tensor.number("offset");
  std::uint64_t length = tensor.number("length");
  if (length == 0) length = (tensor.elements * bit_width(tensor.type) + 7) / 8;
  if (offset > file.bytes().size() || length > file.bytes().size() - offset) {
    fail(ErrorCode::invalid_model, "the external data ", path, " ends before its weights do");
  }
  Writer writer(tensor.rest);
  add(writer, TensorProto::raw_data, file.bytes().substr(offset, length));
  return std::move(tensor.rest);
}

template <class... Parts>
[[noreturn]] void refuse_clash(ErrorCode code, const fs::path& name, const Parts&... why) {
  fail(code, "the name ", name, " would stand for two weight files, and ", why...);
}

}  // namespace

void WeightFiles::note(const EmbeddedModel& model) {
  std::set<fs::path> names;
  for (const std::string& name : model.external_files) names.insert(key_of(name));
  for (const fs::path& name : names) {
    const fs::path file = model.folder.empty() ? fs::path() : model.folder / name;
    if (name.empty() || name.has_root_path() || *name.begin() == "..") {
      fail(ErrorCode::invalid_model,
           "an embedded model names external data outside its folder: ", name);
    }
    const auto [first, is_new] = files_.emplace(name, file);
    if (!is_new && (file.empty() || first->second.empty())) {
      fail(ErrorCode::invalid_argument, "two embedded models keep weights in a file named ", name,
           ", which may be two files; embed both by their paths, not as bytes");
    }
    if (file.empty()) continue;
    const fs::path found_there = destination_.parent_path() / name;
    const bool is_shadowed = !destination_.empty() && fs::exists(file) && fs::exists(found_there) &&
                             !same_contents(file, found_there);
    if (is_shadowed || !same_contents(file, first->second)) clashing_.insert(name);
  }
}

std::string WeightFiles::with_clashing_weights(const EmbeddedModel& model, std::string body) const {
  if (clashing_.empty()) return body;
  for (const std::string& name : model.files_of_functions) {
    if (!clashing_.contains(key_of(name))) continue;
    refuse_clash(ErrorCode::unsupported, key_of(name), "a function uses it; rename one of them");
  }
  std::size_t total = 0;
  return rewrite_each(Message::tensor, Message::graph, body, [&](std::string_view message) {
    StoredTensor tensor(message);
    const fs::path name = key_of(tensor.place["location"]);
    if (!tensor.is_external || !clashing_.contains(name)) return std::string(message);
    if (total + tensor.number("length") > max_model_bytes) {
      refuse_clash(ErrorCode::limit_exceeded, name,
                   "they do not fit into a model's 2 GiB; save one model with another name for it");
    }
    std::string whole = with_elements(std::move(tensor), model.folder / name);
    total += whole.size();
    return whole;
  });
}

std::set<std::string> files_of_function(std::string_view function) {
  std::set<std::string> names;
  rewrite_each(Message::tensor, Message::function, function, [&](std::string_view message) {
    if (StoredTensor tensor(message); tensor.is_external) names.emplace(tensor.place["location"]);
    return std::string();
  });
  return names;
}

}  // namespace mortar::detail
