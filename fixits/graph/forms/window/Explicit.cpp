// A convolution with every attribute written out, or with a Pad that does its padding.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/window/Window.h"

namespace tidy {
namespace {

Wires spellOutConvolution(Site &node) {
  const SlidingWindow window(node);
  Wire x = node.operand(0);
  Integers pads = window.before;
  pads.append(window.after);
  if (node.variant == 1) {
    Shape amounts;
    for (const Integers *side : {&window.before, &window.after}) {
      amounts.append(2, 0);
      amounts.append(side->begin(), side->end());
    }
    x = node.builder.emit("Pad", {x, node.builder.sizes(amounts)});
    llvm::fill(pads, 0);
  }
  return node.copy(x, {Attribute::without("auto_pad"),
                       {"kernel_shape", window.kernel},
                       {"strides", window.strides},
                       {"dilations", window.dilations},
                       {"pads", pads},
                       {"group", node.intAttr("group", 1)}});
}

const Listed explicitWindow({.name = "explicit-window",
                             .operators = "Conv",
                             .title = "with its attributes or its padding written out",
                             .write = spellOutConvolution,
                             .variants = 2,
                             .keepsOperator = true});

} // namespace
} // namespace tidy
