// Objects that only hold what they are given: dataclasses, named tuples and the like.

#include "passes/python/Interpreter.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::python {
namespace {

/// The names that a class's body annotates, in order.
llvm::SmallVector<StringRef> annotatedFieldsOf(const Scope &definition) {
  llvm::SmallVector<StringRef> names;
  for (const Node *statement : definition.node->last().children) {
    const Node &field = (*statement)[0];
    if (!statement->is(Kind::Statement) || !field.is(Kind::Assign, Kind::Other) ||
        !field[0].is(Kind::Name))
      continue;
    const StringRef rest = field.text.drop_front(field[0].text.size()).ltrim();
    if (rest.starts_with(":") && !hasPart(rest, {"ClassVar", "KW_ONLY", "init=False"}))
      names.push_back(field[0].word);
  }
  return names;
}

} // namespace

std::optional<Value> Interpreter::callCollections(StringRef path, const Call &call) {
  if (path == "collections.deque")
    return store.listOf(call.find(0) ? store.itemOf(call.value(0)) : Value());
  if (isOneOf(path, {"types.SimpleNamespace", "argparse.Namespace"}) && call.isAllKeywords() &&
      call.takesDeviceTensor())
    return store.recordOf(call.arguments);
  if (path != "collections.namedtuple")
    return std::nullopt;
  const Value &given = call.value(1, "field_names");
  llvm::SmallVector<StringRef> names;
  for (const Value &part : given.isItemised ? given.items : given) {
    if (!part.is(Type::Text) || part.path.empty())
      return std::nullopt;
    llvm::SplitString(part.path, names, ", \n");
  }
  return Value{.type = Type::Library,
               .path = "collections.namedtuple._make",
               .keys = llvm::ArrayRef(names).copy(store.memory)};
}

Value Interpreter::makeTuple(llvm::ArrayRef<StringRef> names, const Call &call) {
  if (call.node->hasSplat() || !call.takesDeviceTensor())
    return callUnknown(call);
  llvm::SmallVector<Argument, 4> fields;
  for (auto [index, name] : llvm::enumerate(names)) {
    const Argument *given = call.find(index, name);
    fields.push_back({name, call.node, given ? given->value : Value::unknown()});
  }
  return store.recordOf(fields);
}

Value Interpreter::fillRecord(const Value &instance, const Call &call) {
  const Scope &definition = *instance.scope;
  const llvm::SmallVector<StringRef> names = annotatedFieldsOf(definition);
  const bool isTuple = instance.path.contains(".NamedTuple ");
  if (isTuple && call.takesDeviceTensor() && !call.node->hasSplat() &&
      !findWithin(*definition.node, [](const Node &part) { return part.is(Kind::Function); }))
    return makeTuple(names, call);
  // A base's fields come first, so only keywords are certain.
  const bool hasPositions = isTuple || definition.node->children.size() == 1;
  for (auto [index, name] : llvm::enumerate(names))
    if (const Argument *given = call.find(hasPositions ? static_cast<int>(index) : -1, name);
        given && given->value.holdsDeviceTensor())
      setField(definition, name, given->value);
    else if (given && !given->value.is(Type::None))
      setField(definition, name, Value::unknown());
  if (const std::optional<Value> finish = memberOf(instance, "__post_init__"))
    callValue(*finish, {call.node});
  return instance;
}

} // namespace tidy::python
