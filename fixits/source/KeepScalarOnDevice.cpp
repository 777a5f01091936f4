#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// Whether this statement or the next reads the same tensor, or what is computed from it here.
bool isReadAgain(const Analysis &analysis, const Occurrence &read, const Node &tensor) {
  auto plain = [](const Node &node) -> const Node * {
    return node.calleeName() == "detach" ? &node[0][0] : &node;
  };
  const Node &statement = statementOf(*read.at);
  return llvm::any_of(analysis.occurrences, [&](const Occurrence &other) {
    return other.waits() && other.at != read.at && other.about->exists() &&
           // One that is computed with may get this fix too.
           !other.at->up().is(Kind::Binary) && !analysis.tensorCallAround(*other.at) &&
           (statement.contains(*other.at) || neighbourOf(statement, 1).contains(*other.at)) &&
           (areSame(*plain(*other.about), *plain(tensor)) ||
            (statement[0].is(Kind::Assign, Kind::AugAssign) &&
             areSame(*plain(*other.about), statement[0][0])));
  });
}

} // namespace

Fix keepScalarOnDevice(const Analysis &analysis, const Occurrence &read) {
  const Node *tensor = analysis.tensorReadBy(*read.at);
  if (!tensor || read.name == "bool" ||
      (analysis.isCxx() ? read.at->declared < Declared::Float
                        : analysis.guessOf(*tensor).element <= Element::Integer))
    return {};
  FixBuilder fix(analysis, *read.at);
  const Node *number = read.at;
  for (; number->up().is(Kind::Binary) && isOneOf(number->up().word(), {"+", "-", "*", "/"}) &&
         fix.guessOf(number->up()).is(Type::Number);
       number = &number->up())
    if (llvm::any_of(number->up().children(), [](const Node &side) { return side.has(OddNumber); }))
      return {};
  // These take a tensor in place of the number.
  const std::optional<TensorCall> user = analysis.tensorCallAround(*number);
  if (!user || user->operands.size() != 2 || !fix.guessOf(*user->node).isOnDevice() ||
      !isOneOf(user->name, {"add", "sub", "mul", "div", "lt", "le", "gt", "ge"}))
    return {};
  if (isReadAgain(analysis, read, *tensor))
    return fix.refuse("the next read would still wait for the same value");
  fix.risk("the number keeps its tensor's type, so integers and halves may promote differently");
  fix.replace(*read.at,
              fix.withoutAxes(*tensor) + (tensor->calleeName() == "detach" ? "" : ".detach()"));
  return fix.finish("compute with the tensor itself, detached");
}

} // namespace tidy::source
