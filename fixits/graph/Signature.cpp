#include "fixits/graph/Signature.h"

#include "lint/support/Text.h"
#include "onnx_import/Authoring.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

namespace tidy {

ModelSignature::ModelSignature(ir::ModelOp model) : irVersion(irVersionOf(model)) {
  auto portsOf = [](mlir::ArrayAttr declarations) {
    std::vector<Port> ports;
    for (auto declaration : declarations.getAsRange<ir::DeclarationAttr>()) {
      auto tensor = dyn_cast<ir::TensorType>(declaration.getDeclared());
      ports.push_back({declaration.getName() ? declaration.getName().str() : "",
                       tensor ? dtypeFromCode(tensor.getElementCode()) : DType::Unknown});
    }
    return ports;
  };
  inputs = portsOf(model.getGraph().getInputs());
  outputs = portsOf(model.getGraph().getOutputs());
}

std::vector<std::string> ModelSignature::changesTo(const ModelSignature &later) const {
  std::vector<std::string> gone;
  llvm::MapVector<DType, std::vector<std::string>> retyped;
  for (auto ports : {&ModelSignature::inputs, &ModelSignature::outputs}) {
    llvm::StringMap<DType> now;
    for (const Port &port : later.*ports)
      now[port.name] = port.dtype;
    for (const Port &port : this->*ports) {
      if (!now.contains(port.name))
        gone.push_back(port.name);
      else if (port.dtype != DType::Unknown && now[port.name] != port.dtype)
        retyped[now[port.name]].push_back(port.name);
    }
  }

  std::vector<std::string> lines;
  // Before version 4 every initializer had to be listed as an input, and none could be fed.
  if (!gone.empty())
    lines.push_back(fmt::format("{} can no longer be fed: an input with a stored value is now that "
                                "constant",
                                listed(gone, irVersion < 4 ? 3 : gone.size())));
  for (const auto &[dtype, names] : retyped)
    lines.push_back(
        fmt::format("callers now see {} as {}", listed(names, names.size()), nameOf(dtype)));
  if (later.irVersion != irVersion)
    lines.push_back(
        fmt::format("changed the IR version from {} to {}", irVersion, later.irVersion));
  return lines;
}

} // namespace tidy
