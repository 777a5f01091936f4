#include "driver/IdleSettings.h"
#include "driver/Inputs.h"
#include "driver/Outputs.h"
#include "driver/graph/AdviseRequest.h"
#include "driver/graph/DecoderAdvice.h"
#include "driver/graph/Formats.h"
#include "driver/graph/ModelAdvice.h"
#include "hf_import/Folder.h"
#include "lint/report/advice/AdviceReport.h"
#include "passes/graph/cost/Sparsity.h"
#include "tools/tensor-tidy/Listing.h"

#include "llvm/Support/BuryPointer.h"

namespace tidy {
namespace {

/// Every chip. With no graph to judge, one stack of each will do.
std::vector<std::string> everyChip(bool hasGraph) {
  if (!hasGraph)
    return builtinChipNames();
  std::vector<std::string> names = targetNames();
  std::erase_if(names, [](llvm::StringRef name) { return !name.contains(':'); });
  return names;
}

llvm::Error requireTrainable(const Workload &workload, const Scenario &scenario) {
  if (scenario.optimizer && totalOf(workload.trained) < workload.parameters / 100)
    return makeError("its weights are quantised, so `--training` has next to nothing to train; "
                     "give the model in floats");
  return llvm::Error::success();
}

/// From a folder or a count of parameters.
llvm::Expected<Advice> adviseWithoutGraph(AdviseRequest request, llvm::StringRef path,
                                          llvm::ArrayRef<Target> targets) {
  auto model = request.hasFolder ? hf::readModelFolder(path)
                                 : LanguageModel::ofParameters(*request.parameters);
  if (!model)
    return model.takeError();
  Scenario &scenario = request.scenario;
  scenario.isBatchFree = scenario.qps && !request.hasBatch;
  auto workloadAt = [&](double batch) {
    if (!scenario.lengths)
      return Workload::ofParameters(*request.parameters, request.tokens * batch);
    return scenario.optimizer ? trainingOf(*model, scenario.lengths->prompt, batch)
                              : generateWith(*model, *scenario.lengths, batch);
  };
  const Workload workload = workloadAt(scenario.batch);
  if (llvm::Error error = requireTrainable(workload, scenario))
    return error;
  const std::array small = {workloadAt(1), workloadAt(2)};
  Advice advice =
      advise(workload, [&](int batch) { return &small.at(batch - 1); }, scenario, targets, {});
  advice.sparsity.share = request.sparsity;
  return advice;
}

/// Pins what the question leaves open: a decoder's lengths, or the batch of a fleet. Gives the
/// workload if that is not the one of a call.
llvm::Expected<std::optional<Workload>> settleSizes(AdviseRequest &request, const std::string &path,
                                                    Pins &pins) {
  Scenario &scenario = request.scenario;
  const bool mayChooseBatch = scenario.qps && !request.hasBatch;
  if (!scenario.lengths && !mayChooseBatch)
    return std::nullopt;
  auto file = openModel(path);
  if (!file)
    return file.takeError();
  // The lengths and the batch of a query overrule the settings.
  Pins known = pins;
  if (scenario.lengths)
    llvm::erase_if(known.pins, std::mem_fn(&Pins::Pin::isDefault));
  auto open = ShapeAnalysis::run(**file, known);
  if (!open)
    return open.takeError();
  if (llvm::Error error = known.requireAllUsed())
    return error;
  if (!scenario.lengths) {
    if (const std::string batch = findFreeBatch(**open); !batch.empty()) {
      pins.pins.push_back({.kind = Pins::Dim, .name = batch, .value = "1"});
      scenario.freeDimensions = {batch};
      scenario.batchDimension = batch;
      scenario.isBatchFree = true;
    }
    return std::nullopt;
  }
  auto sizes = findDecoderSizes(path, known, **open);
  if (!sizes)
    return sizes.takeError();
  if (!sizes->hasFreeBatch && scenario.batch > 1)
    return makeError("its batch is fixed, so `--batch` cannot change it");
  scenario.isBatchFree = mayChooseBatch && sizes->hasFreeBatch;
  auto workload = measureGeneration(path, pins, *sizes, *scenario.lengths, scenario.batch);
  if (!workload)
    return workload.takeError();
  // The verdicts are for the first step after the prompt.
  const size_t given = pins.pins.size();
  pins = sizes->pinsAt(pins, 1, scenario.lengths->prompt);
  for (const Pins::Pin &pin : llvm::drop_begin(pins.pins, given))
    scenario.freeDimensions.push_back(pin.name);
  return std::move(*workload);
}

llvm::Expected<Advice> adviseOnFile(AdviseRequest request, const Configuration &configuration,
                                    const Options &options, FileReport &report) {
  Pins pins = pinsFor(configuration, options.pins);
  auto generation = settleSizes(request, report.path, pins);
  if (!generation)
    return generation.takeError();
  auto file = openModel(report.path);
  if (!file)
    return file.takeError();
  auto analysis = ShapeAnalysis::run(**file, pins);
  if (!analysis)
    return analysis.takeError();
  if (llvm::Error error = pins.requireAllUsed())
    return error;
  if (llvm::Error error = requireMeasurable(**analysis))
    return error;
  if (*generation)
    return adviseOnModel(**analysis, **generation, pins, request.scenario, configuration, report);
  if (!request.scenario.isBatchFree)
    findBatch(**analysis, request.hasBatch, request.scenario);
  const ModelWorkload workload = measureWorkload(**analysis);
  if (llvm::Error error = requireTrainable(workload, request.scenario))
    return error;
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
  const bool hasGraph = hasModel && !hf::isModelFolder(file.path);
  std::vector<std::string> inputs = options.paths;
  if (hasModel && !hasGraph)
    llvm::append_range(inputs, hf::settingsFilesOf(file.path));
  if (!reportsToConsole(options))
    if (llvm::Error error = guardOutputs({{Output::Report, options.output}}, inputs))
      return error;
  if (options.targets.empty())
    options.targets = everyChip(hasGraph);
  const llvm::StringRef subject = hasModel ? llvm::StringRef(file.path) : settingsFileName;
  noteMisplacedSettings(subject, options);
  auto found = configurationFor(subject, options);
  if (!found)
    return found.takeError();
  const Configuration &configuration = **found;
  auto request = readRequest(options, configuration.file->prices, configuration.targets);
  if (!request)
    return request.takeError();

  llvm::Expected<Advice> advice =
      hasGraph ? adviseOnFile(*request, configuration, options, file)
               : adviseWithoutGraph(*request, file.path, configuration.targets);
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
