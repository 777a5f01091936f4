#include "passes/graph/WeightDefects.h"

#include "lint/support/Text.h"

#include <map>

namespace tidy {

std::vector<Defect> findWeightDefects(const ImportedModel &file) {
  struct Group {
    size_t index = 0;
    size_t others = 0;
  };
  std::vector<Defect> defects;
  std::map<std::pair<const void *, std::string>, Group> groups;
  auto check = [&](ir::TensorAttr tensor, llvm::StringRef name, ir::NodeOp node,
                   Scrutiny scrutiny) {
    // The analysis of shapes reports a negative size.
    if (llvm::any_of(tensor.getDims().asArrayRef(), [](int64_t dim) { return dim < 0; }))
      return;
    const std::optional<WeightFault> fault = file.findFault(tensor, scrutiny);
    if (!fault)
      return;
    const auto [group, isNew] = groups.try_emplace(
        {tensor.getExternalFile().getAsOpaquePointer(), fault->remedy}, defects.size());
    if (isNew)
      defects.push_back({node,
                         fmt::format("the tensor `{}` cannot be read: {}", name, fault->problem),
                         fault->remedy});
    else
      ++group->second.others;
  };

  ir::GraphOp graph = file.model().getGraph();
  graph.walk([&](mlir::Operation *op) {
    auto constant = dyn_cast<ir::ConstantOp>(op);
    auto node = dyn_cast<ir::NodeOp>(op);
    const bool isWeight = constant || (node && node.is("Constant"));
    // ONNX Runtime drops a weight that nothing uses before it reads it.
    if (isWeight && op->use_empty())
      return;
    const Scrutiny scrutiny =
        isWeight && op->getBlock() == graph.getBody() ? Scrutiny::Loader : Scrutiny::Checker;
    if (constant)
      check(constant.getValue(), constant.getTensorName(), nullptr, scrutiny);
    if (node && node.getAttrsAttr())
      for (auto attribute : node.getAttrsAttr().getAsRange<ir::NodeAttr>())
        if (auto tensor = dyn_cast_if_present<ir::TensorAttr>(attribute.getValue()))
          check(tensor, node.getLabel(), node, scrutiny);
  });
  for (const auto &[key, group] : groups)
    if (group.others > 0)
      defects[group.index].message += fmt::format("; nor can {}", counted(group.others, "other"));
  return defects;
}

} // namespace tidy
