#include "checks/graph/Checks.h"

#include "passes/graph/cost/Measure.h"
#include "passes/graph/support/SupportAnalysis.h"

namespace tidy {

void checkGraph(const ShapeAnalysis &analysis, Reporter &reporter) {
  for (auto check :
       {checkInvalidModel, checkUnsupportedFile, checkBakedSize, checkDynamicShape,
        checkDataDependentShape, checkDataDependentControlFlow, checkHostSync, checkUnknownShape})
    check(analysis, reporter);
  const SupportAnalysis support(analysis, reporter.targets());
  checkUnsupportedOp(analysis, support, reporter);
  checkUnsupportedDType(analysis, reporter);
  checkConstantOverflow(analysis, reporter);
  checkSplitGraph(analysis, support, reporter);
}

void checkWorkload(const ShapeAnalysis &analysis, Reporter &reporter) {
  if (!analysis.defects.empty() ||
      llvm::all_of(reporter.targets(), [](const Target &t) { return t.chip.hardware.empty(); }))
    return;
  const ModelWorkload workload = measureWorkload(analysis);
  checkExceedsMemory(analysis, workload, reporter);
  // Nobody tunes a model that any chip runs in microseconds.
  if (totalOf(workload.operations) < 1e8 && workload.parameters < 1e6)
    return;
  checkWastedTiles(analysis, workload, reporter);
  checkSlowDType(analysis, workload, reporter);
}

} // namespace tidy
