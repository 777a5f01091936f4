// The type, shape and origin of every value of a model that can be reached with the given inputs.
#pragma once

#include "graph_ir/ImportedModel.h"
#include "passes/graph/Inputs.h"
#include "passes/graph/Structure.h"
#include "passes/graph/operators/Node.h"

#include "llvm/ADT/MapVector.h"

namespace tidy {

/// A free dimension that meets a number, or an expression over others, where the two have to agree.
struct Tie {
  Expr size;
  ir::NodeOp node;
};

/// A free dimension at which a node runs for only a few sizes.
struct BakedSize {
  SymbolId dimension;
  ir::NodeOp node;
  /// In ascending order, and apart. Empty if no size will do.
  llvm::SmallVector<Interval, 2> sizes;
};

/// A size for a free dimension at which the model runs, given those that the others are offered.
struct SuggestedSize {
  /// Only a `Length` runs at much smaller sizes too, and so is worth padding.
  enum Kind : uint8_t { Length, Batch, Forced, Tied };
  Kind kind = Length;
  /// A number, or for a tie an expression over other dimensions, as `--dim` takes it.
  std::string value;
  /// What ties it, or rules out the usual size. Null if nothing does.
  ir::NodeOp node;
};

class ShapeAnalysis {
public:
  /// `Indices` also works out the long constants that gathers read at, to find those out of range.
  enum class Depth : uint8_t { Shapes, Indices };

  /// Inlines the model's local functions, then analyses it. Fails if the model is past a limit or
  /// contradicts a pin; what is wrong with the model itself ends up in `defects`.
  static llvm::Expected<std::unique_ptr<ShapeAnalysis>>
  run(ImportedModel &file, Pins &pins, Rigour rigour = Rigour::Usual, Depth depth = Depth::Shapes);

  /// Null for an absent input, and in a branch that is never taken.
  const Fact *factOf(mlir::Value value) const { return facts.lookup(value.getAsOpaquePointer()); }

  /// The results of nodes whose shapes the cause keeps from being numeric, in the order of `nodes`.
  llvm::ArrayRef<mlir::Value> affectedBy(const Cause *cause) const;
  /// The causes that affect anything, in the order of discovery.
  std::vector<const Cause *> causes(Cause::Kind kind) const;

  /// Whether tensor values decide the size, directly or by how long a loop runs.
  bool followsData(const Cause *cause) const;

  /// The version at which the model uses the default domain, if it uses and imports it.
  std::optional<int64_t> opset() const;

  ir::GraphOp graph;
  Symbols symbols;
  std::vector<InputDimension> dimensions;
  /// The nodes that may run, each after those that it reads.
  std::vector<ir::NodeOp> nodes;
  std::vector<Defect> defects;
  /// For each node whose subgraphs may or may not run, or repeat.
  llvm::MapVector<mlir::Operation *, Steering> steering;
  /// A size that works for each of `bakedSizes` that has one.
  llvm::DenseMap<SymbolId, Tie> ties;
  std::vector<BakedSize> bakedSizes;
  /// One for each of `dimensions`, which means nothing unless that is free and the rigour usual.
  std::vector<SuggestedSize> suggestedSizes;
  /// The nodes that were treated as having no rule, each with what it has that its rule does not
  /// know.
  llvm::MapVector<mlir::Operation *, std::string> unfamiliar;
  /// The nodes in subgraphs that run only if two sizes agree which are not known to.
  llvm::DenseMap<mlir::Operation *, Shape> unprovenMatches;
  /// Why the values of a stored tensor could not be read, by the operation that holds it.
  llvm::DenseMap<mlir::Operation *, std::string> unreadable;
  /// Whether the operators are PyTorch's own, and the sizes recorded rather than inferred.
  bool isAten = false;
  bool hasPins = false;
  size_t fileBytes = 0;
  int64_t irVersion = 0;
  Rigour rigour = Rigour::Usual;

private:
  friend class Extension;
  friend class RecordedWalk;
  friend class Walker;
  void traceCauses();

  bool hasOpenShapes = false;
  std::deque<Fact> storage;
  /// A pointer's hash keeps neighbours close, where a `Value`'s costs a cache miss for each lookup.
  llvm::DenseMap<void *, Fact *> facts;
  llvm::MapVector<const Cause *, std::vector<mlir::Value>> affected;
};

} // namespace tidy
