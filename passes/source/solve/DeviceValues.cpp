// What the code around a value says of it: whether it is a device, a number of one or a default.
#include "passes/source/library/Libraries.h"
#include "passes/source/solve/Analysis.h"

namespace tidy::source {

const Node &wholeOf(const Unit &unit, const Node &text, bool choices) {
  const Node *whole = &text;
  for (;; whole = &whole->up()) {
    const Node &user = whole->up();
    if (user.is(Kind::Attribute) && user.up().calleeName() == "format")
      whole = &user;
    else if (!(user.is(Kind::Binary) && isOneOf(user.word(), {"%", "+"}) && &user[0] == whole) &&
             !(choices && user.is(Kind::Conditional) && &user[0] != whole) &&
             !user.is(Kind::Convert) &&
             !(user.is(Kind::Call) && &user[1] == whole && unit.pathOf(user[0]) == "torch.device"))
      return *whole;
  }
}

bool isDeviceIndex(const Unit &unit, const Node &node, int depth) {
  if (node.is(Kind::Number) || isOneOf(node.calleeName(), {"int", "get_rank", "get_local_rank"}) ||
      (node.is(Kind::Binary) && isDeviceIndex(unit, node[0], depth)))
    return true;
  const Variable *variable = unit.variableOf(node);
  if (variable && variable->first && variable->bindings == 1 && depth > 0 &&
      variable->first->up().is(Kind::Assign)) {
    const Node &given = variable->first->up()[1];
    if (isDeviceIndex(unit, given, depth - 1))
      return true;
    if (given.is(Kind::String) || given.calleeName().ends_with("device"))
      return false;
  }
  return node.is(Kind::Name, Kind::Attribute) && among<"device-indices">(node.word());
}

StringRef nameGivenTo(const Node &value) {
  const Node &user = userOf(value);
  if (value.up().is(Kind::Keyword) && value.up().word() != "default")
    return value.up().word();
  if (user.is(Kind::Assign, Kind::Pair, Kind::Parameter))
    return (user[0].is(Kind::Subscript) ? user[0][1] : user[0]).word();
  if (!isDefaultValue(value))
    return "";
  // The last name of an option is its longest; a look-up has its key before the default.
  StringRef name;
  for (const Node &argument : user.children())
    if (argument.is(Kind::String) && &argument != &value)
      name = argument.word();
  return name.empty() && user.up().is(Kind::Assign) ? user.up()[0].word() : name;
}

bool isDefaultValue(const Node &value) {
  const Node &user = value.up();
  return user.is(Kind::Parameter) || (user.is(Kind::Keyword) && user.word() == "default") ||
         (isOneOf(user.calleeName(), {"get", "getattr", "getenv", "pop", "setdefault"}) &&
          &user.last() == &value && value.is(Kind::String) && user.count > 2 &&
          user[user.count - 2].is(Kind::String));
}

bool setsPlatform(const Node &text) {
  const Node &user = text.up().is(Kind::Conditional) ? text.up().up() : text.up();
  return (user.is(Kind::Keyword) && user.word() == "accelerator" &&
          isOneOf(user.up().calleeName(), {"Trainer", "Fabric"})) ||
         (user.calleeName() == "update" &&
          isOneOf(user[1].word(), {"jax_platform_name", "jax_platforms"}));
}

} // namespace tidy::source
