// The results of a shape analysis, in the terms that users see.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

struct SizeDescription {
  enum Kind : uint8_t { Number, Input, Data, Unknown };
  Kind kind = Number;
  /// For `Data` and `Unknown`: the node, or input, at which it starts.
  std::string origin;
  /// For `Data`.
  std::optional<Expr> max;
};

SizeDescription describeSize(const ShapeAnalysis &analysis, Expr size);

/// The same for the rank of a fact that has none.
SizeDescription describeRank(const ShapeAnalysis &analysis, const Fact &fact);

/// "float32[batch, ≤64, ?]".
std::string typeText(const ShapeAnalysis &analysis, const Fact &fact);

/// "`x`: float32[batch, 8]".
std::string valueText(const ShapeAnalysis &analysis, mlir::Value value);

} // namespace tidy
