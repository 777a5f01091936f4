// Inputs that are rare among random ones and common in use, and on which a wrong mask or fill
// shows.
#pragma once

#include "fixits/graph/verify/Array.h"
#include "fixits/graph/verify/Lengths.h"

namespace tidy {

struct HardInputs {
  /// Continues "with", as in "with NaN in the data".
  llvm::StringRef description;
  Arrays inputs;
};

/// Variants of inputs that work. Those that would change no input of this model are left out.
std::vector<HardInputs> hardVariantsOf(const Arrays &inputs, const Lengths &lengths,
                                       const ShapeAnalysis &model);

inline bool isNamedAsMask(llvm::StringRef input) { return input.contains_insensitive("mask"); }

} // namespace tidy
