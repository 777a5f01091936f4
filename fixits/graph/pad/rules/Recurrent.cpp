// Operators that take the length of each sequence as an input.

#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

/// Given the lengths, a layer stops there, and its backward direction starts there.
void padRecurrentLayer(PadStep &step) {
  Relation relation(step, step.intAttr("layout", 0) == 0
                              ? "T b _, *, *, *, b, _ b _, _ b _ -> T _ b _, _ b _, _ b _"
                              : "b T _, *, *, *, b, b _ _, b _ _ -> b T _ _, b _ _, b _ _");
  const Axis &time = relation.axes.at("T");
  // Its scales span the whole input, and the state of the whole batch.
  if (step.source.getOpType() == "DynamicQuantizeLSTM") {
    step.requireUnpadded(relation.operands[0], 1);
    relation.operands[0] = relation.operands[0].filled(0, 0);
  }
  Padded &lengths = relation.operands[4];
  if (lengths.wire)
    lengths = step.defused(lengths, 1);
  else if (!time.isFull())
    lengths.wire = step.builder.size(time.size())
                       .cast(DType::Int32)
                       .expand({relation.axes.at("b").capacity()});
  relation.finish();
}

void padReverseSequence(PadStep &step) {
  Relation relation(step, step.intAttr("time_axis", 0) == 0 ? "T b ..., b -> T b ..."
                                                            : "b T ..., b -> b T ...");
  relation.operands[1] = step.defused(relation.operands[1], 1);
  relation.finish();
}

} // namespace

void addRecurrentRules(PadRules &rules) {
  rules.add("GRU LSTM RNN", {.rewrite = padRecurrentLayer, .guardsInputs = true});
  rules.add("DynamicQuantizeLSTM", {.rewrite = padRecurrentLayer, .guardsInputs = true},
            runtimeDomain);
  rules.add("ReverseSequence", {.rewrite = padReverseSequence, .guardsInputs = true});
}

} // namespace tidy
