#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {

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
  // The wait would only move to the next read of what is computed here.
  const Node &statement = statementOf(*read.at);
  if (const Node &kept = statement[0];
      kept.is(Kind::Assign, Kind::AugAssign) &&
      llvm::any_of(analysis.occurrences, [&](const Occurrence &other) {
        return other.waits() && other.at != read.at &&
               (statement.contains(*other.at) || neighbourOf(statement, 1).contains(*other.at)) &&
               (mentions(*other.at, kept[0]) || mentions(*other.at, *tensor));
      }))
    return fix.refuse("the next read would still wait for the same value");
  fix.risk("the number keeps its tensor's type, so integers and halves may promote differently");
  fix.replace(*read.at,
              fix.withoutAxes(*tensor) + (tensor->calleeName() == "detach" ? "" : ".detach()"));
  return fix.finish("compute with the tensor itself, detached");
}

} // namespace tidy::source
