// Subscripts, and sizes that are not fixed.

#include "passes/python/Interpreter.h"

namespace tidy::python {

Value Interpreter::pickItem(const Value &container, const Node &index) {
  if (index.is(Kind::Slice)) {
    if (container.isSize)
      return index[0].exists() ? store.listOf(container.items.back()) : container;
    return store.listOf(store.itemOf(container));
  }
  if (!container.keys.empty() && !literalNumber(index)) {
    if (!index.is(Kind::String))
      return store.itemOf(container);
    const Value *item = container.itemNamed(index.word);
    return item ? *item : Value::unknown();
  }
  if (container.isItemised && container.maker) {
    for (const auto &[pair, item] : llvm::zip(container.maker->children, container.items))
      if (areSame((*pair)[0], index))
        return item;
  } else if (const std::optional<double> position = literalNumber(index);
             position && container.isItemised) {
    const double count = container.items.size();
    if (container.isSize)
      return container.items[*position == 0 ? 0 : 1];
    // Past the end, the code is meant for another caller's tuple.
    return *position >= -count && *position < count
               ? container.items[*position < 0 ? *position + count : *position]
               : Value::unknown();
  }
  const Value item = container.isSize ? container.items.back() : store.itemOf(container);
  return item.type <= Type::None ? Value::unknown() : item;
}

Origin Interpreter::sizeGivenBy(const Node &node, const Value &value) const {
  if (value.is(Type::Container)) {
    Origin origin;
    for (const Value &item : value.items)
      origin = origin.with(sizeGivenBy(node, item));
    return origin;
  }
  // A size that is copied from a selection is that selection's fault.
  if (value.number.cause == Origin::Count)
    return {};
  return value.isOnDevice() ? fresh(Origin::Read, node) : value.number;
}

Origin Interpreter::lengthOf(const Node &slice) {
  const Origin lower = sizeGivenBy(slice[0], evaluate(slice[0]));
  const Origin upper = sizeGivenBy(slice[1], evaluate(slice[1]));
  evaluate(slice[2]);
  // Both ends move together. A traced value is no bound at all.
  const bool isWindow =
      slice[0].exists() && slice[1].exists() &&
      (lower == upper || mentions(slice[1], slice[0]) || mentions(slice[0], slice[1]));
  return isWindow && !context.heat.isTraced ? Origin() : lower.with(upper);
}

void Interpreter::noteSize(const Node &at, StringRef name, Origin origin, Value &result) {
  if ((!origin.isData() && !origin.isVarying()) || framework == Framework::TensorFlow ||
      !result.is(Type::Tensor, Type::MaybeTensor, Type::Array))
    return;
  const Event event{.what = Event::Sized,
                    .node = &at,
                    .subject = &at,
                    .name = name,
                    .origin = origin,
                    .heat = context.heat};
  if (result.place != Place::Host || context.heat.level == Heat::Collates) {
    if (result.mayBeTensor() || context.heat.level == Heat::Collates)
      emit(event);
    return;
  }
  pending[&at] = event;
  result.extent = {Origin::Resized, &at};
}

void Interpreter::noteUpload(const Value &value) {
  const Origin extent = value.anyExtent();
  const auto found = pending.find(extent.at);
  if (found == pending.end())
    return;
  Event event = found->second;
  // Code that other files call may run any number of times, but the module's runs once.
  if (event.heat.level == Heat::Cold && root != &scopes.module() && root->node->word != "main" &&
      event.what == Event::PadToLongest && scopes.around(*event.node).node == root->node &&
      root->node->word != "__init__")
    event.heat = {Heat::Collates, root->node};
  if (event.heat.level != Heat::Cold)
    emit(event);
}

void Interpreter::indexWith(const Node &node, const Node &index, Value &result, bool isWrite) {
  if (index.is(Kind::Slice)) {
    const Origin length = lengthOf(index);
    // Filling a row of a batch does not set the batch's shape.
    if (const Node &write = statementOf(node)[0];
        context.heat.level == Heat::Collates && write.is(Kind::Assign) &&
        write[0].is(Kind::Subscript) && !write[0][1].is(Kind::String))
      return;
    if (!result.is(Type::MaybeTensor) || result.place != Place::Unknown || length.isData() ||
        node.children.size() > 2)
      noteSize(node, "", length, result);
    return;
  }
  const Value position = evaluate(index);
  if (result.is(Type::Unknown) && position.isOnDevice() && position.element == Element::Bool)
    result = Value::tensor(Place::Unknown);
  if (!result.mayBeTensor())
    return;
  const bool isMask =
      position.element == Element::Bool && !position.isScalar &&
      (position.mayBeTensor() || (position.is(Type::Unknown) && result.isOnDevice()));
  if (isMask && position.place != Place::Host && result.place != Place::Host) {
    emit({isWrite ? Event::MaskedWrite : Event::MaskedRead, &node, &index});
    if (&index == &node[1])
      result.extent = fresh(Origin::Count, node);
    result.type = Type::Tensor;
  } else if (position.isOnDevice() && position.isScalar && position.element == Element::Integer &&
             framework == Framework::Torch) {
    emit({Event::TensorIndex, &node, &index});
  } else if (position.mayBeTensor() && position.extent.isData() && &index == &node[1]) {
    result.extent = position.extent;
  }
}

Value Interpreter::subscript(const Node &node, bool isWrite) {
  const Value object = evaluate(node[0]);
  if (object.is(Type::Object) && object.place == Place::Device && !isWrite &&
      node.children.size() == 2 && memberOf(object, "__getitem__")) {
    if (node[1].is(Kind::Slice))
      lengthOf(node[1]);
    return callSpecial(object, "__getitem__", {&node, "", {{"", &node[1], evaluate(node[1])}}})
        .value_or(Value::unknown());
  }
  if (object.is(Type::Container) || (object.is(Type::Model) && !object.scope)) {
    const Node &index = node[1];
    if (index.is(Kind::Slice))
      lengthOf(index);
    // A list takes only a Python integer.
    else if (const Value position = evaluate(index);
             position.isOnDevice() && !isWrite && position.element == Element::Integer)
      read(Event::Read, index, {"", &index, position}, "int");
    if (object.is(Type::Model))
      return index.is(Kind::Slice) && object.path.ends_with("ModuleList") ? object
                                                                          : store.itemOf(object);
    return pickItem(object, index);
  }
  Value result = store.itemOf(object);
  if (object.is(Type::Unknown) && object.place == Place::Host)
    result.place = Place::Host;
  // Cutting a tensor that grows keeps it from growing.
  if (object.extent.cause == Origin::Joined)
    result.extent = {};
  if (object.extent.isData() && node[1].is(Kind::Slice) && node[1].children.empty())
    result.extent = object.extent;
  result.shape = &node;
  const Node &indices = node[1].is(Kind::Tuple) ? node[1] : node;
  for (const Node *index : indices.children.drop_front(&indices == &node ? 1 : 0))
    indexWith(node, *index, result, isWrite);
  // A dict of results may hold anything.
  if (node[1].is(Kind::String) && result.is(Type::Tensor) && !context.heat.isTraced)
    result.type = Type::MaybeTensor;
  return result;
}

} // namespace tidy::python
