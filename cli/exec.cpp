#include "exec.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "accelerate/names.hpp"
#include "child.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using detail::environment_variable;

constexpr const char* library_name = "libmortar_onnxruntime.so";

/// LD_PRELOAD has no way to quote.
bool can_be_preloaded(const fs::path& path) {
  return path.native().find_first_of(" :") == std::string::npos;
}

/// A TMPDIR that is of no use here need not matter to the program.
fs::path temporary_root() {
  std::error_code problem;
  const fs::path named = fs::temp_directory_path(problem);
  return problem || !can_be_preloaded(fs::absolute(named)) ? "/tmp" : fs::absolute(named);
}

/// Only its owner can enter it.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = temporary_root() / "mortar-exec-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), "cannot make " + name);
    path = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

void join_variable(const char* name, const std::string& first, const std::string& second) {
  set_variable(name, first.empty() || second.empty() ? first + second : first + ':' + second);
}

/// Mortar's libraries, by a path that can stand in LD_PRELOAD.
fs::path library_folder(const fs::path& temporary) {
  fs::path folder = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib";
  detail::require_file(folder / library_name, "library");
  if (can_be_preloaded(folder)) return folder;
  fs::create_directory_symlink(folder, temporary / "lib");
  return temporary / "lib";
}

void open_the_ways_in(const fs::path& libraries) {
  const fs::path library = libraries / library_name;
  // A sanitizer's library, if the user preloads one, must stay first.
  join_variable("LD_PRELOAD", environment_variable("LD_PRELOAD"), library);
  join_variable("PYTHONPATH", libraries / "mortar-exec", environment_variable("PYTHONPATH"));
  const fs::path named = environment_variable("ORT_DYLIB_PATH");
  std::error_code ignored;
  if (named.filename().native().starts_with("libonnxruntime.so") &&
      fs::is_regular_file(named, ignored)) {
    set_variable(accelerate::runtime_variable, fs::absolute(named));
    set_variable("ORT_DYLIB_PATH", library);
  }
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
}

std::string summarise(std::string_view journal, const fs::path& library) {
  const auto next_field = [&] {
    const std::string_view field = journal.substr(0, journal.find('\0'));
    journal.remove_prefix(std::min(field.size() + 1, journal.size()));
    return printable(field);
  };
  std::vector<std::string> lines;
  std::map<std::string, int> counts;
  while (!journal.empty()) {
    const std::string subject = next_field();
    std::string line = concat("mortar: ", subject, ": ", next_field());
    if (++counts[line] == 1) lines.push_back(std::move(line));
  }
  std::string text;
  for (const std::string& line : lines)
    text += counts[line] > 1 ? concat(line, " (", counts[line], " times)\n") : line + '\n';
  if (!text.empty()) return text;
  return concat(
      "mortar: saw no ONNX Runtime session. If the program made one:\n"
      "  - A runtime that is linked statically cannot be reached.\n"
      "  - If it opens the runtime by path, give it this path, and the real one in ",
      accelerate::runtime_variable, ":\n    ", printable(library.native()),
      "\n  - Python is not reached with -E, -I or -S, nor is a program whose environment is "
      "reset.\n  - Mortar's own sessions choose their providers, and may not be listed.\n");
}

class Exec final : public Launcher {
 public:
  void declare(Flags flags) override {
    flags.arguments("COMMAND", parsed_, "A program and its arguments");
    flags.choice("--precision", precision_, {"exact", "bf16", "int8"},
                 "fast-cpu's arithmetic; the default is exact");
    flags.examples(
        "  mortar exec -- python app.py\n"
        "  mortar exec -- java -jar app.jar");
  }

  int keep_program(std::span<const char* const> arguments) override {
    // It starts after "mortar exec", or else after "--".
    auto program = arguments.begin() + 2;
    if (program != arguments.end() && **program == '-') {
      program = std::find(program, arguments.end(), std::string_view("--"));
      if (program != arguments.end()) ++program;
    }
    command_.assign(program, arguments.end());
    return static_cast<int>(program - arguments.begin()) + (command_.empty() ? 0 : 1);
  }

  int run() override {
    if (command_.empty() || parsed_.size() > 1) throw Misuse("put -- before the command");
    if (!precision_.empty()) set_variable("MORTAR_FAST_CPU_PRECISION", precision_);
    return run_and_report().end_alike();
  }

 private:
  Child run_and_report() const {
    const TemporaryFolder temporary;
    const fs::path libraries = library_folder(temporary.path);
    const fs::path journal = temporary.path / "journal";
    detail::write_file(journal, {});
    set_variable(accelerate::journal_variable, journal);
    open_the_ways_in(libraries);
    const Child child(command_);
    try {
      const fs::path library = fs::canonical(libraries / library_name);
      if (child.started()) print_note(summarise(detail::read_file(journal, "record"), library));
    } catch (const std::exception& error) {  // a cleaner of old files may have been by
      print_warning(concat("cannot say which models were loaded: ", error.what()));
    }
    return child;
  }

  std::string precision_;
  std::vector<std::string> parsed_;
  std::vector<std::string> command_;
};

}  // namespace

std::unique_ptr<Command> exec_command() { return std::make_unique<Exec>(); }

}  // namespace mortar::cli
