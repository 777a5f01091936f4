#include "lint/targets/Stack.h"

#include "lint/support/Text.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {

void Table::index() {
  for (const OperatorList &list : lists)
    for (const std::string &name : list.names)
      listOf[name] = &list;
  for (const Constraint &constraint : constraints) {
    for (const std::string &op : constraint.ops)
      constraintsOf[op].push_back(&constraint);
    if (constraint.ops.empty())
      onEveryOperator.push_back(&constraint);
  }
}

const OperatorList *Stack::listOf(llvm::StringRef name) const {
  for (const Layer &layer : llvm::reverse(layers))
    if (const OperatorList *list = layer.table->listOf.lookup(name))
      return list;
  return nullptr;
}

Behaviour Stack::onMissing(const OperatorVerdict &verdict, llvm::StringRef prefix) const {
  const Behaviour &missing = on(Situation::MissingOp);
  return {missing.effect,
          fmt::format("{}{} lacks it{}, so {}", prefix, release(), verdict.note(), missing.cost),
          verdict.list ? verdict.list->source : unlistedSource};
}

Behaviour Stack::onUnpublished() const {
  if (vocabulary != Vocabulary::Unpublished)
    return {};
  return {Effect::Unknown, fmt::format("tensor-tidy has no list of the operators of {}", release()),
          unlistedSource};
}

llvm::SmallVector<const Constraint *> Stack::constraintsOn(llvm::StringRef op) const {
  llvm::SmallVector<const Constraint *> found;
  for (const Layer &layer : layers) {
    if (layer.hasOnlyLists || llvm::is_contained(layer.lifted, op))
      continue;
    if (auto named = layer.table->constraintsOf.find(op); named != layer.table->constraintsOf.end())
      found.append(named->second);
    llvm::append_range(found, layer.table->onEveryOperator);
  }
  llvm::erase_if(found, [&](const Constraint *c) { return llvm::is_contained(c->exceptOps, op); });
  return found;
}

size_t Stack::constraintCount() const {
  size_t count = 0;
  for (const Layer &layer : layers)
    count += layer.hasOnlyLists ? 0 : layer.table->constraints.size();
  return count;
}

Effect Stack::effectOf(const Violation &violation) const {
  const Effect effect = violation.constraint->effect.value_or(on(Situation::MissingOp).effect);
  return violation.isCertain ? effect : std::min(effect, Effect::Unknown);
}

Behaviour Stack::onViolation(const Violation &violation) const {
  constexpr std::array<llvm::StringRef, effectNames.size()> costs = {
      "",
      "",
      "what then happens is not known",
      "the host waits for the device",
      "the graph is compiled again",
      "it runs on the CPU",
      "the answer can differ",
      "the model is refused"};
  const Effect ifBroken = effectOf({violation.constraint, violation.test, true});
  const Behaviour &missing = on(Situation::MissingOp);
  // Only the stack knows where a node falls back to.
  std::string cost = ifBroken == Effect::FallsBack && missing.effect == ifBroken
                         ? missing.cost
                         : costs[static_cast<size_t>(ifBroken)].str();
  if (!violation.isCertain && !cost.empty())
    cost = "if the limit is not met, " + cost;
  const std::string message =
      !leadsWithMessage(violation) || cost.empty() ? violation.constraint->message : "";
  return {effectOf(violation), message + (message.empty() || cost.empty() ? "" : "; ") + cost,
          violation.constraint->source};
}

const DTypeRule *Stack::ruleFor(llvm::StringRef dtype) const {
  auto found = llvm::find_if(
      dtypes, [&](const DTypeRule &rule) { return llvm::is_contained(rule.names, dtype); });
  return found == dtypes.end() ? nullptr : &*found;
}

} // namespace tidy
