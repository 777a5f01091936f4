// ONNX Runtime, in a process of its own: bad input can kill it, and it takes long to load.
#pragma once

#include "fixits/graph/verify/Array.h"

#include "llvm/Support/Error.h"

#include <sys/types.h>

namespace tidy {

class Runtime {
public:
  /// `probes` are further tensors of the main graph to return.
  explicit Runtime(std::string modelPath, std::vector<std::string> probes = {})
      : arguments{"run", std::move(modelPath)}, probes(std::move(probes)) {}
  Runtime(const Runtime &) = delete;
  ~Runtime() { stop(); }

  llvm::Error load();
  /// After a run that killed the process, the next one starts another.
  llvm::Expected<Arrays> run(const Arrays &inputs);

  static llvm::Expected<Arrays> readSample(const std::string &npzPath);

  /// A loop may never end on inputs that were made up.
  int maxRunSeconds = 120;
  /// Of the latest run.
  bool hasTimedOut = false;

private:
  llvm::Error start();
  llvm::Expected<Arrays> exchange(const Arrays &request);
  /// Returns the status of the process.
  int stop();

  std::vector<std::string> arguments;
  std::vector<std::string> probes;
  pid_t process = 0;
  int socket = -1;
};

} // namespace tidy
