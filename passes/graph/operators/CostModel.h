// A node as its cost sees it: the shapes that its rule inferred, as numbers.
#pragma once

#include "lint/advice/Workload.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

struct Arithmetic {
  llvm::SmallVector<Product, 1> products;
  /// The input that is multiplied with `first`.
  size_t factor = 1;
  /// How many parameters each element of that input holds.
  double packing = 1;
  size_t first = 0;
};

using Sizes = llvm::SmallVector<double, 4>;

inline double elementsIn(llvm::ArrayRef<double> sizes) {
  double count = 1;
  for (double size : sizes)
    count *= size;
  return count;
}

/// Counts from the end if negative. An axis that is not there has size 1.
inline double sizeAt(const Sizes &sizes, int64_t axis) {
  axis += axis < 0 ? std::ssize(sizes) : 0;
  return axis >= 0 && axis < std::ssize(sizes) ? sizes[axis] : 1;
}

class SizedNode {
public:
  SizedNode(const ShapeAnalysis &analysis, ir::NodeOp node, llvm::function_ref<double(Expr)> sizeOf)
      : analysis(analysis), node(node), sizeOf(sizeOf) {}

  size_t inputCount() const { return node->getNumOperands(); }
  /// Empty for a tensor that is absent, or has no known rank.
  Sizes in(size_t input) const { return sizesAt(node->getOperands(), input); }
  Sizes out(size_t output = 0) const { return sizesAt(node->getResults(), output); }

  int64_t intAttr(llvm::StringRef name, int64_t fallback) const {
    const ir::NodeAttr attribute = ir::NodeOp(node).findAttr(name);
    const auto value =
        attribute ? dyn_cast_if_present<mlir::IntegerAttr>(attribute.getValue()) : nullptr;
    return value ? value.getInt() : attribute ? 0 : fallback;
  }
  llvm::StringRef textAttr(llvm::StringRef name) const {
    const ir::NodeAttr attribute = ir::NodeOp(node).findAttr(name);
    const auto value =
        attribute ? dyn_cast_if_present<mlir::StringAttr>(attribute.getValue()) : nullptr;
    return value ? value.getValue() : "";
  }

private:
  Sizes sizesAt(mlir::ValueRange values, size_t index) const {
    const Fact *fact = index < values.size() ? analysis.factOf(values[index]) : nullptr;
    Sizes sizes;
    if (fact && fact->shape)
      llvm::append_range(sizes, llvm::map_range(*fact->shape, sizeOf));
    return sizes;
  }

  const ShapeAnalysis &analysis;
  ir::NodeOp node;
  llvm::function_ref<double(Expr)> sizeOf;
};

using Counted = std::optional<Arithmetic>;
using Counter = std::function<Counted(const SizedNode &)>;

// The counts that ONNX's operators and PyTorch's share. The numbers are places among the inputs.
Counter countMatMul(size_t right, size_t first = 0);
Counter countConvolution(size_t weights, bool isTransposed = false,
                         llvm::StringRef groupsAttr = "group");
Counted countEinsum(const SizedNode &node);

} // namespace tidy
