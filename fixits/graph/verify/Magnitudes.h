// How large the values of each float32 tensor get, on one set of inputs.
#pragma once

#include "fixits/graph/PendingFile.h"
#include "fixits/graph/verify/Array.h"

#include "llvm/ADT/StringMap.h"

namespace tidy {

/// The largest magnitude among a tensor's finite values.
struct Magnitude {
  /// Of the part that is known to be no padding; of the whole if nothing tells which that is.
  double real = 0;
  double whole = 0;
  bool isRealPartKnown = false;
};

struct Magnitudes {
  /// By name, for the main graph's inputs and for the results of its nodes that hold data.
  llvm::StringMap<Magnitude> tensors;
  /// The inputs that the sample lacks.
  std::vector<std::string> madeUpInputs;
};

/// The real sizes of tensors, by name.
using RealShapes = llvm::StringMap<std::vector<int64_t>>;

/// Runs a copy of the model that reduces each tensor as soon as it is computed, so it needs little
/// more memory than the model. The error says why that could not be done.
llvm::Expected<Magnitudes> measureMagnitudes(const std::string &modelPath, const Arrays &inputs,
                                             const RealShapes &realShapes, PendingFile &scratch,
                                             size_t scratchNumber);

} // namespace tidy
