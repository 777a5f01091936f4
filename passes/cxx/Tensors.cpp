// What torch's functions give: the place, element type and shape, and whether the host must wait.

#include "passes/cxx/Evaluator.h"

namespace tidy::cxx {
namespace {

bool converts(const TorchCall &call) {
  return isOneOf(call.name, {"to", "cpu", "cuda", "toType", "type_as"});
}

/// The tensors that a call computes with.
struct Operands {
  SmallVector<Value> values;
  /// The kind of the widest number among the other arguments.
  Element scalars = Element::Unset;
};

Element promoted(const Operands &operands) {
  Element widest = operands.scalars;
  for (const Value &operand : operands.values)
    widest = std::max(widest, operand.element);
  return widest;
}

Element elementOf(const TorchCall &call, const Operands &operands) {
  if (call.has(Trait::GivesBool))
    return Element::Bool;
  if (call.has(Trait::GivesInteger) || call.name == "randint")
    return Element::Integer;
  if (call.has(Trait::GivesFloat) ||
      (isOneOf(call.name, {"div", "divide"}) && !call.argument("rounding_mode")) ||
      isOneOf(call.name, {"zeros", "ones", "empty"}))
    return Element::Float;
  if (operands.values.empty() || !isTensor(call.expr->getType()))
    return isOneOf(call.name, {"where", "nonzero_numpy"}) ? Element::Integer : Element::Unknown;
  const Element first = operands.values.front().element;
  if (call.has(Trait::Promotes))
    return promoted(operands);
  if (isOneOf(call.name, {"sum", "cumsum"}))
    return first == Element::Bool ? Element::Integer : first;
  return call.has(Trait::KeepsType) || converts(call) || isOneOf(call.name, {"[]", "max", "min"})
             ? first
             : Element::Unknown;
}

Shape shapeOf(const TorchCall &call, const Operands &operands) {
  const Shape own(call.expr);
  if (!isTensor(call.expr->getType()))
    return Shape::unknown();
  if (operands.values.empty()) {
    if (call.name == "scalar_tensor" ||
        (call.name == "tensor" && written(call.argument(0))->getType()->isArithmeticType()))
      return Shape::scalar();
    const Expr *size = written(call.argument("size"));
    const auto *construct = dyn_cast_or_null<CXXConstructExpr>(size);
    return construct && construct->getNumArgs() == 0 ? Shape::scalar() : own;
  }
  if (call.has(Trait::KeepsShape) || converts(call))
    return operands.values.front().shape;
  if (call.has(Trait::Reduces) && operands.values.size() == 1 && !call.argument("dim") &&
      !call.argument("keepdim") && !call.argument("options"))
    return Shape::scalar();
  if (!call.has(Trait::Elementwise))
    return own;
  Shape common = Shape::scalar();
  for (const Value &operand : operands.values) {
    if (operand.shape.isScalar())
      continue;
    if (!common.isScalar() && !common.provablyEquals(operand.shape))
      return own;
    common = operand.shape;
  }
  return common == Shape::unknown() ? own : common;
}

} // namespace

Value Evaluator::callTorch(const TorchCall &call) {
  if (!carriesTensors(call.expr->getType()))
    return queryTensor(call);

  Operands operands;
  // What the options among the arguments ask for.
  Value request;
  Value result;
  for (auto [index, argument] : llvm::enumerate(call.arguments)) {
    const Value value = valueOf(argument.expr);
    const QualType type = written(argument.expr)->getType();
    if (carriesTensors(argument.expr->getType()) && (index == 0 || !converts(call))) {
      operands.values.push_back(value);
      result.place = std::max(result.place, value.place);
      result.number.add(value.number);
    } else if (value.place != Place::Unset || value.element != Element::Unset) {
      request.join(value);
    } else {
      if (type->isArithmeticType() && !type->isBooleanType())
        operands.scalars =
            std::max(operands.scalars, type->isFloatingType() ? Element::Float : Element::Integer);
      if (!call.function().setsSize(argument.parameter) &&
          isOneOf(call.name, {"tensor", "full", "from_blob"}))
        result.number.add(value.number);
    }
  }
  if (call.name == "cpu")
    request = Value::namedCpu();
  if (call.name == "cuda")
    request.place = Place::Device;

  if (request.place != Place::Unset)
    result.place = request.place == Place::Host ? Place::Host : Place::Device;
  else if (operands.values.empty())
    result.place = Place::Host;
  result.element = request.element != Element::Unset ? request.element : elementOf(call, operands);
  result.shape = shapeOf(call, operands);
  if (call.has(Trait::Random))
    result.number.add({Origin::Random, call.expr});
  noteWaits(call, request, result);
  noteExtents(call, result);
  if (call.isInPlace) {
    Value self = valueOf(call.argument(0));
    if (isOneOf(call.name, {"squeeze", "unsqueeze", "resize", "resize_as", "t", "transpose",
                            "swapaxes", "swapdims", "as_strided", "set"})) {
      self.shape = Shape(call.expr);
      assign(call.argument(0), self);
    }
    return self;
  }
  // Only a host tensor's contents can be had without a read.
  result.number = result.place == Place::Host ? result.number.without(Origin::NamedCpu) : Origins();
  return result;
}

void Evaluator::noteWaits(const TorchCall &call, const Value &request, Value &result) {
  const Expr *self = call.argument(0);
  const Value first = valueOf(self);
  const Expr *nonBlocking = call.argument("non_blocking");
  const bool blocks = !nonBlocking || constantInteger(nonBlocking, context) == 0;
  if (converts(call) && result.place == Place::Host && first.mayBeOnDevice()) {
    result.number.add({Origin::HostData, call.expr});
    if (blocks && request.number.has(Origin::NamedCpu))
      note(call.expr, {Event::Copy, self});
  }
  if (call.name == "copy" && blocks && first.place == Place::Host &&
      valueOf(call.argument(1)).place == Place::Device)
    note(call.expr, {Event::Copy, call.argument(1)});
  if (call.has(Trait::ChecksErrors) && result.mayBeOnDevice())
    note(call.expr, {Event::ErrorCheck, self});

  // These take a tensor where they need a number.
  SmallVector<const Expr *> numbers = call.indices();
  llvm::erase_if(numbers, [&](const Expr *index) {
    const Value value = valueOf(index);
    return !value.shape.isScalar() || value.element != Element::Integer;
  });
  if (call.name == "[]" || call.name == "narrow")
    numbers.push_back(call.name == "[]" ? call.argument(1) : call.argument("start"));
  for (const Expr *index : numbers)
    if (index && isTensor(index->getType()) && valueOf(index).mayBeOnDevice()) {
      note(call.expr, {Event::TensorIndex, index});
      result.place = first.place;
    }
}

/// A call that gives no tensor.
Value Evaluator::queryTensor(const TorchCall &call) {
  Value tensors;
  const Expr *onDevice = nullptr;
  for (const TorchCall::Argument &argument : call.arguments) {
    if (!carriesTensors(argument.expr->getType()))
      continue;
    const Value value = valueOf(argument.expr);
    tensors.join(value);
    if (!onDevice && value.mayBeOnDevice())
      onDevice = argument.expr;
  }
  const bool clips = call.name == "clip_grad_norm";
  if (call.has(Trait::Reads) || clips) {
    if (!onDevice)
      return {.number = tensors.number};
    note(call.expr, {clips ? Event::NormClip : Event::Read, onDevice});
    return {.number = Origins({Origin::Read, call.expr})};
  }
  // The method `print` shows only the type and the sizes.
  if (onDevice && (call.name == "<<" || (call.name == "print" && !receiverOf(call.expr))))
    note(call.expr, {Event::Print, onDevice});
  if (isOneOf(call.name, {"str", "Join"}))
    // A class of the user's is printed by its own `<<`.
    for (const TorchCall::Argument &argument : call.arguments)
      if (const CXXRecordDecl *record = argument.expr->getType()->getAsCXXRecordDecl();
          record && isLibrary(record) && carriesTensors(argument.expr->getType()) &&
          valueOf(argument.expr).mayBeOnDevice())
        note(call.expr, {Event::Print, argument.expr});
  if (onDevice && isOneOf(call.name, {"save", "pickle_save"}) && isTensor(onDevice->getType()))
    note(call.expr, {Event::Copy, onDevice});

  if (isOneOf(call.name,
              {"size", "sizes", "numel", "dim", "ndimension", "sym_size", "sym_numel"})) {
    // What filters a tensor by its contents makes the first axis the one that varies.
    const bool counts =
        call.name.ends_with("numel") ||
        (call.name.ends_with("size") && constantInteger(call.argument(1), context) == 0);
    Value size{.isSize = true};
    if (call.name.contains("size") || counts)
      size.number = tensors.extent.only({Origin::Resized});
    if (counts)
      size.number.add(tensors.extent.only({Origin::Count}));
    return size;
  }
  if (isOneOf(call.name, {"accessor", "packed_accessor32", "data_ptr", "const_data_ptr", "data"}))
    return {.number = tensors.number};
  Value described;
  if (isOneOf(call.name, {"device", "options"}))
    described.place = tensors.place == Place::Unset ? Place::Unknown : tensors.place;
  if (isOneOf(call.name, {"dtype", "scalar_type", "options"}))
    described.element = tensors.element == Element::Unset ? Element::Unknown : tensors.element;
  return described;
}

} // namespace tidy::cxx
