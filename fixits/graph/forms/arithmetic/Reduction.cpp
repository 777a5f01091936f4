// A reduction by another one, or by combining halves until one element is left.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires reduceOtherwise(Site &node) {
  Wire x = node.operand(0);
  const llvm::StringRef type = node.type();
  const bool isGlobal = type.starts_with("Global");
  const Integers axes = isGlobal ? axesFrom(2, x.rank()) : node.reducedAxes();
  const Expr count =
      product(llvm::map_to_vector<4>(axes, [&](int64_t axis) { return x.dim(axis); }));
  if (!provablyAtMost(1, count))
    return {};
  if (axes.empty())
    return {x};
  if (isGlobal)
    return {x.reduce(type == "GlobalMaxPool" ? "ReduceMax" : "ReduceMean", axes, true)};

  if (node.variant == 1 && type != "ReduceMean") {
    const llvm::StringRef combine = type == "ReduceSum"    ? "Add"
                                    : type == "ReduceProd" ? "Mul"
                                                           : type.take_back(3);
    for (int64_t axis : axes)
      x = node.combineHalves(x, axis, combine);
  } else if (!isReal(x.dtype()) || type == "ReduceProd") {
    return {};
  } else if (type == "ReduceMean") {
    // The terms are divided first, so that their sum fits wherever the mean does.
    x = (x / count).reduce("ReduceSum", axes, true);
  } else if (type == "ReduceSum") {
    x = x.reduce("ReduceMean", axes, true) * count;
  } else {
    x = (x * -1).reduce(type == "ReduceMax" ? "ReduceMin" : "ReduceMax", axes, true) * -1;
  }
  return {x.reshape(node.resultShape())};
}

const Listed otherReduction(
    {"other-reduction",
     "GlobalAveragePool GlobalMaxPool ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum",
     "as another reduction", reduceOtherwise, 2});

} // namespace
} // namespace tidy
