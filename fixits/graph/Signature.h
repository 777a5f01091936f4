// What a caller and a loader see of a model, so that a rewrite can report how it has changed that.
#pragma once

#include "graph_ir/DType.h"
#include "graph_ir/Dialect.h"

#include <string>
#include <vector>

namespace tidy {

class ModelSignature {
public:
  explicit ModelSignature(ir::ModelOp model);

  /// A line for each kind of change but those to sizes, which the pins and the padding describe.
  std::vector<std::string> changesTo(const ModelSignature &later) const;

private:
  struct Port {
    std::string name;
    DType dtype;
  };

  std::vector<Port> inputs, outputs;
  int64_t irVersion;
};

} // namespace tidy
