#include "driver/SideRun.h"

#include "driver/SourceRun.h"
#include "driver/graph/ModelRun.h"
#include "lint/support/Files.h"

namespace tidy {

std::vector<Input> quietInputsOf(std::vector<std::string> paths, Options options) {
  if (paths.empty())
    return {};
  options.paths = std::move(paths);
  options.forcesExclude = true;
  return llvm::expectedToOptional(findInputs(options)).value_or(std::vector<Input>());
}

SideRun::SideRun(std::vector<std::string> paths, llvm::ArrayRef<Input> asked,
                 const Options &options, llvm::function_ref<bool(const Input &)> isWanted) {
  for (const Input &input : asked)
    if (input.kind < Input::Unreadable)
      lookedAt.insert(realPath(input.path));
  Options quiet = options;
  quiet.format = "text";
  quiet.modelFile.clear();
  for (Input &input : quietInputsOf(std::move(paths), options))
    if (input.kind < Input::Unreadable && isWanted(input) &&
        lookedAt.insert(realPath(input.path)).second)
      inputs.push_back(std::move(input));
  if (inputs.empty())
    return;
  // With a folder here, these inputs would be taken for all that it holds.
  quiet.paths = {inputs.front().path};
  reports = checkModels(inputs, quiet);
  llvm::append_range(reports, SourceRun(inputs, quiet).reports());
}

Recognition SideRun::recognise(const Baseline &baseline, std::vector<ReportedFile> files,
                               const llvm::DenseSet<const Finding *> &favoured) const {
  llvm::StringMap<const Configuration *> configurationOf;
  for (const Input &input : inputs)
    configurationOf[input.path] = input.configuration.get();
  for (const FileReport &report : reports)
    files.push_back({&report, configurationOf.lookup(report.path)->targets, /*isAsked=*/false});
  llvm::StringSet<> passedOver = lookedAt;
  for (const ReportedFile &file : files)
    passedOver.erase(realPath(file.report->path));
  return tidy::recognise(baseline, files, passedOver, favoured);
}

} // namespace tidy
