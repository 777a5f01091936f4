// Changes what ONNX Runtime could not run, or would not run twice alike, in a copy of a model.
#pragma once

#include "onnx_import/ModelFile.h"

#include <string>
#include <vector>

namespace tidy {

/// Returns what goes untested because of each change; empty if the model is as it was.
std::vector<std::string> makeComparable(ModelFile &file);

} // namespace tidy
