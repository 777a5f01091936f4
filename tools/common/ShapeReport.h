// Every tensor's type and shape, as `tensor-tidy shapes` prints them.
#pragma once

#include "llvm/Support/raw_ostream.h"

namespace tidy {

class ShapeAnalysis;

/// `showsValues` adds the elements that the analysis followed.
void writeShapesText(const ShapeAnalysis &analysis, llvm::raw_ostream &out,
                     bool showsValues = false);
void writeShapesJson(const ShapeAnalysis &analysis, llvm::raw_ostream &out);

} // namespace tidy
