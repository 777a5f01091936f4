// Takes the huge numbers out of a tensor that a mask has touched.

#pragma once

#include "fixits/graph/build/Builder.h"

#include <cfloat>

namespace tidy {

/// A float32 tensor as `finite - level * unit`, with both parts small. They broadcast to its shape.
struct Levelled {
  /// Missing where it is 0 everywhere, as is the level.
  Wire finite;
  Wire level;
  double unit = 0;
  /// Every level is 0 or 1.
  bool isBinary = true;
  /// Some level stands for an infinity, which no factor makes finite.
  bool hasInfinity = false;
  /// How many terms of the finite part are inputs of the model, and how many are matrix products.
  int inputs = 0;
  int products = 0;

  /// Whether no finite part, however large, shows beside the unit.
  bool absorbs() const { return unit >= 1e13; }
  /// The last level before an infinity.
  double lastLevel() const { return FLT_MAX / unit; }
};

class LevelFinder {
public:
  explicit LevelFinder(Builder &builder) : builder(builder) {}

  /// New nodes go where the builder is. Throws `Conflict` for a mask that it cannot follow.
  Levelled of(mlir::Value value, int depth = 0);
  /// The unit of two tensors that meet.
  static double commonUnit(const Levelled &a, const Levelled &b);

private:
  Levelled ofConstant(Wire constant);
  Levelled ofResult(ir::NodeOp node, int depth);
  Levelled sum(const Levelled &a, const Levelled &b, bool subtracts);
  Levelled scaled(Levelled tensor, Wire factor, bool divides);
  Levelled selected(Wire condition, const Levelled &a, const Levelled &b);
  Levelled moved(ir::NodeOp node, llvm::ArrayRef<Levelled> operands, llvm::ArrayRef<size_t> places);
  Wire orZero(Wire part) const { return part ? part : builder.scalar(DType::Float32, 0); }

  Builder &builder;
  llvm::DenseMap<mlir::Value, Levelled> known;
};

} // namespace tidy
