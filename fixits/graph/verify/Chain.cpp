#include "fixits/graph/verify/Chain.h"

namespace tidy {

Chain::Chain(llvm::ArrayRef<Runnable> models, llvm::ArrayRef<std::vector<std::string>> probes)
    : models(models) {
  for (auto [index, model] : llvm::enumerate(models))
    runtimes.emplace_back(model.path, probes.empty() ? std::vector<std::string>() : probes[index]);
}

llvm::Error Chain::load() {
  for (Runtime &runtime : runtimes)
    if (llvm::Error error = runtime.load())
      return error;
  return llvm::Error::success();
}

llvm::Expected<Arrays> Chain::run(const Arrays &inputs,
                                  llvm::function_ref<bool(const Arrays &)> isDone) {
  llvm::Expected<Arrays> outputs = runtimes.front().run(inputs);
  for (size_t next = 1; next < models.size() && outputs && !(isDone && isDone(*outputs)); ++next) {
    Arrays given;
    for (mlir::Value argument : ir::GraphOp(models[next].analysis->graph).getArguments())
      for (const Arrays *source : {&inputs, &std::as_const(*outputs)})
        if (const auto found = source->find(ir::nameOf(argument).str()); found != source->end())
          given.insert(*found);
    llvm::Expected<Arrays> more = runtimes[next].run(given);
    if (!more)
      return more;
    outputs->merge(*more);
  }
  return outputs;
}

} // namespace tidy
