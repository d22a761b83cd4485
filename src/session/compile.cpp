#include <mortar/compile.hpp>

#include <algorithm>

#include <mortar/model_info.hpp>

#include "runtime/fork_locks.hpp"
#include "session/external_data.hpp"
#include "session/native_options.hpp"
#include "session/open.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;
namespace fs = std::filesystem;
namespace {

/// The model names its side files, so all are written under their real names in a new folder.
class Staging {
 public:
  explicit Staging(const fs::path& output)
      : output_(output), folder_(fs::absolute(temporary_beside(output))) {
    std::error_code error;
    fs::create_directory(folder_, error);
    if (error) fail(ErrorCode::io, "cannot write ", output, ": ", error.message());
    // The files that these replace may be private.
    fs::permissions(folder_, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                    error);
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  fs::path model() const { return folder_ / output_.filename(); }

  std::vector<fs::path> keep() const {
    std::vector<fs::path> files;
    for (const auto& entry : fs::directory_iterator(folder_)) {
      if (entry.path() != model()) files.push_back(output_.parent_path() / entry.path().filename());
    }
    files.push_back(output_);
    for (const fs::path& file : files) move_into_place(folder_ / file.filename(), file);
    return files;
  }

 private:
  fs::path output_;
  fs::path folder_;
};

/// Returns the runtime's complaint, or nothing.
std::string run_compiler(SessionState& session, const ModelSource& model, const fs::path& output,
                         const CompileOptions& options) {
  const Environment& env = session.env;
  const OrtCompileApi* compiler = env.api.GetCompileApi();
  if (compiler == nullptr)
    fail(ErrorCode::unsupported, env.identity.name, " cannot compile models");
  const OrtCompileApi& api = *compiler;
  const DelayFork delay;
  const auto native = make_native_options(session, model);
  const std::stop_callback on_stop(session.options.stop, [&] {
    env.succeeded(env.api.SessionOptionsSetLoadCancellationFlag(native.get(), true));
  });
  const auto owner =
      env.make(api.ReleaseModelCompilationOptions,
               api.CreateModelCompilationOptionsFromSessionOptions, env.handle(), native.get());
  OrtModelCompilationOptions* job = owner.get();
  env.check(model.path.empty()
                ? api.ModelCompilationOptions_SetInputModelFromBuffer(job, model.bytes.data(),
                                                                      model.bytes.size())
                : api.ModelCompilationOptions_SetInputModelPath(job, model.path.c_str()));
  env.check(api.ModelCompilationOptions_SetOutputModelPath(job, output.c_str()));
  env.check(api.ModelCompilationOptions_SetEpContextEmbedMode(job, options.embed));
  if (options.external_weights_from) {
    const fs::path weights = output.filename() += ".data";
    env.check(api.ModelCompilationOptions_SetOutputModelExternalInitializersFile(
        job, weights.c_str(), *options.external_weights_from));
  }
  OrtStatus* status = api.CompileModel(env.handle(), job);
  return status == nullptr ? "" : env.to_error(status, ErrorCode::provider_failed).what();
}

std::vector<fs::path> compile(const ModelSource& model, const fs::path& output,
                              const CompileOptions& options) {
  SessionState session(options.session.runtime ? *options.session.runtime : Runtime::load());
  session.env.require(Feature::compile_model);
  session.options = options.session;
  if (session.options.name.empty()) session.options.name = model.name();
  session.name = session.options.name;
  if (!session.options.save_optimized.empty()) {
    fail(ErrorCode::invalid_argument, "compiling cannot also honour save_optimized");
  }
  std::vector<std::string> names;
  names.reserve(session.options.providers.size());
  for (Provider& provider : session.options.providers) {
    names.push_back(provider.name = canonical_name(provider.name));
  }
  if (std::ranges::all_of(names, is_cpu)) {
    fail(ErrorCode::invalid_argument, "compiling needs a provider other than the CPU; ",
         "for that, SessionOptions::save_optimized saves the work of loading");
  }
  // This names what is wrong with a damaged file better than the runtime does.
  model.inspect();
  if (session.options.external_data_folder.empty()) {
    session.options.external_data_folder = folder_of_shared_blobs(model);
  }
  const std::vector<MappedFile> mapped = map_external_files(model, session.options);

  const Staging staging(output);
  std::string problem;
  try {
    problem = run_compiler(session, model, staging.model(), options);
  } catch (const ProviderFailure& failure) {
    problem = failure.details.reason;
  }
  if (session.options.stop.stop_requested()) {
    fail(ErrorCode::cancelled, "compiling ", session.name, " was cancelled");
  }
  require_free_space(output);
  if (problem.empty() &&
      !(fs::exists(staging.model()) &&
        inspect_model(staging.model()).operators.contains("com.microsoft::EPContext"))) {
    problem = "it compiled none of the nodes; not every provider can save what it compiles";
  }
  if (!problem.empty()) {
    fail(ErrorCode::provider_failed, "cannot compile ", session.name, " for ", join(names, ", "),
         ": ", problem);
  }
  return staging.keep();
}

}  // namespace

std::vector<fs::path> compile_model(const fs::path& model, const fs::path& output,
                                    const CompileOptions& options) {
  require_file(model, "model");
  return compile({.path = model}, output, options);
}

std::vector<fs::path> compile_model(std::span<const std::byte> model, const fs::path& output,
                                    const CompileOptions& options) {
  return compile({.bytes = model}, output, options);
}

}  // namespace mortar
