#include "image/subprocess.hpp"

#include "support/text.hpp"

#ifdef _WIN32

mortar::detail::ProgramResult mortar::detail::run_program(std::vector<std::string> command,
                                                          std::string_view, std::chrono::seconds,
                                                          std::size_t) {
  fail(ErrorCode::unsupported, "running ", command[0], " is not supported on Windows");
}

#else

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <span>
#include <system_error>
#include <thread>

extern char** environ;

namespace mortar::detail {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// Files without a name, unlike pipes, cannot deadlock or raise SIGPIPE, and leave nothing behind.
File nameless_file(std::string_view content = "") {
  File file(std::tmpfile());
  if (!file || std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    fail(ErrorCode::io, "cannot write a temporary file: ", std::generic_category().message(errno));
  }
  return file;
}

std::size_t written_size(const File& file) {
  return std::max<off_t>(lseek(fileno(file.get()), 0, SEEK_CUR), 0);
}

std::string content_of(const File& file) {
  std::string content(written_size(file), '\0');
  content.resize(
      std::max<ssize_t>(pread(fileno(file.get()), content.data(), content.size(), 0), 0));
  return content;
}

pid_t start(std::vector<std::string>& command, std::span<const File, 3> streams) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) {
    posix_spawn_file_actions_adddup2(&actions, fileno(streams[stream].get()), stream);
  }
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail(error == ENOENT ? ErrorCode::not_found : ErrorCode::io, "cannot run ", command[0], ": ",
         std::generic_category().message(error));
  }
  return child;
}

}  // namespace

ProgramResult run_program(std::vector<std::string> command, std::string_view input,
                          std::chrono::seconds time_limit, std::size_t output_limit) {
  const File streams[] = {nameless_file(input.empty() ? "" : input), nameless_file(),
                          nameless_file()};
  const pid_t child = start(command, streams);
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  // If the host ignores SIGCHLD there is no status to collect, and the output has to speak.
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    const bool late = std::chrono::steady_clock::now() > deadline;
    if (late || written_size(streams[1]) + written_size(streams[2]) > output_limit) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      if (late) fail(ErrorCode::timed_out, command[0], " took over ", time_limit.count(), " s");
      fail(ErrorCode::limit_exceeded, command[0], " wrote over ", output_limit, " bytes");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return {status == 0, content_of(streams[1]), content_of(streams[2])};
}

}  // namespace mortar::detail

#endif
