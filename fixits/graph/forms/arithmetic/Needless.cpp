// What does nothing goes: a copy, an output that nothing reads, an attribute at its default.

#include "fixits/graph/forms/Form.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

bool hasUsualActivations(Site &node) {
  const std::string usual = node.type() == "LSTM"  ? "sigmoid,tanh,tanh"
                            : node.type() == "GRU" ? "sigmoid,tanh"
                                                   : "tanh";
  const std::string given = llvm::StringRef(llvm::join(node.textsAttr("activations"), ",")).lower();
  return given == usual || given == usual + "," + usual;
}

Wires dropNeedless(Site &node) {
  if (node.type() == "Identity" || (node.type() == "Dropout" && !node.isUsed(1) &&
                                    (!node.has(2) || node.operand(2).number() == 0.0)))
    return {node.operand(0)};
  if (node.isAmong("GRU LSTM RNN") && hasUsualActivations(node))
    return node.copy({}, {Attribute::without("activations"), Attribute::without("activation_alpha"),
                          Attribute::without("activation_beta")});
  if (!node.isAmong("LayerNormalization MaxPool") || node.source.getNumResults() == 1 ||
      node.isUsed(1) || node.isUsed(2))
    return {};
  return node.builder.copyAs(node.source, node.operands, node.result());
}

const Listed needless({"needless", "Dropout GRU Identity LayerNormalization LSTM MaxPool RNN",
                       "without the parts that do nothing", dropNeedless});

} // namespace
} // namespace tidy
