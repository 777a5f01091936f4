#include "checks/graph/Checks.h"

namespace tidy {

void checkGraph(const ShapeAnalysis &analysis, Reporter &reporter) {
  for (auto check : {checkInvalidModel, checkDynamicShape, checkDataDependentShape,
                     checkDataDependentControlFlow, checkUnknownShape, checkUnsupportedOp,
                     checkUnsupportedDType})
    check(analysis, reporter);
}

} // namespace tidy
