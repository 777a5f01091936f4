// Rewrites that leave a value on the device, or read it less often.

#include "fixits/python/Draft.h"

namespace tidy::python {

Fix keepScalarOnDevice(const Program &program, const Event &read) {
  const Node *tensor = tensorReadBy(program, *read.node);
  if (!tensor || read.name == "bool" || program.valueOf(*tensor).element <= Element::Integer)
    return {};
  const Node *number = read.node;
  while (number->up().is(Kind::Binary) && isOneOf(number->up().word, {"+", "-", "*", "/"}) &&
         program.valueOf(number->up()).is(Type::Number))
    number = number->parent;
  // These take a tensor in place of the number.
  const std::optional<TensorCall> user = TensorCall::around(program, *number);
  if (!user || user->operands.size() != 2 || !program.valueOf(*user->node).isOnDevice() ||
      !isOneOf(user->name, {"add", "sub", "mul", "div", "lt", "le", "gt", "ge"}))
    return {};
  Draft draft(program, *read.node);
  draft.risk("the number keeps its tensor's type, so integers and halves may promote differently");
  draft.replace(*read.node, draft.withoutAxes(*tensor) + ".detach()");
  return draft.finish("compute with the tensor itself, detached");
}

Fix readOnlyWhenUsed(const Program &program, const Event &read) {
  Draft draft(program, *read.node);
  const Node &statement = statementOf(*read.node);
  const Node &variable = statement[0][0];
  const Node &value = statement[0][1];
  if (!statement[0].is(Kind::Assign) || !variable.is(Kind::Name) ||
      !runsWithItsStatement(*read.node) || !program.valueOf(value).is(Type::Number) ||
      draft.scope.binderOf(variable.word) != &draft.scope)
    return {};
  llvm::SmallVector<const Node *> between;
  for (int distance = 1; neighbourOf(statement, distance).exists() &&
                         !mentions(neighbourOf(statement, distance), variable);
       ++distance)
    between.push_back(&neighbourOf(statement, distance));
  const Node &guard = neighbourOf(statement, static_cast<int>(between.size()) + 1);
  if (!guard.is(Kind::If) || program.valueOf(guard[0]).odds != Odds::RarelyTrue ||
      !llvm::all_of(usesOf(program, draft.scope, variable.word),
                    [&](const Node *use) { return use == &variable || guard[1].contains(*use); }))
    return {};

  draft.requirePure(value);
  draft.requirePure(guard[0]);
  for (const Node *other : between)
    forEachWithin(value, [&](const Node &input) {
      if (input.is(Kind::Name) && mentions(*other, input) &&
          (*other)[0].calleeName() != "backward" && !program.valueOf(input).is(Type::Library))
        draft.refuse(fmt::format("`{}` may change before the branch", input.word));
    });
  source::proveMovedRead(draft, draft.codeOf(statement[0]), draft.codeOf(guard[0]));
  draft.insertLineBefore(guard[1][0], statement.text.str());
  draft.remove(statement);
  return draft.finish(fmt::format("read `{}` inside the branch that uses it", variable.word),
                      Claim::MovedRead);
}

Fix indexOnDevice(const Program &program, const Event &index) {
  const Node &place = *index.node;
  if (place.children.size() != 2 || index.subject != &place[1])
    return {};
  Draft draft(program, place);
  const Node &user = place.up();
  if (isTarget(place) || (user.is(Kind::Subscript) && isTarget(user)) ||
      (user.is(Kind::Attribute) && user.word.ends_with("_")))
    return draft.refuse("the result is written to, and `index_select` gives a copy");
  if (!draft.valueOf(place[0]).isOnDevice())
    return draft.refuse("what is indexed may be no tensor on the device");
  draft.risk("the result is a copy where it was a view, and a negative index now fails");
  draft.replace(place, fmt::format("{}.index_select(0, {}.view(1)).squeeze(0)", operand(place[0]),
                                   operand(place[1])));
  return draft.finish("index on the device with `index_select`");
}

} // namespace tidy::python
