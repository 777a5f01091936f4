// Adds nodes to a graph. Each gets its facts from the shape rules at once, so a node that cannot
// run throws `Conflict`, one with a small constant result is that constant, and none is made twice.
#pragma once

#include "fixits/graph/build/SizeValues.h"
#include "passes/graph/Extension.h"

#include "mlir/IR/Builders.h"

#include <map>

namespace tidy {

// NOLINTNEXTLINE(bugprone-exception-escape): std::variant's move reads what it has just stored.
struct Attribute {
  Attribute(llvm::StringRef name, std::integral auto number)
      : name(name), value(static_cast<int64_t>(number)) {}
  template <typename Value>
  Attribute(llvm::StringRef name, Value value) : name(name), value(std::move(value)) {}

  llvm::StringRef name;
  /// `std::monostate` takes the attribute away from a copy.
  std::variant<std::monostate, int64_t, double, llvm::StringRef, Integers, mlir::Attribute> value;

  static Attribute without(llvm::StringRef name) { return {name, std::monostate()}; }
};
using Attributes = llvm::SmallVector<Attribute, 2>;

class Builder {
public:
  /// Initializers go into `root`, whose terminator is also where nodes go at first.
  Builder(Extension &extension, ir::GraphOp root, int64_t opset);
  Builder(const Builder &) = delete;

  ShapeAnalysis &analysis() const { return extension.analysis; }
  Wire wire(mlir::Value value) { return ir::isAbsent(value) ? Wire() : Wire(*this, value); }
  void insertBefore(mlir::Operation *op) { ops.setInsertionPoint(op); }
  /// New nodes take their names and source locations from this one.
  void workFor(ir::NodeOp node) { origin = node; }
  bool isVisible(Wire wire) const;

  Wire emit(llvm::StringRef type, llvm::ArrayRef<Wire> inputs,
            llvm::ArrayRef<Attribute> attributes = {});
  Wires emitMany(llvm::StringRef type, llvm::ArrayRef<Wire> inputs,
                 llvm::ArrayRef<Attribute> attributes, size_t outputs);
  /// A node of its own for a value, as a graph's output needs.
  Wire identity(Wire wire);
  /// A node with no subgraph, on other inputs.
  Wires copy(ir::NodeOp source, llvm::ArrayRef<Wire> inputs,
             llvm::ArrayRef<Attribute> changes = {});

  struct Subgraph {
    llvm::StringRef attribute;
    ir::GraphOp graph;
  };
  /// A copy whose results have the given facts, with the given subgraphs or else clones of its own.
  Wires copyAs(ir::NodeOp source, llvm::ArrayRef<Wire> inputs, llvm::ArrayRef<Fact> results,
               llvm::ArrayRef<Subgraph> subgraphs = {}, llvm::ArrayRef<Attribute> changes = {});
  Wires emitLoop(Expr trips, llvm::ArrayRef<Wire> state,
                 llvm::function_ref<Wires(Wire trip, llvm::ArrayRef<Wire> state)> body);
  ir::GraphOp subgraph(llvm::ArrayRef<Fact> arguments,
                       llvm::function_ref<Wires(llvm::ArrayRef<Wire>)> fill);

  Wire initializer(ir::TensorAttr tensor, llvm::StringRef name);
  Wire constant(DType dtype, llvm::ArrayRef<int64_t> dims, const TensorValues &values);
  Wire scalar(DType dtype, double number) { return constant(dtype, {}, std::vector{number}); }
  /// The constant that a fact describes; missing if it describes none, or a large uniform one.
  Wire constantFrom(const Fact &fact);
  /// An int64 scalar, and a vector of them.
  Wire size(Expr expr) { return sizeValues.valueOf(expr); }
  Wire sizes(llvm::ArrayRef<Expr> exprs);
  /// 0 to `count - 1`.
  Wire iota(Expr count);

  /// Records a shape that the rules cannot work out from the nodes.
  Wire shaped(Wire wire, const Shape &shape);
  /// Names the result of a new node, unless that was done before.
  void name(Wire wire, llvm::StringRef name);
  mlir::Value valueOf(Wire wire);

  /// Erases the last nodes that were made, until `count` are left. Nothing else may read them.
  void unmake(size_t count);
  /// From now on, no node that was made earlier stands in for a new one.
  void forgetShared() { emitted.clear(); }
  /// A node with its subgraphs, on the values that `mapping` gives, to which its results are added.
  void clone(ir::NodeOp source, mlir::IRMapping &mapping);

  Extension &extension;
  const int64_t opset;
  SizeValues sizeValues{*this};
  /// In their order.
  std::vector<ir::NodeOp> made;

private:
  ir::NodeOp create(mlir::StringAttr type, llvm::ArrayRef<Wire> inputs, mlir::ArrayAttr attributes,
                    size_t outputs, size_t regions = 0);
  ir::NodeOp createCopy(ir::NodeOp source, llvm::ArrayRef<Wire> inputs,
                        llvm::ArrayRef<Attribute> changes, size_t outputs);
  mlir::ArrayAttr merge(mlir::ArrayAttr existing, llvm::ArrayRef<Attribute> changes);
  Wires inferred(ir::NodeOp node);
  std::string labelFor(llvm::StringRef type) const;

  mlir::OpBuilder ops;
  ir::GraphOp root;
  ir::NodeOp origin;
  mlir::Value absent;
  std::map<llvm::SmallVector<const void *, 6>, Wires> emitted;
  llvm::DenseMap<mlir::Attribute, mlir::Value> initializers;
  llvm::DenseSet<mlir::Value> unnamed;
  size_t subgraphCount = 0;
};

/// Whether the node only gives its first input another shape.
bool isView(ir::NodeOp node);

/// The type that declares a fact. A size that is no number is named by its formula, if it has one.
mlir::Type typeOf(const Fact &fact, const ShapeAnalysis &analysis);

} // namespace tidy
