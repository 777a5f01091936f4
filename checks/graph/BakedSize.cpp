#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

/// "8", "1 or 8", "224 to 255".
std::string sizesText(llvm::ArrayRef<Interval> sizes) {
  auto spell = [](Interval each) {
    return each.low == each.high ? std::to_string(each.low)
                                 : fmt::format("{} {} {}", each.low,
                                               each.high == each.low + 1 ? "or" : "to", each.high);
  };
  return llvm::join(llvm::map_range(sizes, spell), " or ");
}

} // namespace

void checkBakedSize(const ShapeAnalysis &analysis, Reporter &reporter) {
  for (const BakedSize &baked : analysis.bakedSizes) {
    ir::NodeOp node = baked.node;
    const std::string id = analysis.symbols.exprOf(baked.dimension).str();
    Finding finding =
        findingAt("baked-size", node,
                  fmt::format("the input dimension `{}` is declared free, but {}", id,
                              baked.sizes.empty()
                                  ? fmt::format("no size of it gets past {}", node.getOpType())
                                  : fmt::format("{} runs only where it is {}", node.getOpType(),
                                                sizesText(baked.sizes))));
    finding.dimension = id;
    for (const InputDimension &dimension : analysis.dimensions)
      if (dimension.id == id)
        for (const auto &[input, axis] : dimension.axes)
          placeFault(node, fmt::format("axis {} of {}", axis, input), finding);
    explainOperands(analysis, node, finding);
    finding.help = "a size of the traced example may have become a constant; compute it from the "
                   "input's shape and export again";
    if (!baked.sizes.empty()) {
      finding.arguments = {"--dim " +
                           shellWord(id + "=" + analysis.ties.at(baked.dimension).size.str())};
      finding.help += fmt::format(", or keep that size, with `{}`", finding.arguments[0]);
    }
    reporter.report(finding, [&](const Target &) {
      return baked.sizes.empty()
                 ? Behaviour{Effect::Unknown, "unless an input is empty or a name stands for "
                                              "several sizes, the model fails here"}
                 : Behaviour{Effect::Unknown, "with any other size, the model fails at this node"};
    });
  }
}

} // namespace tidy
