// The result of a rewrite, as a caller runs it: the model for the chip, and then its tail if any.
#pragma once

#include "fixits/graph/verify/Runtime.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// A model, and the file to run for it.
struct Runnable {
  const ShapeAnalysis *analysis;
  std::string path;
};

class Chain {
public:
  /// `probes` has, for each model, further tensors to return; or it is empty.
  explicit Chain(llvm::ArrayRef<Runnable> models,
                 llvm::ArrayRef<std::vector<std::string>> probes = {});

  llvm::Error load();
  /// The outputs of them all. It stops after a model for which `isDone` holds.
  llvm::Expected<Arrays> run(const Arrays &inputs,
                             llvm::function_ref<bool(const Arrays &)> isDone = nullptr);

  const std::vector<Runnable> models;

private:
  std::deque<Runtime> runtimes;
};

} // namespace tidy
