// The formats of model files. This is the one place that chooses among them.
#pragma once

#include "graph_ir/ImportedModel.h"

namespace tidy {

/// Whether a file's name says that it is a model.
bool hasModelExtension(llvm::StringRef path);

/// A file with an extension that says nothing is taken for ONNX.
llvm::Expected<std::unique_ptr<ImportedModel>> openModel(llvm::StringRef path);

/// Fails, with the way on, for a format that `fix` cannot write back.
llvm::Error requireRewritable(llvm::StringRef path);

/// The names of the files of weights that `fix` would not find. `model` was opened from `path`.
std::vector<std::string> missingWeightFiles(const ImportedModel &model, llvm::StringRef path);

} // namespace tidy
