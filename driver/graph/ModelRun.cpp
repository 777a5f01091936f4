#include "driver/graph/ModelRun.h"

#include "checks/graph/Checks.h"
#include "checks/graph/OfferFixes.h"
#include "driver/NextCommand.h"
#include "driver/Progress.h"
#include "driver/graph/Formats.h"
#include "driver/graph/ModelAdvice.h"
#include "lint/support/Text.h"
#include "passes/graph/sizes/Suggest.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/Parallel.h"

namespace tidy {
namespace {

/// Of its inputs and its kinds of operators, which a new export of the same network keeps.
uint16_t signatureOf(const ShapeAnalysis &analysis) {
  llvm::SmallDenseSet<llvm::StringRef, 64> names;
  for (ir::NodeOp node : analysis.nodes)
    names.insert(node.getOpType());
  for (mlir::Value input : ir::GraphOp(analysis.graph).getArguments())
    names.insert(ir::nameOf(input));
  uint16_t signature = 0;
  for (llvm::StringRef name : names)
    signature += hashOfName(name);
  return signature;
}

/// `check` does without the weights, but `fix` copies them and runs the model.
void noteMissingWeights(llvm::ArrayRef<std::string> files, FileReport &report) {
  if (files.empty())
    return;
  const std::string need = fmt::format("first put the missing weights beside the model ({}), since "
                                       "`fix` needs them",
                                       listed(files));
  bool isOffered = false;
  for (Finding &finding : report.findings)
    if (finding.fix.isAutomatic()) {
      const bool hasCaveat = finding.fix.safety == Safety::Unsafe || !finding.fix.isTried;
      finding.fix.reason = hasCaveat ? finding.fix.reason + "; " + need : need;
      isOffered = true;
    }
  // A command that only writes the sizes in has no finding to say so.
  if (!isOffered)
    report.fixCommands.clear();
}

llvm::Error checkModel(FileReport &report, const Configuration &configuration, Pins &pins,
                       const Options &options, bool isAlone) {
  const std::string path = options.fileOfModel(report.path);
  auto file = openModel(path);
  if (!file)
    return file.takeError();
  auto analysis = ShapeAnalysis::run(**file, pins, Rigour::Usual, ShapeAnalysis::Depth::Indices);
  if (!analysis)
    return analysis.takeError();
  for (const Pins::Pin &pin : pins.pins)
    if (pin.isUsedByLast && !pin.isDefault)
      report.pins.push_back(pin.spelling());
  report.signature = signatureOf(**analysis);
  lookPastOpenShapes(**file, pins, **analysis);
  reviewModel(**analysis, configuration, report);
  offerFixes(**analysis, pins, configuration.targets, targetFlags(options), path, report);
  if (!report.fixCommands.empty())
    noteMissingWeights(missingWeightFiles(**file, path), report);
  if (options.format == "html")
    report.advice = adviceForPage(**analysis, pins, configuration, report.path);
  // Taking a large graph apart costs a fifth of the run, and the process is about to end.
  if (isAlone) {
    llvm::BuryPointer(std::move(*analysis));
    llvm::BuryPointer(std::move(*file));
  }
  return llvm::Error::success();
}

} // namespace

void reviewModel(const ShapeAnalysis &analysis, const Configuration &configuration,
                 FileReport &report, const Magnitudes *measured) {
  Reporter reporter(configuration.targets, report);
  checkGraph(analysis, reporter);
  if (measured)
    checkValueOverflow(analysis, *measured, reporter);
  checkWorkload(analysis, reporter);
  applySuppressions(configuration.file->suppressions, report);
  configuration.hideOtherRules(report);
}

std::vector<FileReport> checkModels(llvm::ArrayRef<Input> inputs, Options &options) {
  std::vector<const Input *> models;
  for (const Input &input : inputs)
    if (input.kind == Input::Model)
      models.push_back(&input);
  std::vector<FileReport> reports(models.size());
  std::vector<Pins> pins(models.size());
  Progress progress(models.size());
  auto check = [&](size_t index) {
    const Input &model = *models[index];
    progress.start("checking " + model.path);
    reports[index].path = model.path;
    pins[index] = pinsFor(*model.configuration, options.pins);
    reports[index].error = llvm::toString(
        checkModel(reports[index], *model.configuration, pins[index], options, models.size() == 1));
  };
  if (models.size() == 1)
    check(0);
  else if (!models.empty())
    llvm::parallelFor(0, models.size(), check);
  for (const Pins &used : pins)
    options.pins.addUses(used);
  return reports;
}

} // namespace tidy
