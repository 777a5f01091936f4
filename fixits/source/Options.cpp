// The fixes that give a call one more argument.
#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

bool namesClassCount(StringRef name) {
  return isOneOf(name.trim('_'), {"num_classes", "n_classes", "num_labels", "numClasses",
                                  "kNumClasses", "NUM_CLASSES"});
}

/// A variable in scope, or a field that the class sets; empty if there is none.
std::string classCountFor(const FixBuilder &fix) {
  for (const Variable *variable : fix.visibleVariables())
    if (namesClassCount(variable->name) &&
        !(variable->first->up().is(Kind::Parameter) && variable->first->up()[1].is(Kind::Constant)))
      return variable->name.str();
  const Scope *owner = fix.scope.owner();
  const Node *field = owner && fix.scope.find("self")
                          ? findWithin(*owner->node,
                                       [](const Node &each) {
                                         return each.is(Kind::Attribute) &&
                                                each[0].word() == "self" && isTarget(each) &&
                                                namesClassCount(each.word());
                                       })
                          : nullptr;
  return field ? field->text().str() : "";
}

/// The sum of some counts, where the host knows it; else empty.
std::string sumOfCounts(FixBuilder &fix, const Node &counts) {
  // Each element that `bincount` is given adds one.
  if (const std::optional<TensorCall> maker = fix.analysis.tensorCallAt(fix.valueOf(counts));
      maker && maker->name == "bincount" &&
      (maker->operands.size() == 1 ||
       (maker->operands.size() == 2 && maker->node->argument(-1, "minlength").exists())) &&
      maker->operand(0).is(Kind::Name) && fix.meansTheSameAt(maker->operand(0), *maker->node))
    return fix.operand(maker->operand(0)) + ".numel()";
  for (const Variable *variable : fix.visibleVariables()) {
    const Node *tensor = fix.tensorReadBy(fix.valueOf(*variable->first));
    if (const std::optional<TensorCall> sum =
            fix.analysis.tensorCallAt(tensor ? *tensor : absent());
        sum && sum->name == "sum" && sum->operands.size() == 1 &&
        areSame(sum->operand(0), counts) && fix.meansTheSameAt(counts, *variable->first))
      return variable->name.str();
  }
  return "";
}

/// In C++, after `position` arguments.
void giveArgument(FixBuilder &fix, const Node &call, size_t position, StringRef keyword,
                  const std::string &value) {
  if (!fix.analysis.isCxx())
    return fix.setArgument(call, static_cast<int>(position), keyword, value);
  if (call.count != position + 1)
    fix.refuse("the arguments before it are not all written out");
  fix.insert(call.end() - 1, ", " + value);
}

} // namespace

Fix stateSize(const Analysis &analysis, const Occurrence &event) {
  const std::optional<TensorCall> call = analysis.tensorCallAt(*event.at);
  if (!call || !isOneOf(call->name, {"one_hot", "repeat_interleave"}))
    return {};
  FixBuilder fix(analysis, *event.at);
  if (call->name == "one_hot") {
    const std::string count = classCountFor(fix);
    if (count.empty())
      return fix.refuse("no variable in scope is named like a number of classes");
    fix.risk(
        fmt::format("the result is now `{}` wide, even if the last classes do not occur", count));
    giveArgument(fix, *event.at, 1, "num_classes", count);
    return fix.finish(fmt::format("give `{}` as the number of classes", count));
  }
  const Node &named = event.at->argument(-1, "repeats");
  const Node &counts = named.exists() ? named : call->operand(call->operands.size() > 1 ? 1 : 0);
  const std::string sum = sumOfCounts(fix, counts);
  if (sum.empty())
    return fix.refuse("the sum of the counts is not known on the host");
  fix.risk("the call fails if the counts have changed in place, or one count is broadcast");
  // The size is the last parameter, and in Python it has only a keyword.
  const size_t receivers = call->operands.size() + 1 - event.at->count;
  giveArgument(fix, *event.at,
               analysis.isCxx() ? (call->operands.size() > 1 ? 3 : 1) - receivers : event.at->count,
               "output_size", sum);
  return fix.finish(fmt::format("give `{}` as the size of the result", sum));
}

Fix skipValidation(const Analysis &analysis, const Occurrence &event) {
  if (analysis.isCxx() || !event.at->is(Kind::Call))
    return {};
  FixBuilder fix(analysis, *event.at);
  if (!isUnder(fix.unit.pathOf((*event.at)[0]), "torch.distributions"))
    return fix.refuse("the class may not pass `validate_args` on");
  if (isOneOf(event.at->last().text(), {"True", "False"}))
    return fix.refuse("`validate_args` may be given by its position");
  fix.risk("parameters and samples that are out of range, or NaN, no longer raise an error");
  fix.setArgument(*event.at, -1, "validate_args", "False");
  return fix.finish("pass `validate_args=False`");
}

Fix makeCapturable(const Analysis &analysis, const Occurrence &update) {
  const Node &maker = analysis.program.nodeAt(update.origin);
  if (analysis.isCxx())
    return {};
  if (!analysis.unit.holds(maker))
    return Fix::refused("the optimizer is made in another file");
  FixBuilder fix(analysis, maker);
  const bool hasRegion = llvm::any_of(update.reach.enclosures, [](const Enclosure &each) {
    return static_cast<bool>(each.opener);
  });
  const StringRef code = analysis.unit.root().text();
  if (!hasRegion &&
      (code.contains("is_available") || !(code.contains("cuda") || code.contains("device"))))
    return fix.refuse("the code also runs with no GPU, where `capturable=True` fails");
  fix.risk("the parameters must now be on an accelerator, and the step count is kept in float32");
  fix.setArgument(maker, -1, "capturable", "True");
  return fix.finish("pass `capturable=True`");
}

} // namespace tidy::source
