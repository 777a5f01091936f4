#include "tools/tensor-tidy/FixRequest.h"

#include "checks/graph/Checks.h"
#include "fixits/graph/verify/Runtime.h"
#include "passes/graph/Inliner.h"
#include "passes/graph/WeightDefects.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

llvm::Expected<std::vector<std::pair<std::string, int64_t>>> parseBounds(const Options &options) {
  std::vector<std::pair<std::string, int64_t>> bounds;
  for (llvm::StringRef argument : options.bounds) {
    const auto [node, text] = argument.rsplit('=');
    int64_t most = 0;
    if (node.empty() || text.trim().getAsInteger(10, most) || most < 1 || most >= INT32_MAX)
      return makeError("`--bound {}` needs a node and a positive size, as in `--bound /Range=1000`",
                       shellWord(argument));
    bounds.emplace_back(node, most);
  }
  return bounds;
}

llvm::Expected<VerifyOptions> parseVerifying(const Options &options) {
  VerifyOptions verifying;
  if (!options.tolerance.empty() &&
      (!llvm::to_float(options.tolerance, verifying.tolerance.emplace()) ||
       !(*verifying.tolerance >= 0 && *verifying.tolerance < 1)))
    return makeError("`--tolerance {}` is not a share from 0 to below 1, such as 0.001",
                     shellWord(options.tolerance));
  if (options.skipsVerification && (!options.sample.empty() || verifying.tolerance))
    return makeError("`--sample` and `--tolerance` are for the test that `--no-verify` skips");
  if (!options.sample.empty())
    if (llvm::Error error = Runtime::readSample(options.sample).moveInto(verifying.sample))
      return makeError("--sample {}: {}", options.sample, llvm::toString(std::move(error)));
  return verifying;
}

} // namespace

bool isNoBinaryFile(llvm::StringRef path) {
  return path == "-" || path.ends_with_insensitive(".onnxtxt");
}

llvm::Expected<FixRequest> FixRequest::of(const Options &options,
                                          llvm::ArrayRef<std::string> modelPaths) {
  FixRequest request{.name = options.paths.front(),
                     .input = options.fileOfModel(options.paths.front()),
                     .allowsUnsafe = options.allowsUnsafeFixes};
  if (llvm::Error error = configurationFor(request.name, options).moveInto(request.configuration))
    return error;
  if (llvm::Error error = parseBounds(options).moveInto(request.bounds))
    return error;
  if (llvm::Error error = parseVerifying(options).moveInto(request.verifying))
    return error;
  request.verifying.measuresMagnitudes =
      llvm::any_of(request.configuration->targets, computesInFloat16);

  llvm::Expected<ModelFile> file = ModelFile::open(request.input);
  if (!file)
    return request.inInput(file.takeError());
  for (const std::string &path : modelPaths)
    if (isNoBinaryFile(path))
      return makeError(
          "`-o {}`: the result is a binary model, and needs a file such as `static.onnx`",
          shellWord(path));
  if (llvm::Error error = inlineFunctions(file->model()))
    return request.inInput(std::move(error));
  if (const std::vector<Defect> defects = findWeightDefects(*file); !defects.empty())
    return makeError("{}: {}; {}", request.name, defects.front().message, defects.front().remedy);
  request.hasExternalWeights = !file->weightFiles().empty();
  return request;
}

llvm::Error FixRequest::inInput(llvm::Error error) const {
  return makeError("{}: {}", name, llvm::toString(std::move(error)));
}

RewriteRequest FixRequest::rewriteWith(const Pins &pins) const {
  return {.path = input,
          .pins = pins,
          .bounds = bounds,
          .targets = configuration->targets,
          .allowsUnsafe = allowsUnsafe};
}

} // namespace tidy
