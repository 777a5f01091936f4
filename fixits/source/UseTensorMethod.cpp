#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {

Fix useTensorMethod(const Analysis &analysis, const Occurrence &event) {
  const Node &call = *event.at;
  FixBuilder fix(analysis, call);
  const Node &tensor = call.argument(0);
  const bool isPlain =
      call.count == 2 || (call.count == 3 && call.argument(-1, "requires_grad").word() == "False");
  if (!tensor.exists() || call.hasSplat() || !isPlain)
    return fix.refuse("compiled code cannot make a tensor that needs a gradient");
  const bool copies = event.name != "legacy-variable";
  // Code that serves NumPy too has good reason for `deepcopy`.
  if (copies && !fix.certain(tensor).isTensor())
    return fix.refuse(fmt::format("`{}` may be no tensor", tensor.text()));
  fix.risk(copies ? "the copy no longer needs a gradient, or keeps attributes of the original"
                  : fmt::format("`{}` must be a tensor", tensor.text()));
  fix.replace(call, fix.operand(tensor) + (copies ? ".detach().clone()" : ".detach()"));
  return fix.finish(copies ? "copy with `clone`"
                           : "use `detach`, which is all that `Variable` does");
}

} // namespace tidy::source
