// The stored tensors that keep a model from loading.
#pragma once

#include "onnx_import/ModelFile.h"
#include "passes/graph/Structure.h"

namespace tidy {

/// In the main graph and its subgraphs. One for each kind of fault and file, however many share it.
std::vector<Defect> findWeightDefects(const ModelFile &file);

} // namespace tidy
