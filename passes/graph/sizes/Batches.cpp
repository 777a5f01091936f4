#include "passes/graph/sizes/Batches.h"

#include "llvm/ADT/StringSwitch.h"

namespace tidy {
namespace {

enum class Work : uint8_t { None, Window, Recurrence, Scan, Product, Softmax, Sum, Lookup, Reduce };

Work workOf(llvm::StringRef type) {
  return llvm::StringSwitch<Work>(type)
      .Cases("Conv", "ConvInteger", "ConvTranspose", "FusedConv", Work::Window)
      .Cases("AveragePool", "LpPool", "MaxPool", Work::Window)
      .Cases("GRU", "LSTM", "RNN", "DynamicQuantizeLSTM", Work::Recurrence)
      .Case("Scan", Work::Scan)
      .Cases("MatMul", "MatMulInteger", Work::Product)
      .Cases("Softmax", "LogSoftmax", "TopK", Work::Softmax)
      .Case("CumSum", Work::Sum)
      .Case("Gather", Work::Lookup)
      .StartsWith("Reduce", Work::Reduce)
      .Default(Work::None);
}

int64_t integerAttr(ir::NodeOp node, llvm::StringRef name, int64_t fallback) {
  const ir::NodeAttr attribute = node.findAttr(name);
  const mlir::Attribute value = attribute ? attribute.getValue() : nullptr;
  if (auto list = dyn_cast_if_present<mlir::DenseI64ArrayAttr>(value); list && !list.empty())
    return list.asArrayRef().back();
  const auto number = dyn_cast_if_present<mlir::IntegerAttr>(value);
  return number ? number.getInt() : fallback;
}

/// What the nodes show of each root.
class Uses {
public:
  Uses(const ShapeAnalysis &analysis, const SizeTies &ties) : analysis(analysis), ties(ties) {
    for (ir::NodeOp node : analysis.nodes)
      if (node.getNumOperands() > 0 && node.getNumResults() > 0)
        if (const Work work = workOf(node.getOpType()); work != Work::None)
          visit(node, work);
  }

  /// Empty where several roots share the size, as in `batch * seq`, or where the one cancels out.
  std::optional<SymbolId> rootOf(Expr size) const {
    if (size.isConstant() || !analysis.symbols.isExpressible(size))
      return std::nullopt;
    const llvm::SmallVector<SymbolId, 4> roots = ties.rootsOf(size);
    auto sizeAt = [&](int64_t root) {
      return evaluate(
          size, [&](SymbolId part) { return ties.valueOf(part, [&](SymbolId) { return root; }); });
    };
    return roots.size() == 1 && sizeAt(1) != sizeAt(1 << 16) ? std::optional(roots.front())
                                                             : std::nullopt;
  }

  /// Its elements are in an order, or are weighed against each other.
  llvm::DenseSet<SymbolId> crossed;
  /// It is summed away, as a loss also does to a batch.
  llvm::DenseSet<SymbolId> reduced;
  /// A recurrent layer takes it for its batch.
  llvm::DenseSet<SymbolId> sideBySide;

private:
  void visit(ir::NodeOp node, Work work) {
    const Fact *input =
        analysis.factOf(work == Work::Scan ? node.getInputs().back() : node.getOperand(0));
    if (!input || !input->dependence.onData || !input->shape || input->shape->empty())
      return;
    const Shape &shape = *input->shape;
    auto mark = [&](llvm::DenseSet<SymbolId> &roots, int64_t axis) {
      if (const std::optional<SymbolId> root = rootOf(shape[llvm::mod(axis, std::ssize(shape))]))
        roots.insert(*root);
    };
    const Fact *second = node.getNumOperands() > 1 ? analysis.factOf(node.getOperand(1)) : nullptr;
    switch (work) {
    case Work::Window:
      for (int64_t axis = 2; axis < std::ssize(shape); ++axis)
        mark(crossed, axis);
      return;
    case Work::Recurrence:
      mark(crossed, integerAttr(node, "layout", 0));
      return mark(sideBySide, integerAttr(node, "layout", 0) == 0 ? 1 : 0);
    case Work::Scan:
      return mark(crossed,
                  integerAttr(node, "scan_input_axes", node.getOpsetAttr().getInt() < 9 ? 1 : 0));
    case Work::Product:
      return mark(crossed, -1);
    case Work::Softmax:
      return mark(crossed, integerAttr(node, "axis", -1));
    case Work::Sum:
      if (const std::optional<int64_t> axis =
              second ? second->uniform().integer().constant() : std::nullopt)
        mark(crossed, *axis);
      return;
    case Work::Lookup:
      if (second && second->dependence.onData)
        mark(reduced, integerAttr(node, "axis", 0));
      return;
    default:
      if (const std::optional<Shape> &result = analysis.factOf(node.getResult(0))->shape)
        for (auto [axis, size] : llvm::enumerate(shape))
          if (!llvm::is_contained(*result, size))
            mark(reduced, static_cast<int64_t>(axis));
    }
  }

  const ShapeAnalysis &analysis;
  const SizeTies &ties;
};

} // namespace

llvm::DenseSet<SymbolId> findBatches(const ShapeAnalysis &analysis, const SizeTies &ties) {
  const Uses uses(analysis, ties);
  auto mayBeBatch = [&](std::optional<SymbolId> root) {
    return root && !uses.crossed.contains(*root);
  };
  llvm::DenseSet<SymbolId> batches;
  llvm::DenseSet<SymbolId> afterALength;
  for (SymbolId root : uses.sideBySide)
    if (mayBeBatch(root))
      batches.insert(root);
  for (mlir::Value input : ir::GraphOp(analysis.graph).getArguments()) {
    const std::optional<Shape> &shape = analysis.factOf(input)->shape;
    if (!shape || shape->size() < 2)
      continue;
    const std::optional<SymbolId> first = uses.rootOf(shape->front());
    if (!first)
      continue;
    // A cache may be empty, and a batch may not.
    if (!mayBeBatch(first) || rangeOf(shape->front()).low == 0) {
      if (const std::optional<SymbolId> second = uses.rootOf((*shape)[1]); mayBeBatch(second))
        afterALength.insert(*second);
    } else if (!uses.reduced.contains(*first) ||
               !constantsOf(llvm::ArrayRef(*shape).drop_front())) {
      batches.insert(*first);
    }
  }
  return batches.empty() ? afterALength : batches;
}

} // namespace tidy
