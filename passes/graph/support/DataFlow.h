// How a graph falls apart when some of its nodes leave the accelerator.
#pragma once

#include "lint/findings/Partition.h"
#include "passes/graph/ShapeAnalysis.h"

#include "llvm/ADT/BitVector.h"

namespace tidy {

/// The main graph's nodes that work on data, and the tensors between them. A node with subgraphs
/// counts as one.
class DataFlow {
public:
  explicit DataFlow(const ShapeAnalysis &analysis);

  size_t size() const { return steps.size(); }
  /// Sets the bit of the node that holds `op`, if that works on data.
  void mark(mlir::Operation *op, llvm::BitVector &nodes) const;

  /// With the fewest pieces that any order of the nodes allows. With `takesOnePiece`, whatever
  /// follows a node that falls back does so too.
  Partition partition(llvm::BitVector fallsBack, bool takesOnePiece) const;

private:
  struct Tensor {
    size_t producer;
    /// The least that it can be.
    double bytes;
    bool isExact;
  };
  size_t countPieces(const llvm::BitVector &fallsBack, bool startsOnDevice, size_t &onDevice) const;

  mlir::Block *body;
  llvm::DenseMap<mlir::Operation *, size_t> stepOf;
  /// For each node, what it reads: indices into `tensors`.
  std::vector<llvm::SmallVector<size_t, 2>> steps;
  std::vector<Tensor> tensors;
};

} // namespace tidy
