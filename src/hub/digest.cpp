#include "hub/digest.hpp"

#if defined(_WIN32)
#include "support/windows.hpp"
// It needs windows.h first.
#include <bcrypt.h>
#else
#include <openssl/evp.h>
#endif

#include <array>
#include <fstream>
#include <memory>
#include <span>
#include <vector>

#include "hub/settings.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

using namespace detail;

constexpr std::string_view hex_digits = "0123456789abcdef";

enum class Algorithm : std::uint8_t { sha1, sha256 };

std::string to_hex(std::span<const unsigned char> bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    text += hex_digits[byte / 16];
    text += hex_digits[byte % 16];
  }
  return text;
}

#if defined(_WIN32)
// The system has both hashes, which spares a Windows build OpenSSL.
class Digest {
 public:
  explicit Digest(Algorithm kind)
      : bytes_((kind == Algorithm::sha1 ? git_hash_digits : sha256_digits) / 2) {
    const auto* name = kind == Algorithm::sha1 ? BCRYPT_SHA1_ALGORITHM : BCRYPT_SHA256_ALGORITHM;
    void* handle = nullptr;
    check(BCryptOpenAlgorithmProvider(&handle, name, nullptr, 0));
    algorithm_.reset(handle, [](void* open) { BCryptCloseAlgorithmProvider(open, 0); });
    check(BCryptCreateHash(algorithm_.get(), &handle, nullptr, 0, nullptr, 0, 0));
    hash_.reset(handle, BCryptDestroyHash);
  }

  void add(std::string_view bytes) {
    auto* data = reinterpret_cast<PUCHAR>(const_cast<char*>(bytes.data()));
    check(BCryptHashData(hash_.get(), data, static_cast<ULONG>(bytes.size()), 0));
  }

  std::string finish() {
    check(BCryptFinishHash(hash_.get(), bytes_.data(), static_cast<ULONG>(bytes_.size()), 0));
    return to_hex(bytes_);
  }

 private:
  static void check(NTSTATUS status) {
    if (status < 0) fail(ErrorCode::internal, "Windows could not compute a hash");
  }

  std::vector<unsigned char> bytes_;
  std::shared_ptr<void> algorithm_;
  std::shared_ptr<void> hash_;
};
#else
class Digest {
 public:
  explicit Digest(Algorithm kind) {
    const EVP_MD* algorithm = kind == Algorithm::sha1 ? EVP_sha1() : EVP_sha256();
    check(context_ ? EVP_DigestInit_ex(context_.get(), algorithm, nullptr) : 0);
  }

  void add(std::string_view bytes) {
    check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
  }

  std::string finish() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    check(EVP_DigestFinal_ex(context_.get(), bytes.data(), &size));
    return to_hex(std::span(bytes).first(size));
  }

 private:
  static void check(int result) {
    if (result != 1) fail(ErrorCode::internal, "OpenSSL could not compute a hash");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};
#endif

}  // namespace

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of(hex_digits) == std::string_view::npos;
}

std::string sha256_of_text(std::string_view text) {
  Digest digest(Algorithm::sha256);
  digest.add(text);
  return digest.finish();
}

std::string hash_file(const std::filesystem::path& path, std::string_view like,
                      const std::stop_token& stop) {
  const bool git_blob = like.size() == git_hash_digits;
  Digest digest(git_blob ? Algorithm::sha1 : Algorithm::sha256);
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
