// Gives each softmax the same result with no huge number in its mask. No constant could do that: in
// a row that is masked throughout, -3.4e38 wipes the scores out and -1e4 does not.

#pragma once

#include "fixits/graph/Refusal.h"
#include "onnx_import/ModelFile.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

struct FiniteMasks {
  /// The labels of the nodes whose masks are now small.
  std::vector<std::string> nodes;
  std::vector<Refusal> left;
  /// Whether the analysis is out of date.
  bool hasChanged = false;
};

FiniteMasks makeMasksFinite(ModelFile &file, ShapeAnalysis &analysis, int64_t opset);

} // namespace tidy
