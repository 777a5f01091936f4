#include "fixits/source/Layers.h"

namespace tidy::source {
namespace {

bool namesEffects(const Node &node) {
  const StringRef name = node.is(Kind::Name, Kind::Attribute, Kind::Library) ? node.word() : "";
  // The layers of a transformer have dropout by default.
  return llvm::any_of(std::array{"dropout", "droppath", "drop_path", "batchnorm", "batch_norm",
                                 "rrelu", "transformerencoder", "transformerdecoder"},
                      [&](StringRef part) { return name.contains_insensitive(part); });
}

LayerSort sortOfNewLayer(const Unit &unit, const Node &made) {
  const Scope *own = unit.definitionOf(unit.variableOf(made[0]));
  if (findWithin(made, namesEffects) || (own && findWithin(*own->node, namesEffects)))
    return LayerSort::HasEffects;
  if (!made.is(Kind::Call) || !isUnder(unit.certainPathOf(made[0]), "torch.nn"))
    return LayerSort::Unknown;
  const StringRef name = made.calleeName();
  if (isToldToWriteInPlace(made))
    return LayerSort::WritesInput;
  if (name.starts_with("Embedding"))
    return LayerSort::Indexes;
  if (name != "Sequential")
    return name.starts_with("Conv") ||
                   isOneOf(name, {"Linear", "Bilinear", "LayerNorm", "RMSNorm", "GroupNorm", "GELU",
                                  "Tanh", "Sigmoid", "Softmax", "ReLU", "SiLU"})
               ? LayerSort::Pure
               : LayerSort::Unknown;
  LayerSort sort = made.count > 1 ? LayerSort::Pure : LayerSort::Unknown;
  for (const Node &part : made.children().drop_front())
    sort = std::max(sort, sortOfNewLayer(unit, part));
  return sort;
}

} // namespace

LayerSort sortOfLayer(const Unit &unit, const Node &field) {
  const SmallVector<const Node *> values = valuesOfField(unit, field);
  LayerSort sort = values.empty() ? LayerSort::Unknown : LayerSort::Pure;
  for (const Node *value : values)
    sort = std::max(sort, sortOfNewLayer(unit, *value));
  return sort;
}

bool changesWidth(const Unit &unit, const Node &field) {
  return llvm::any_of(valuesOfField(unit, field), [](const Node *made) {
    const StringRef name = made->calleeName();
    return (name == "Linear" || name.starts_with("Conv")) && made->argument(1).exists() &&
           made->argument(0).text() != made->argument(1).text();
  });
}

bool isToldToWriteInPlace(const Node &call) {
  if (const Node &flag = call.argument(-1, "inplace"); flag.exists())
    return flag.text() != "False";
  const std::string name = call.calleeName().lower();
  return call.is(Kind::Call) && call.last().text() == "True" &&
         (StringRef(name).contains("elu") || name.starts_with("hard") ||
          isOneOf(name, {"silu", "mish", "threshold"}));
}

} // namespace tidy::source
