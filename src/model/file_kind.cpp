#include "model/file_kind.hpp"

#include <algorithm>
#include <cstddef>

namespace mortar::detail {
namespace {

using namespace std::string_view_literals;

struct Magic {
  std::size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr Magic signatures[] = {
    {0, "PK\x03\x04", "a zip archive or a PyTorch checkpoint; unpack it, or export it to ONNX"},
    {0, "\x80\x02\x8a", "a PyTorch checkpoint; export it with torch.onnx.export"},
    {0, "\x80\x04\x95", "a Python pickle; export the model to ONNX"},
    {0, "\x80\x05\x95", "a Python pickle; export the model to ONNX"},
    {0, "GGUF", "a GGUF file, for llama.cpp; look for an ONNX export of the model"},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX"},
    {0, "\x89HDF", "an HDF5 (Keras) file; convert it to ONNX"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x1f\x8b", "a gzip archive; unpack it first"},
    {0, "\x28\xb5\x2f\xfd", "a Zstandard archive; unpack it first"},
    {0, "BZh", "a bzip2 archive; unpack it first"},
    {1, "7zXZ", "an xz archive; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {0, "%PDF", "a PDF document"},
    {0, "\177ELF", "a program or shared library"},
    {4, "\0\0\0\0{\""sv, "a safetensors file, which has weights but no graph; export it to ONNX"},
    {0, "\0\0\0\0\0\0\0\0"sv, "a file that starts with zeros, as an unfinished download may"},
};

bool has_at(std::string_view bytes, std::size_t offset, std::string_view magic) {
  return bytes.size() > offset && bytes.substr(offset).starts_with(magic);
}

std::string_view describe_text(std::string_view bytes) {
  std::string_view text = bytes.substr(0, 512);
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  if (std::ranges::any_of(text, is_control)) return {};
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\xef\xbb\xbf"), text.size()));
  if (text.find("ir_version") != std::string_view::npos) {
    return "ONNX's text form; save it as binary with onnx.save";
  }
  if (text.starts_with("<?xml")) return "an XML document";
  if (text.starts_with('<')) return "an HTML page; the download probably gave a web page instead";
  if (text.starts_with('{') || text.starts_with('[')) return "a JSON document";
  return "a text file";
}

}  // namespace

bool is_ort_format(std::string_view bytes) { return has_at(bytes, 4, "ORTM"); }

bool is_git_lfs_pointer(std::string_view bytes) {
  return bytes.starts_with("version https://git-lfs");
}

std::string_view describe_foreign_file(std::string_view bytes) {
  for (const Magic& signature : signatures) {
    if (has_at(bytes, signature.offset, signature.magic)) return signature.description;
  }
  return describe_text(bytes);
}

}  // namespace mortar::detail
