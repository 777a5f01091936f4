// A generator's loop and the loop that takes its items run in turn, so if one is over steps, both
// are.

#include "passes/python/Interpreter.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {

void Interpreter::yield(const Node &node) {
  Value item = evaluate(node[0]);
  const Node *cause = context.heat.cause;
  frame->yields = true;
  frame->yieldsSteps |= isInStep() && cause && cause->isLoop() && cause->contains(node);
  if (node[0].exists() && node.text.take_front(node[0].begin - node.begin).contains("from")) {
    frame->yieldsSteps |= item.generator && item.generator->yieldsSteps;
    if (frame->feedsSteps)
      feedSteps(item, node);
    item = store.itemOf(item);
  }
  frame->returned = store.join(frame->returned, store.listOf(item));
}

Value Interpreter::iteratorOf(const Value &value, const Node &at) {
  if (!value.is(Type::Object) || hasPart(value.path, {"dataset", "sampler"}))
    return value;
  const std::optional<Value> method = memberOf(value, "__iter__");
  if (!method || !method->is(Type::Function))
    return value;
  const Value iterator = callValue(*method, {&at});
  return iterator.generator ? iterator : value;
}

void Interpreter::feedSteps(const Value &source, const Node &at) {
  if (!source.generator || !source.generator->function || context.isTrial)
    return;
  const llvm::SaveAndRestore once(context.heat, Heat());
  const llvm::SaveAndRestore unchanged(work);
  enter(*source.generator->function, source.generator->parameters, at, true);
}

} // namespace tidy::python
