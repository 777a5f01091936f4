// The stored tensors that keep a model from loading.
#pragma once

#include "graph_ir/ImportedModel.h"
#include "passes/graph/Structure.h"

namespace tidy {

/// In the main graph and its subgraphs. One for each kind of fault and file, however many share it.
std::vector<Defect> findWeightDefects(const ImportedModel &file);

} // namespace tidy
