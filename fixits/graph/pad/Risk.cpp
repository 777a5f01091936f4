#include "fixits/graph/pad/Risk.h"

#include "lint/support/Text.h"
#include "passes/graph/operators/Registry.h"

namespace tidy {
namespace {

/// A padded size has one capacity, at which the node is known to run. A free one can be anything.
bool mayRejectFreeSize(const PadStep &step) {
  auto isFree = [&](Expr size) {
    return llvm::any_of(size.symbols(),
                        [&](SymbolId symbol) { return !step.capacities.varies(symbol); });
  };
  if (llvm::any_of(step.builder.analysis().unprovenMatches.lookup(step.source), isFree))
    return true;
  if (!step.has(0) || !step.in(0).shape || !step.result().shape ||
      llvm::none_of(step.shape(0), isFree))
    return false;
  const llvm::StringRef type = step.source.getOpType();
  const Shape &input = step.shape(0);
  if (type == "Reshape" || type == "Squeeze")
    return product(input) != product(*step.result().shape);
  if (type == "Split" || type == "TopK")
    return isFree(step.dim(0, step.intAttr("axis", type == "TopK" ? -1 : 0)));
  const bool hasWindow = type.contains("Conv") ||
                         (type.ends_with("Pool") && !type.starts_with("Global")) ||
                         isAmongWords(type, "DepthToSpace Pad SpaceToDepth STFT");
  return hasWindow && llvm::any_of(llvm::drop_begin(input, type == "Pad" ? 0 : 1), isFree);
}

} // namespace

llvm::StringRef riskOfRunning(const PadStep &step, const PadRule *rule) {
  const OperatorRule *known = Registry::get().find(step.source.getQualifiedType());
  if (known && known->isRandom)
    return "draws random numbers";
  const bool mayReadIndices = llvm::any_of(llvm::seq(step.inputCount()), [&](size_t input) {
    return input > 0 && step.has(input) && isIntegral(step.in(input).dtype) &&
           !step.in(input).dependence.isConstant();
  });
  // A bad axis or ratio makes these fail, though it changes no size.
  if (isAmongWords(step.source.getOpType(), "CumProd CumSum DFT Dropout") &&
      llvm::any_of(llvm::seq<size_t>(1, std::max<size_t>(step.inputCount(), 1)), [&](size_t input) {
        return step.has(input) && !step.in(input).dependence.isConstant();
      }))
    return "fails on some values of an input that is not constant";
  const bool isContainer = step.source.getOpType().contains("Sequence");
  if (!known ||
      (!rule && !isContainer && (mayReadIndices || !step.source.getCanonicalDomain().empty())))
    return "is not known to be safe on any input";
  return mayRejectFreeSize(step)
             ? "fails at some sizes of a dimension that is neither pinned nor padded"
             : "";
}

} // namespace tidy
