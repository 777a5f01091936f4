// Subscripts, and sizes that are not fixed.
#include "passes/source/solve/Solver.h"

namespace tidy::source {

static ArrayRef<Node> indicesOf(const Node &subscript) {
  return subscript[1].is(Kind::Tuple) ? subscript[1].children() : subscript.children().drop_front();
}

/// As `fg_mask` or `is_valid.view(-1)`.
static bool isNamedAsMask(const Node &index) {
  return isOneOf(index.calleeName(), {"flatten", "reshape", "squeeze", "view"})
             ? isNamedAsMask(index[0][0])
             : index.is(Kind::Name) && among<"masks">(index.word()) &&
                   !among<"not-masks">(index.word());
}

Value Solver::pickItem(const Value &container, const Node &index) {
  if (index.is(Kind::Slice)) {
    if (container.isSize)
      return index[0].exists() ? store.listOf(container.items.back()) : container;
    return store.listOf(store.itemOf(container));
  }
  if (container.keys && !literalNumber(index)) {
    const Value *item = index.is(Kind::String) ? container.itemNamed(index.word()) : nullptr;
    return item ? *item : index.is(Kind::String) ? Value::unknown() : store.itemOf(container);
  }
  if (container.isItemised && container.isDict && container.maker) {
    for (const auto &[pair, item] : llvm::zip(container.maker->children(), container.items))
      if (pair[0].is(Kind::String, Kind::Number) && areSame(pair[0], index))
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
  Value item = container.isSize ? container.items.back() : store.itemOf(container);
  item = item.type <= Type::None ? Value::unknown() : item;
  item.isFromTable = container.isDict && item.is(Type::Unknown);
  return item;
}

Origin Solver::sizeGivenBy(const Node &node, const Value &value) const {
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

Origin Solver::lengthBetween(const Argument &start, const Argument &stop) const {
  const Origin lower = sizeGivenBy(*start.node, start.value);
  const Origin upper = sizeGivenBy(*stop.node, stop.value);
  // Both ends move together. A traced value is no bound at all.
  const bool isWindow = start.node->exists() && stop.node->exists() &&
                        (lower == upper || (lower.isVarying() && upper.isVarying()) ||
                         (lower.cause == Origin::Counter && stop.value.isIndicator) ||
                         mentions(*stop.node, *start.node) || mentions(*start.node, *stop.node));
  return isWindow && !context.pace.isTraced ? Origin() : lower.with(upper);
}

Origin Solver::lengthOf(const Node &slice, const Value &object) {
  const Argument start{"", &slice[0], evaluate(slice[0])};
  const Argument stop{"", &slice[1], evaluate(slice[1])};
  const Origin length = lengthBetween(start, stop).with(sizeGivenBy(slice[2], evaluate(slice[2])));
  if (length.cause == Origin::None)
    notePosition(slice.up(), start, object);
  return length;
}

void Solver::noteSize(const Node &at, StringRef name, Origin origin, Value &result) {
  if ((!origin.isData() && !origin.isVarying()) || framework == Framework::TensorFlow ||
      !result.is(Type::Tensor, Type::MaybeTensor, Type::Array))
    return;
  // A tensor whose size already follows this number has been reported where it began to.
  if (const auto earlier = round.sizes.find(result.extent.at);
      origin.isVarying() && earlier != round.sizes.end() && earlier->first != &at &&
      earlier->second.origin == origin)
    return;
  const Note note{.what = Event::Sized,
                  .node = &at,
                  .subject = &at,
                  .name = name,
                  .origin = origin,
                  .pace = context.pace};
  const bool collates = context.pace.frequency == Frequency::PerBatch;
  if (collates || (result.place != Place::Host && result.mayBeTensor()))
    emit(note);
  if (result.place == Place::Host || origin.isVarying()) {
    round.sizes.insert_or_assign(&at, note);
    result.extent = {Origin::Resized, &at};
  }
}

void Solver::noteArrival(const Value &value) {
  const auto found = round.sizes.find(value.anyExtent().at);
  if (found == round.sizes.end())
    return;
  Note note = found->second;
  // Code that other files call may run any number of times, but the module's runs once.
  if (note.pace->isRare() && note.what == Event::PadToLongest && root->isFunction() &&
      !isOneOf(root->name(), {"main", "__init__"}) && root->node->contains(*note.node) &&
      &root->unit->around(*note.node) == root)
    note.pace = {Frequency::PerBatch, root->node};
  emit(note);
}

void Solver::indexWith(const Node &node, const Node &index, Value &result, const Value *written) {
  if (index.is(Kind::Slice)) {
    const Origin length = lengthOf(index, result);
    // Filling a row of a batch does not set the batch's shape.
    if (const Node &write = statementOf(node)[0];
        (context.pace.frequency == Frequency::PerBatch || result.place == Place::Host) &&
        write.is(Kind::Assign) && write[0].is(Kind::Subscript) && !write[0][1].is(Kind::String))
      return;
    if (!result.is(Type::MaybeTensor) || result.place != Place::Unknown || length.isData() ||
        node.count > 2)
      noteSize(node, "", length, result);
    return;
  }
  const Value position = evaluate(index);
  noteIndexUpload(node, {"", &index, position}, result);
  notePosition(node, {"", &index, position}, result);
  const bool isNumber = position.is(Type::Number) || position.isScalar();
  result.rank = result.rank > 0 && isNumber ? result.rank - 1 : -1;
  const bool isMask = !isNumber && (position.element == Element::Bool ||
                                    (position.element == Element::Unknown && !written &&
                                     position.is(Type::Tensor, Type::MaybeTensor, Type::Unknown) &&
                                     isTorch() && isNamedAsMask(index)));
  if (result.is(Type::Unknown) && position.isOnDevice() && (isMask || isNumber) &&
      result.place != Place::Host)
    result = Value::tensor(Place::Unknown);
  if (result.is(Type::Array) && result.isMade && position.isOnDevice() && context.pace.isTraced)
    read(Event::Copy, index, {"", &index, position}, "index");
  if (isMask && position.isMadeOnHost() && !written)
    noteBreak(node, "masked-read", &index);
  if (!result.mayBeTensor())
    return;
  if (isMask && (position.mayBeTensor() || (position.is(Type::Unknown) && result.isOnDevice())) &&
      position.place != Place::Host && result.place != Place::Host) {
    // Torch turns the write into `masked_fill_` if the mask is the only tensor among the indices.
    const bool fills =
        written && written->is(Type::Number) &&
        llvm::all_of(indicesOf(node), [&](const Node &other) {
          return &other == &index || other.is(Kind::Slice, Kind::Constant) || literalNumber(other);
        });
    emit({!written ? Event::MaskedRead
          : fills  ? Event::MaskedFill
                   : Event::MaskedWrite,
          &node, &index});
    if (&index == &node[1])
      result.extent = fresh(Origin::Count, node);
    result.type = Type::Tensor;
  } else if (position.isOnDevice() && isTorch() &&
             ((position.isScalar() && position.element == Element::Integer) ||
              node.word() == "[]")) {
    emit({Event::TensorIndex, &node, &index});
  } else if (position.mayBeTensor() && position.extent.isData() && &index == &node[1]) {
    result.extent = position.extent;
  }
}

void Solver::noteItemPicked(const Value &container, const Argument &index) {
  const Value &position = index.value;
  // A list takes only a Python integer.
  if (position.isOnDevice() && !container.isDict &&
      (position.element == Element::Integer || (context.pace.isTraced && container.isList)))
    read(Event::Read, *index.node, index, "int");
  else if (position.is(Type::Number, Type::Array) && !position.isMade &&
           position.number.cause >= Origin::Copied)
    noteBreak(*index.node, "read-as-list-index", index.node, position.number);
}

Value Solver::subscript(const Node &node, const Value *written) {
  const Value object = evaluate(node[0]);
  if (object.is(Type::Class, Type::Library)) {
    if (isInStep() && node[1].is(Kind::Call))
      evaluate(node[1]);
    if (written)
      noteWriteBreak(node, object);
    return object;
  }
  if (object.is(Type::Object) && object.place == Place::Device && !written && node.count == 2 &&
      memberOf(object, "__getitem__")) {
    if (node[1].is(Kind::Slice))
      lengthOf(node[1]);
    return callSpecial(object, "__getitem__", Call{&node}.with(evaluate(node[1])))
        .value_or(Value::unknown());
  }
  if (object.is(Type::Object) && written &&
      callSpecial(object, "__setitem__", Call{&node}.with({Value::unknown(), *written})))
    return {};
  if (object.is(Type::Container) || (object.is(Type::Model) && !object.scope)) {
    const Node &index = node[1];
    if (index.is(Kind::Slice))
      lengthOf(index);
    else if (!written)
      noteItemPicked(object, {"", &index, evaluate(index)});
    else
      evaluate(index);
    if (written && object.is(Type::Container))
      replace(node[0], store.withItem(object, *written));
    if (object.is(Type::Model))
      return index.is(Kind::Slice) && object.path.ends_with("ModuleList") ? object
                                                                          : store.itemOf(object);
    return pickItem(object, index);
  }
  Value result = store.itemOf(object);
  result.rank = object.rank;
  if (object.is(Type::Unknown) && object.place == Place::Host)
    result.place = Place::Host;
  // Only a tensor or an array is cut along several axes, and a model's are tensors.
  else if (object.is(Type::Unknown) && isTorch() && context.pace.isInModel && node.count > 2 &&
           node[1].is(Kind::Slice) && node[0][0].word() == "self")
    result = Value::maybeTensor(Place::Unknown);
  // Cutting a tensor that grows keeps it from growing.
  if (object.extent.cause == Origin::Joined || object.extent.cause == Origin::Carried)
    result.extent = {};
  if (object.extent.isData() && node[1].is(Kind::Slice) && node[1].count == 0)
    result.extent = object.extent;
  for (const Node &index : indicesOf(node))
    indexWith(node, index, result, written);
  if (written)
    noteWriteUpload(node, object, *written);
  if (written && object.is(Type::Tensor) && object.place == Place::Host &&
      written->is(Type::Tensor) && written->place == Place::Device && node.up().is(Kind::Assign))
    read(Event::Copy, node, {"", &node.up()[1], *written}, "");
  // A dict of results may hold anything.
  if (node[1].is(Kind::String) && result.is(Type::Tensor) && !context.pace.isTraced)
    result.type = Type::MaybeTensor;
  return result;
}

} // namespace tidy::source
