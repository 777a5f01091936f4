// Blocking copies to the device. That of a batch is none of them: each step must make it.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

bool isLiteralData(const Node &node) {
  return node.is(Kind::List, Kind::Tuple) ? llvm::all_of(node.children(), isLiteralData)
                                          : literalNumber(node) || node.is(Kind::Constant);
}

/// Whether an expression makes a tensor from nothing, as `torch.randn(n).mul(2)` does.
bool isGenerated(const Node &node, const Unit &unit, int depth = 8) {
  if (depth == 0)
    return false;
  if (const Variable *variable = node.is(Kind::Name) ? unit.variableOf(node) : nullptr) {
    // One that is filled holds data.
    auto fills = [&](const Node &use) {
      return areSame(use, node) && ((use.up().is(Kind::Subscript) && &use.up()[0] == &use) ||
                                    methodCalledOn(use).calleeName() == "copy_" ||
                                    among<"element-access">(methodCalledOn(use).calleeName()));
    };
    return variable->bindings == 1 && variable->first && variable->first->up().is(Kind::Assign) &&
           &unit.scopeOf(*variable) == &unit.around(node) &&
           !findWithin(*unit.around(node).node, fills) &&
           isGenerated(variable->first->up()[1], unit, depth - 1);
  }
  if (node.is(Kind::Binary, Kind::Unary, Kind::Convert))
    return llvm::any_of(node.children(),
                        [&](const Node &side) { return isGenerated(side, unit, depth - 1); });
  if (!node.is(Kind::Call))
    return false;
  const std::string name = torchNameOf(unit.pathOf(node[0]));
  if (name.empty())
    return node[0].is(Kind::Attribute) && isGenerated(node[0][0], unit, depth - 1);
  return among<"from-data">(name) ? isLiteralData(node.argument(0, "data"))
                                  : among<"factories">(name) && name != "empty";
}

bool isOffHost(const Value &value) {
  return value.mayBeTensor() ? value.place != Place::Host
                             : value.is(Type::Unknown) && value.place == Place::Device;
}

} // namespace

bool Solver::isRemembered() const {
  return llvm::any_of(stack, [](const Scope *function) {
    return llvm::any_of(function->decorators(), [](const Node &decorator) {
      return among<"remembers-result">(withoutArguments(decorator).lastName());
    });
  });
}

void Solver::noteUpload(const Node &at, StringRef how, const Node &source, bool mayBeBatch) {
  if (isTorch() && isInStep() && !isRemembered())
    emit({.what = Event::Upload,
          .node = &at,
          .subject = &source,
          .name = how,
          .amount = mayBeBatch ? 1.0 : 0.0});
}

void Solver::noteDataUpload(const Call &call, StringRef name, const Value &result) {
  if (!isInStep() || result.place == Place::Host)
    return;
  if (name == "type_as" || name == "copy") {
    const int from = name == "copy" ? 1 : 0;
    if (call.value(from).isMadeOnHost() && isOffHost(call.value(1 - from)) &&
        !(from == 1 && call.value(1).isScalar()) && call.value(2, "non_blocking").constant != 1)
      noteUpload(*call.node, "move", call.operand(from),
                 !isGenerated(call.operand(from), frame->unit));
    return;
  }
  const Argument *data = call.find(call.isMethod ? 1 : 0, "data");
  if (!data || call.node->hasSplat() ||
      !isOneOf(name, {"tensor", "as_tensor", "asarray", "new_tensor"}) ||
      (call.isMethod && name != "new_tensor") || data->value.holdsDeviceTensor() ||
      (data->node->is(Kind::List, Kind::Tuple) && data->node->count == 0))
    return;
  noteUpload(*call.node, "data", *data->node, !isLiteralData(*data->node));
}

void Solver::noteMoveUpload(const Call &call) {
  const Value &moved = call.value(0);
  const Node &source = call.operand(0);
  if (!isInStep() || call.value(-1, "non_blocking").constant == 1)
    return;
  if (moved.is(Type::Model)) {
    // One that this call has made brings its buffers along.
    if (moved.scope && moved.maker && frame->scope.node->contains(*moved.maker) &&
        context.pace.isInModel && llvm::any_of(fields, [&](const auto &field) {
          return field.first.first == moved.scope && field.second.value.isOnDevice();
        }))
      noteUpload(*call.node, "module", source);
    return;
  }
  // A field that keeps the copy is moved only once.
  const Node &user = call.node->up();
  const bool isKept = user.is(Kind::Assign) && !user[0].is(Kind::Name) && mentions(source, user[0]);
  if (moved.isMadeOnHost() && !isKept)
    noteUpload(*call.node, "move", source, !isGenerated(source, frame->unit));
}

void Solver::noteIndexUpload(const Node &subscript, const Argument &index, const Value &object) {
  const Value &position = index.value;
  if (!isInStep())
    return;
  // A tuple is one index for each axis.
  if (position.is(Type::Container) && !position.isList && !position.isDict) {
    for (const Value &item : position.items)
      if (item.mayBeTensor())
        noteIndexUpload(subscript, {"", index.node, item}, object);
    return;
  }
  const bool isTensor = position.isMadeOnHost() &&
                        (position.is(Type::Array) ? position.rank > 0 : !position.isScalar());
  const bool isList =
      position.isList && !position.items.empty() &&
      llvm::all_of(position.items, [](const Value &item) { return item.is(Type::Number); });
  const bool isOnDevice =
      object.isOnDevice() || object.place == Place::Device ||
      (context.pace.isInModel && (isOffHost(object) || (object.place != Place::Host && isTensor &&
                                                        object.is(Type::Unknown))));
  if ((isTensor || isList) && isOnDevice)
    noteUpload(subscript, "index", *index.node, !isLiteralData(*index.node));
}

void Solver::noteWriteUpload(const Node &subscript, const Value &object, const Value &written) {
  const Node &assignment = subscript.up();
  if (!isInStep() || !assignment.is(Kind::Assign) || !object.is(Type::Tensor) ||
      object.place == Place::Host)
    return;
  const Node &source = assignment[1];
  if (written.isMadeOnHost() && written.mayBeTensor() && !written.isScalar())
    return noteUpload(subscript, "move", source, !isGenerated(source, frame->unit));
  // The loop around it must pick the element, and the number must differ from one to the next.
  const Node *loop = findAround(subscript, std::mem_fn(&Node::isLoop));
  if (!loop || loop == context.pace.cause || written.constant ||
      !(written.is(Type::Number) || (written.is(Type::Array) && source.is(Kind::Subscript))) ||
      written.number.isData() || written.isSize || source.argument(0).is(Kind::String) ||
      findWithin(subscript, [](const Node &part) { return part.is(Kind::Slice); }))
    return;
  auto picksElement = [&](const Node &counter) {
    return counter.is(Kind::Name) && mentions(subscript, counter);
  };
  if (findWithin((*loop)[loop->is(Kind::For) ? 0 : 4], picksElement))
    noteUpload(subscript, "element", source);
}

} // namespace tidy::source
