// The catalogue of equal forms. Each file in the folders here adds one, and names no target: the
// search tries it on what a target refuses, and has the target judge the nodes that it writes.

#pragma once

#include "fixits/graph/build/Builder.h"

namespace tidy {

/// One rewrite may add this many nodes, and a whole search five times as many.
inline constexpr int64_t maxNodesOfForm = 20'000;
/// No new tensor may be larger than this, unless the node that it replaces has one as large.
inline constexpr double maxBytesOfTensor = 256 << 20;

/// The node that gives a wire, if it is of this operator.
ir::NodeOp madeBy(Wire wire, llvm::StringRef type);

/// For each type, the narrowest that some target computes it in.
using ComputedTypes = std::map<DType, DType>;

/// A node, as a form sees it. New nodes go before it.
class Site : public NodeView {
public:
  Site(Builder &builder, ir::NodeOp source, int variant, const ComputedTypes &computedTypes);

  /// Missing if the input is left out.
  Wire operand(size_t input) const { return input < operands.size() ? operands[input] : Wire(); }
  llvm::StringRef type() const { return source.getOpType(); }
  bool isAmong(llvm::StringRef names) const;
  /// The attribute `axis`, counted from the front of the first input.
  size_t axis(int64_t fallback) const { return axisIn(intAttr("axis", fallback), shape(0).size()); }
  /// For a reduction, in ascending order.
  Integers reducedAxes() const;
  /// The node that gives an input, if it is of this operator.
  ir::NodeOp producer(size_t input, llvm::StringRef name) const;

  /// This node on other inputs. Those past the end of the list stay.
  Wires copy(llvm::ArrayRef<Wire> leading, llvm::ArrayRef<Attribute> changes = {}) const;

  /// Reduces an axis to one element, with an operator of two inputs.
  Wire combineHalves(Wire x, size_t axis, llvm::StringRef combine) const;

  /// These fail unless the form's precondition holds.
  int64_t number(Expr size) const;
  Integers numbers(llvm::ArrayRef<Expr> sizes) const;
  TensorValues elementsOf(Wire stored) const;
  /// For a form that repeats, before it writes anything.
  void affordNodes(double count) const;

  /// Whether each element is sure to be the same number in `dtype`, as the targets compute it.
  bool fits(mlir::Value value, DType dtype) const;

  Builder &builder;
  const Wires operands;
  /// From 0 to below the form's `variants`.
  const int variant;

private:
  const ComputedTypes &computedTypes;
};

struct Form {
  /// In reports, as `cast-around`.
  std::string_view name;
  /// Separated by spaces, with their domains. Empty for a form that looks at every operator.
  std::string_view operators;
  /// Completes "wrote Gather ...".
  std::string_view title;
  /// What stands for each result; a missing wire for one that nothing reads. It returns nothing for
  /// a node that it is not meant for, and calls `fail` where a user would want to know why not.
  Wires (*write)(Site &node) = nullptr;
  int variants = 1;
  /// It writes the same operator again, so it is no help where that is lacking altogether.
  bool keepsOperator = false;
  /// It gives a result its old shape last, which a reader that is rewritten too will look through.
  bool leavesViews = false;
  /// It is tried only with `--unsafe-fixes`.
  bool isUnsafe = false;
};

/// A constant of this type adds its form to the catalogue.
struct Listed {
  explicit Listed(const Form &form) noexcept;
  Form form;
  const Listed *previous;
};

/// The forms that may apply to an operator, by name.
llvm::SmallVector<const Form *> formsFor(llvm::StringRef qualifiedType);

} // namespace tidy
