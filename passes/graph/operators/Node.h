// A node as its operator's rule sees it: facts in, facts out, and nothing of the IR.
// Inference throws `Conflict` where a node cannot run, so rules need no error paths of their own.
#pragma once

#include "lint/support/Text.h"
#include "passes/graph/facts/Symbols.h"

namespace tidy {

class Walker;

/// A proof that a node cannot run. The message continues a sentence that starts with the operator.
struct Conflict {
  std::string message;
  /// The next step, if there is a better one than to export the model again.
  std::string remedy;
  /// False where no sizes would let the node run.
  bool involvesShapes = true;
};

/// A form of an operator that its rule does not cover. The message continues "it has".
struct Unfamiliar {
  std::string message;
};

/// What decides which subgraphs of a node run, and how often.
struct Steering {
  enum Role : uint8_t { Condition, TripCount, Exit, Decoding };
  Role role;
  Dependence dependence;
  /// The operand that steers, or -1 for a value that the subgraph computes.
  int operand = -1;
  std::optional<Expr> maxTrips;

  /// The branch of an If that cannot run with these sizes, by the name of its attribute.
  llvm::StringRef ruledOut;
  /// How often the body runs.
  Expr trips = Expr::unknown();
};

class Node {
public:
  Node(Walker &walker, mlir::Operation *op, int64_t opset, llvm::ArrayRef<const Fact *> inputs,
       llvm::MutableArrayRef<Fact> outputs);

  /// Outside ONNX's own domains, newer than any.
  int64_t opset() const { return version; }

  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> pattern, Args &&...args) const {
    throw Conflict{fmt::format(pattern, std::forward<Args>(args)...)};
  }
  /// The same, with a next step.
  template <typename... Args>
  [[noreturn]] void failWith(llvm::StringRef remedy, fmt::format_string<Args...> pattern,
                             Args &&...args) const {
    throw Conflict{fmt::format(pattern, std::forward<Args>(args)...), remedy.str()};
  }
  /// The same, for a fault in the node itself.
  template <typename... Args>
  [[noreturn]] void failAtAnySize(llvm::StringRef remedy, fmt::format_string<Args...> pattern,
                                  Args &&...args) const {
    throw Conflict{fmt::format(pattern, std::forward<Args>(args)...), remedy.str(),
                   /*involvesShapes=*/false};
  }

  // Inputs and outputs.

  size_t inputCount() const { return inputs.size(); }
  size_t outputCount() const { return outputs.size(); }
  bool has(size_t input) const { return input < inputs.size() && inputs[input]; }
  const Fact &in(size_t input) const;
  /// "`initial_h`", or "input 5" where there is no schema to name it.
  std::string nameOfInput(size_t input) const;
  /// An output that the node leaves out may be written all the same.
  Fact &out(size_t output = 0) { return output < outputs.size() ? outputs[output] : unused; }

  const Shape &shape(size_t input) const;
  const Shape &shapeOfRank(size_t input, size_t rank) const;
  const Shape &shapeOfAtLeast(size_t input, size_t rank) const;
  /// Counts from the end if negative.
  Expr dim(size_t input, int64_t axis) const;
  /// Whether ONNX's own inference is sure to know the shape too; see `LoadTime.h`.
  bool isInferredOnLoad(size_t input) const;
  size_t axisIn(int64_t axis, size_t rank) const;
  /// Each of them once, in the order given.
  Integers axesIn(llvm::ArrayRef<int64_t> axes, size_t rank) const;

  /// The shape of the initializer that a node reads beside this one's first output; empty if none
  /// does.
  llvm::ArrayRef<int64_t> weightsOfReader() const;

  // Attributes.

  bool hasAttr(llvm::StringRef name) const;
  int64_t intAttr(llvm::StringRef name, int64_t fallback) const;
  int64_t intAttr(llvm::StringRef name) const;
  int64_t positiveAttr(llvm::StringRef name) const;
  std::optional<llvm::ArrayRef<int64_t>> intsAttr(llvm::StringRef name) const;
  /// A single float counts as a list of one.
  std::vector<double> floatsAttr(llvm::StringRef name) const;
  llvm::StringRef textAttr(llvm::StringRef name, llvm::StringRef fallback = "") const;
  /// A single string counts as a list of one.
  llvm::SmallVector<llvm::StringRef> textsAttr(llvm::StringRef name) const;
  /// The length of a list of any kind; 0 if it is not there.
  int64_t lengthOfAttr(llvm::StringRef name) const;
  /// A tensor attribute's fact, or a type attribute's kind and element type.
  std::optional<Fact> factAttr(llvm::StringRef name) const;

