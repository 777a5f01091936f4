#include "driver/Inputs.h"
#include "driver/Outputs.h"
#include "driver/graph/AdviseRequest.h"
#include "driver/graph/Formats.h"
#include "driver/graph/ModelAdvice.h"
#include "lint/report/advice/AdviceReport.h"
#include "passes/graph/cost/Sparsity.h"
#include "tools/tensor-tidy/Listing.h"

#include "llvm/Support/BuryPointer.h"

namespace tidy {
namespace {

/// Every chip. With no graph to judge, one stack of each will do.
std::vector<std::string> everyChip(bool hasModel) {
  if (!hasModel)
    return builtinChipNames();
  std::vector<std::string> names = targetNames();
  std::erase_if(names, [](llvm::StringRef name) { return !name.contains(':'); });
  return names;
}

Advice adviseOnCount(const AdviseRequest &request, llvm::ArrayRef<Target> targets) {
  const Scenario &scenario = request.scenario;
  Advice advice =
      advise(Workload::ofParameters(*request.parameters, request.tokens * scenario.batch),
             []() -> const Workload * { return nullptr; }, scenario, targets, {});
  advice.sparsity.share = request.sparsity;
  return advice;
}

llvm::Expected<Advice> adviseOnFile(AdviseRequest request, const Configuration &configuration,
                                    const Options &options, FileReport &report) {
  auto file = openModel(report.path);
  if (!file)
    return file.takeError();
  Pins pins = pinsFor(configuration, options.pins);
  auto analysis = ShapeAnalysis::run(**file, pins);
  if (!analysis)
    return analysis.takeError();
  if (llvm::Error error = pins.requireAllUsed())
    return error;
  if (llvm::Error error = requireMeasurable(**analysis))
    return error;
  findBatch(**analysis, request.hasBatch, request.scenario);
  const ModelWorkload workload = measureWorkload(**analysis);
  if (request.scenario.optimizer && totalOf(workload.trained) < workload.parameters / 100)
    return makeError("its weights are quantised, so `--training` has next to nothing to train; "
                     "give the model in floats");
  Advice advice =
      adviseOnModel(**analysis, workload, pins, request.scenario, configuration, report);
  advice.sparsity = sampleSparsity(**file, workload);
  // Taking a large graph apart costs a fifth of the run, and the process is about to end.
  llvm::BuryPointer(std::move(*analysis));
  llvm::BuryPointer(std::move(*file));
  return advice;
}

} // namespace

llvm::Expected<ExitCode> runAdvise(Options &options) {
  const bool hasModel = !options.paths.empty();
  FileReport file{hasModel ? options.paths.front() : ""};
  if (!reportsToConsole(options))
    if (llvm::Error error = guardOutputs({{Output::Report, options.output}}, options.paths))
      return error;
  if (options.targets.empty())
    options.targets = everyChip(hasModel);
  auto found = configurationFor(hasModel ? llvm::StringRef(file.path) : settingsFileName, options);
  if (!found)
    return found.takeError();
  const Configuration &configuration = **found;
  auto request = readRequest(options, configuration.file->prices, configuration.targets);
  if (!request)
    return request.takeError();

  llvm::Expected<Advice> advice = hasModel ? adviseOnFile(*request, configuration, options, file)
                                           : adviseOnCount(*request, configuration.targets);
  if (!advice)
    return makeError("{}: {}", file.path, llvm::toString(advice.takeError()));
  file.advice = std::make_shared<Advice>(std::move(*advice));
  return show(options, [&](llvm::raw_ostream &out) {
    if (options.format == "html")
      writeAdviceHtml(file, out);
    else if (options.format == "json")
      writeAdviceJson(file, out);
    else
      writeAdviceText(file, out);
  });
}

} // namespace tidy
