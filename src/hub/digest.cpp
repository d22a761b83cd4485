#include "hub/digest.hpp"

#include <openssl/evp.h>

#include <array>
#include <fstream>
#include <memory>
#include <span>

#include "hub/settings.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

using namespace detail;

constexpr std::string_view hex_digits = "0123456789abcdef";

class Digest {
 public:
  explicit Digest(const EVP_MD* algorithm) {
    check(context_ ? EVP_DigestInit_ex(context_.get(), algorithm, nullptr) : 0);
  }

  void add(std::string_view bytes) {
    check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
  }

  std::string finish() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    check(EVP_DigestFinal_ex(context_.get(), bytes.data(), &size));
    std::string text;
    for (const unsigned char byte : std::span(bytes).first(size)) {
      text += hex_digits[byte / 16];
      text += hex_digits[byte % 16];
    }
    return text;
  }

 private:
  static void check(int result) {
    if (result != 1) fail(ErrorCode::internal, "OpenSSL could not compute a hash");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of(hex_digits) == std::string_view::npos;
}

std::string sha256_of_text(std::string_view text) {
  Digest digest(EVP_sha256());
  digest.add(text);
  return digest.finish();
}

std::string hash_file(const std::filesystem::path& path, std::string_view like,
                      const std::stop_token& stop) {
  const bool git_blob = like.size() == git_hash_digits;
  Digest digest(git_blob ? EVP_sha1() : EVP_sha256());
  if (git_blob) digest.add(concat("blob ", std::filesystem::file_size(path), '\0'));

  std::ifstream file(path, std::ios::binary);
  std::string buffer(std::size_t{1} << 18, '\0');
  while (file) {
    throw_if_stopped(stop);
    file.read(buffer.data(), static_cast<std::streamsize>(buffer.size()));
    digest.add({buffer.data(), static_cast<std::size_t>(file.gcount())});
  }
  if (!file.eof()) fail(ErrorCode::io, "cannot read ", path);
  return digest.finish();
}

}  // namespace mortar::hub