  // The values of inputs.

  /// The elements, with a new size for each that has no expression. Empty if their number is not
  /// known.
  std::optional<Shape> sizes(size_t input);
  Expr size(size_t input);
  std::optional<Integers> integers(size_t input) const;
  /// The same, for what was an attribute before it became an input. Empty lists if there is
  /// neither.
  std::optional<Shape> sizesOrAttr(size_t input, llvm::StringRef name);
  std::optional<Integers> integersOrAttr(size_t input, llvm::StringRef name) const;
  /// The least and the greatest element of an integer tensor of any length, where those are known.
  /// With a `column`, only of the elements at that position of the last axis.
  std::optional<Interval> extremes(size_t input, std::optional<int64_t> column = std::nullopt);

  // Relations between sizes.

  /// Two sizes that have to be equal; returns the simpler.
  Expr same(Expr a, Expr b, llvm::StringRef what);
  /// The same for a rule with words of its own for a conflict: false if the two are known to
  /// differ.
  bool mayEqual(Expr a, Expr b);
  /// As `mayEqual`, but `size` may also be 1.
  bool mayStretch(Expr size, Expr to);
  Shape broadcast(llvm::ArrayRef<Expr> a, llvm::ArrayRef<Expr> b);
  /// What a call has to keep to, though no formula rests on it. These guide the choice of sizes for
  /// the free dimensions, and prove no conflict.
  void wantEqual(Expr a, Expr b);
  void wantAtMost(Expr a, Expr b);
  /// The same for an input's elements, or those of one `column`, which are to be below `end`.
  void wantBelow(size_t input, Expr end, std::optional<int64_t> column = std::nullopt);
  /// Notes that a size is that of a cache, which starts empty.
  void mayBeEmpty(Expr size);
  /// Whether a formula has to hold in every run, and not only in the usual ones.
  bool mayAssumeNothing() const;

  // What cannot be expressed.

  /// A size that the values of an input decide.
  Expr sizeFromValues(size_t input, std::optional<Expr> bound = std::nullopt);
  /// Makes the rank of every output depend on the values of an input.
  void rankFromValues(size_t input);
  /// A size that follows from another in a way that has no expression.
  Expr sizeLike(Expr other, std::optional<Expr> bound = std::nullopt);

  // Following values.

  bool mayFold(int64_t count);
  /// Takes from the budget for elements of sequences that are told apart.
  bool mayKeepItems(size_t count);
  /// Fills in an output's values, if its shape is numeric and small and an input's are known.
  void fold(llvm::function_ref<Scalar(llvm::ArrayRef<int64_t>)> elementAt, size_t output = 0);

  // Subgraphs.

  Symbols &symbols();
  const Cause *cause(Cause::Kind kind);
  Causes blame(const Dependence &dependence, int operand);
  void steer(Steering steering);
  /// Analyses a subgraph that certainly runs.
  std::vector<Fact> run(llvm::StringRef subgraph, std::vector<Fact> arguments);
  /// Analyses a branch that may not run. A conflict in it is returned, not reported.
  llvm::Expected<std::vector<Fact>> tryBranch(Expr condition, bool isThen);
  /// Analyses every subgraph with the inputs that it declares, blaming open sizes on `cause`.
  void runAsDeclared(const Cause *cause);
  /// What a subgraph declares for an output, with each size that is no number unknown.
  Fact declaredOutput(llvm::StringRef subgraph, size_t output) const;
  std::optional<size_t> declaredInputRank(llvm::StringRef subgraph, size_t input) const;
  /// Gives a symbol to each size and small integer of a fact that has no expression.
  void settle(Fact &fact);
  /// Runs `followTrips`, and then `generalise` to leave facts in the body that hold on every trip.
  /// If the first returns true, as this then does, a shape that no trip changed stays numeric.
  bool refineByTrips(llvm::function_ref<bool()> followTrips, llvm::function_ref<void()> generalise);
  /// Nodes analysed so far, counting repeats.
  size_t steps() const;
  /// Whether so much has been repeated that loops should settle for knowing nothing.
  bool isOverBudget() const;

private:
  Walker &walker;
  mlir::Operation *op;
  int64_t version;
  llvm::ArrayRef<const Fact *> inputs;
  llvm::MutableArrayRef<Fact> outputs;
  Fact unused;
};

/// "[2, seq]".
std::string textOf(llvm::ArrayRef<Expr> shape);

} // namespace tidy
