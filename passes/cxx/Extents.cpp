// Where the size of a torch function's result comes from.

#include "passes/cxx/Evaluator.h"

namespace tidy::cxx {
namespace {

Origins unsteady(const Origins &origins) {
  return origins.only({Origin::Read, Origin::Counter, Origin::Schedule, Origin::Random,
                       Origin::HostData, Origin::Longest});
}

bool keepsSizes(const TorchCall &call) {
  return call.has(Trait::Elementwise) || call.has(Trait::KeepsShape) ||
         isOneOf(call.name, {"to", "cpu", "cuda"});
}

} // namespace

void Evaluator::reachDevice(const Origins &extent) {
  for (Origin origin : extent.only({Origin::Resized}))
    dataflow.reachDevice.insert(origin.at);
}

void Evaluator::noteExtents(const TorchCall &call, Value &result) {
  Origins inherited;
  for (const TorchCall::Argument &argument : call.arguments)
    inherited.add(valueOf(argument.expr).extent);
  if (!result.shape.isScalar()) {
    result.extent = inherited.only({Origin::Resized});
    result.extent.add(unsteady(inherited));
  }
  if (keepsSizes(call) || call.name == "squeeze" || call.name == "flatten")
    result.extent.add(inherited.only({Origin::Count}));
  // Rows that are picked by a list of data-dependent length.
  if (const SmallVector<const Expr *> indices = call.indices(); !indices.empty())
    result.extent.add(valueOf(indices.front()).extent.only({Origin::Count}));
  if (keepsSizes(call))
    result.extent.add(inherited.only({Origin::Stepped}));

  noteDataShape(call, result);
  noteSize(call, result);
  noteGrowth(call, result);
  if (result.mayBeOnDevice() &&
      !(call.isInPlace && valueOf(call.argument(0)).place == Place::Host)) {
    reachDevice(inherited);
    reachDevice(result.extent);
  }
}

void Evaluator::noteDataShape(const TorchCall &call, Value &result) {
  for (const Expr *index : call.indices()) {
    const Value mask = valueOf(index);
    if (mask.element != Element::Bool || !mask.mayBeOnDevice() || mask.shape.isScalar())
      continue;
    note(call.expr, {call.name == "index" ? Event::MaskedRead : Event::MaskedWrite, index});
    result.extent.add({Origin::Count, call.expr});
    return;
  }

  const std::optional<DataShape> &rule = call.function().dataShape;
  if (!rule || (rule->arity && *rule->arity != call.expr->getDirectCallee()->getNumParams()))
    return;
  if (const Expr *size = call.argument(rule->unless);
      !rule->unless.empty() && size && constantInteger(size, context) != -1)
    return;
  const Expr *decider =
      rule->ifTensor.empty() ? call.argument("mask") : call.argument(rule->ifTensor);
  if (!rule->ifTensor.empty() && (!decider || !isTensor(decider->getType())))
    return;
  if (!decider)
    decider = call.argument(0);
  if (!valueOf(decider).mayBeOnDevice())
    return;
  note(call.expr, {call.name == "masked_select" ? Event::MaskedRead : Event::DataShape, decider});
  // The others may vary along another axis than the first.
  if (!isOneOf(call.name, {"one_hot", "repeat_interleave", "unique_dim"}))
    result.extent.add({Origin::Count, call.expr});
}

Origins Evaluator::sizeBetween(const Expr *start, const Expr *stop) const {
  const Origins from = unsteady(valueOf(start).number.relativeTo(valueOf(stop).number));
  Origins to = unsteady(valueOf(stop).number);
  if (from.empty() || to.empty())
    return from.empty() ? to : from;
  // Two ends that move together are a window, unless each is read from data by itself.
  const Origins reads = to.only({Origin::Read});
  const bool isShared = llvm::any_of(reads, [&](Origin read) { return from.has(read); });
  return isShared || !from.hasData() ? Origins() : reads;
}

void Evaluator::noteSize(const TorchCall &call, Value &result) {
  Origins origins;
  bool replacesSizes = false;
  if (call.name == "slice" || (call.name == "arange" && call.argument("start"))) {
    origins = sizeBetween(call.argument("start"), call.argument("end"));
  } else {
    for (const TorchCall::Argument &argument : call.arguments) {
      if (!call.function().setsSize(argument.parameter) || isTensor(argument.expr->getType()))
        continue;
      origins.add(unsteady(valueOf(argument.expr).number));
      replacesSizes |= argument.parameter == "output_size" || call.name == "interpolate";
    }
  }
  if (call.name == "index")
    for (const Expr *index : call.indices())
      if (isTorchType(index->getType(), "Slice"))
        origins.add(unsteady(valueOf(index).number));
  if (replacesSizes && !call.argument("scale_factor"))
    result.extent = {};

  const Origin own{Origin::Resized, call.expr};
  // A tensor whose size already follows these numbers has been reported where it began to.
  const bool hasVaried = !result.extent.has(own) &&
                         llvm::all_of(origins, [&](Origin o) { return result.extent.has(o); });
  if (call.name == "pad_sequence") {
    note(call.expr, {Event::PadToLongest, call.argument(0)});
    result.extent = Origins(own);
  } else if (!origins.empty() && (origins.hasData() || !hasVaried)) {
    note(call.expr, {Event::Sized, nullptr, origins});
    if (origins.hasVarying()) {
      result.extent.add(own);
      result.extent.add(origins.without(Origin::Read));
    }
  }
}

void Evaluator::noteGrowth(const TorchCall &call, Value &result) {
  if (!isOneOf(call.name, {"cat", "concat", "concatenate", "vstack", "hstack"}))
    return;
  const Origin mark{Origin::Stepped, call.expr};
  const Origins parts = valueOf(call.argument(0)).extent;
  result.extent.add(parts.only({Origin::Stepped}));
  result.extent.add(mark);
  // What grows over the layers, or over a fixed loop, has the same sizes in every step.
  const Stmt *loop = enclosingLoop(call.expr, function.parents);
  if (!parts.has(mark) || (loop && !takesSteps(dataflow.loops.roleOf(loop))))
    return;
  note(call.expr, {Event::Growth, call.argument(0)});
  result.extent.add({Origin::Resized, call.expr});
}

} // namespace tidy::cxx
