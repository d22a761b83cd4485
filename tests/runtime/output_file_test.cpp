// What is kept of a file that is written over.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mortar/tensor_io.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

namespace fs = std::filesystem;
using Write = void (*)(const fs::path&);

struct WritingOver : testing::TestWithParam<Write> {
  static struct stat status_of(const fs::path& path) {
    struct stat status = {};
    stat(path.c_str(), &status);
    return status;
  }
  auto file_count() const {
    return std::distance(fs::recursive_directory_iterator(folder.path()), {});
  }

  const TemporaryFolder folder;
  const Write write = GetParam();
};

TEST_P(WritingOver, KeepsTheModeAndOwner) {
  for (const mode_t mode : {0600, 0664, 0444}) {
    const fs::path file = folder.write(std::to_string(mode), "old");
    chmod(file.c_str(), mode);
    const uid_t owner = chown(file.c_str(), 12345, 12345) == 0 ? 12345 : getuid();
    write(file);
    EXPECT_EQ(status_of(file).st_mode & 0777, mode);
    EXPECT_EQ(status_of(file).st_uid, owner);
    EXPECT_GT(fs::file_size(file), 3);
  }
  write(folder.path() / "new");
  EXPECT_EQ(status_of(folder.path() / "new").st_mode, status_of(folder.write("plain", "")).st_mode);
  EXPECT_EQ(file_count(), 5);
}

TEST_P(WritingOver, GoesThroughLinks) {
  const fs::path target = folder.write("store/target", "old");
  chmod(target.c_str(), 0600);
  fs::create_symlink("target", folder.path() / "store/inner");
  fs::create_symlink("store/inner", folder.path() / "outer");
  fs::create_symlink("store/not-yet", folder.path() / "dangling");
  for (const char* link : {"outer", "dangling"}) {
    write(folder.path() / link);
    EXPECT_TRUE(fs::is_symlink(folder.path() / link));
  }
  EXPECT_EQ(fs::file_size(target), fs::file_size(folder.path() / "store/not-yet"));
  EXPECT_EQ(status_of(target).st_mode & 0777, 0600);
  EXPECT_EQ(file_count(), 6);

  fs::create_symlink("loop", folder.path() / "loop");
  EXPECT_TRUE(throws(ErrorCode::io, {"loop"}, [&] { write(folder.path() / "loop"); }));
}

TEST_P(WritingOver, FeedsAPipeAndLeavesItThere) {
  const fs::path pipe = folder.path() / "pipe";
  mkfifo(pipe.c_str(), 0600);
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  write(pipe);
  char first = 0;
  EXPECT_EQ(read(reader, &first, 1), 1);
  close(reader);
  EXPECT_TRUE(fs::is_fifo(pipe));
  EXPECT_EQ(file_count(), 1);
}

INSTANTIATE_TEST_SUITE_P(Files, WritingOver,
                         testing::Values(
                             +[](const fs::path& path) { save_npy(path, Tensor<float>({2})); },
                             +[](const fs::path& path) {
                               load(sum_and_product_model(),
                                    {.providers = {Cpu{}}, .save_optimized = path});
                             }));

}  // namespace
}  // namespace mortar::test
