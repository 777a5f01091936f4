// Checks models, several at a time.
#pragma once

#include "driver/Inputs.h"

namespace tidy {

class ShapeAnalysis;
struct Magnitudes;

/// Applies the rules, and leaves the findings that the settings do not switch off or suppress.
void reviewModel(const ShapeAnalysis &analysis, const Configuration &configuration,
                 FileReport &report, const Magnitudes *measured = nullptr);

/// One report for each input that is a model. Marks the pins of `options` that were used.
std::vector<FileReport> checkModels(llvm::ArrayRef<Input> inputs, Options &options);

} // namespace tidy
