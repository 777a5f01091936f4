// What ends a compiled graph, though no device waits for it. dynamo.toml says what each costs.
#include "passes/source/library/Dynamo.h"
#include "passes/source/solve/Solver.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {

void Solver::noteBreak(const Node &at, StringRef form, const Node *subject, Origin origin) {
  if (isTorch() && frame->unit.language == Language::Python)
    emit({.what = Event::Break,
          .node = &at,
          .subject = subject,
          .name = form,
          .origin = origin,
          .place = Place::Host,
          .pace = context.tracedStep ? *context.tracedStep : context.pace});
}

void Solver::noteHostRead(const Node &at, const Argument &given, StringRef form) {
  if (given.value.isMadeOnHost())
    noteBreak(at, form, given.node);
}

void Solver::noteLibraryBreak(Role role, StringRef path, const Call &call) {
  if (!isTorch() || context.isTrial || !(context.pace.isStep() || context.tracedStep))
    return;
  const std::string name = ((path.contains('.') ? "" : "builtins.") + path).str();
  if (probeOf(name))
    noteBreak(*call.node, name);
  else if (const std::string method = "." + torchNameOf(path); probeOf(method))
    noteBreak(*call.node, method);
  else if (isUnder(path, "numpy.random") && (role == Role::Choose || drawsOneNumber(call)) &&
           !llvm::isUpper(call.name.front()) && call.name != "seed")
    noteBreak(*call.node, "numpy-random-number");
  else if (path == "copy.copy" && call.value(0).is(Type::Tensor, Type::Container))
    noteBreak(*call.node, call.value(0).is(Type::Tensor) ? "copy-of-tensor" : "copy-of-list",
              &call.operand(0));
  else if (path == "torch.device" && call.node->up().is(Kind::With))
    noteBreak(*call.node, "with-device");
  else if (path == "id" && call.value(0).is(Type::Tensor) && call.value(0).place == Place::Device &&
           !call.operand(0).is(Kind::Attribute) && call.node->up().is(Kind::Compare))
    noteBreak(*call.node, "identity-of-tensor", &call.operand(0));
  else if (isUnder(path, "torch.distributed") && call.value(-1, "async_op").constant == 1)
    noteBreak(*call.node, "asynchronous-collective");
  else if (role == Role::HostLibrary)
    noteBreak(*call.node, "foreign-call");
  else if (path == "torch._assert" && call.value(0).is(Type::Tensor))
    noteBreak(*call.node, "assert-function", &call.operand(0));
  else if (path == "torch.autograd.Variable")
    noteBreak(*call.node, "legacy-variable");
  else if (isOneOf(path, {"torch._dynamo.graph_break", "torch._dynamo.skip_frame"}))
    noteBreak(*call.node, "explicit-break");
  else if (role == Role::Layer && among<"layers-with-weights">(call.name))
    noteBreak(*call.node, "new-module");
  else if (role == Role::Distribution && call.value(-1, "validate_args").constant == 1)
    noteBreak(*call.node, "distribution-validated");
  else if (role == Role::Weight && llvm::isUpper(call.name.front()))
    noteBreak(*call.node, call.name == "Buffer" ? "new-buffer" : "new-parameter");
  else if (path == "copy.deepcopy" && call.value(0).is(Type::Tensor, Type::Model))
    noteBreak(*call.node,
              call.value(0).is(Type::Tensor) ? "deepcopy-of-tensor" : "deepcopy-of-module",
              &call.operand(0));
}

void Solver::noteMethodBreak(const Call &call) {
  const Value &receiver = call.value(0);
  if (call.name.starts_with("register_full_backward") && !context.pace.isStep() &&
      call.node->up().is(Kind::Statement) && !isInTest()) {
    // It is registered once, and breaks each call of the module.
    const llvm::SaveAndRestore always(context.pace, Pace{Frequency::PerStep});
    noteBreak(*call.node, "backward-hook", &call.operand(0));
  }
  if (!isTorch() || !isInStep())
    return;
  if (among<"logs">(call.name) &&
      (receiver.path == "logging.Logger" || (receiver.is(Type::Unknown, Type::Unreadable) &&
                                             among<"loggers">(call.operand(0).lastName()))))
    noteBreak(*call.node, "logger-method");
  else if (const std::string member =
               ((receiver.is(Type::Model) ? "torch.nn.Module" : receiver.path) + "." + call.name)
                   .str();
           receiver.is(Type::Model, Type::Object) && !member.starts_with(".") && probeOf(member))
    noteBreak(*call.node, member);
  else if (call.name == "apply" && receiver.is(Type::Class))
    noteApplyBreak(call);
  else if (receiver.is(Type::Array) && namesAny(call.operand(0), among<"generators">) &&
           call.operand(0).is(Kind::Name, Kind::Attribute) && !receiver.number.isData() &&
           among<"draws">(call.name))
    noteBreak(*call.node, "numpy.random.Generator.random");
  // It breaks only if a gradient can leave the function.
  else if (call.name == "requires_grad_" &&
           findAround(*call.node, [](const Node &above) { return above.calleeName() == "detach"; }))
    return;
  else if (call.name == "mark_dirty")
    noteBreak(*call.node, "autograd-function-marking-dirty");
  else if (call.name == "data_ptr" && call.node->up().is(Kind::Compare))
    noteBreak(*call.node, "compare-data-pointers");
  else if (call.name == "set_" && call.arguments.size() > 2)
    noteBreak(*call.node, "set-storage", &call.operand(0));
  // Only a tensor or an array has it, and Dynamo reads neither.
  else if (call.name == "tolist" && receiver.is(Type::Unknown, Type::MaybeTensor) &&
           context.pace.isInModel)
    noteBreak(*call.node, "tolist-of-integers", &call.operand(0));
  else if (const std::string name = ("." + call.name).str();
           (receiver.is(Type::Tensor) || (receiver.mayBeTensor() && isTensorMethod(call))) &&
           probeOf(name))
    noteBreak(*call.node, name, &call.operand(0));
}

void Solver::noteApplyBreak(const Call &call) {
  const Value &function = call.value(0);
  if (!derivesFrom(function, among<"autograd-bases">))
    return;
  // Dynamo traces the backward pass along with the forward one.
  if (const std::optional<Value> backward = memberOf(function, "backward");
      backward && backward->scope)
    noteEntry(*backward->scope);
  if (memberOf(function, "jvp") || memberOf(function, "vjp"))
    return noteBreak(*call.node, "autograd-function-with-jvp");
  for (auto [index, argument] : llvm::enumerate(call.arguments))
    for (const Argument &later : llvm::drop_begin(call.arguments, index + 1))
      if (argument.value.mayBeTensor() && argument.node->is(Kind::Name) &&
          areSame(*argument.node, *later.node))
        noteBreak(*call.node, "autograd-function-with-repeated-input", argument.node);
}

void Solver::noteAttributeBreak(const Node &attribute, const Value &object) {
  if (attribute.word() == "grad_fn" && object.mayBeTensor())
    noteBreak(attribute, "read-grad-fn", &attribute[0]);
  else if (attribute.word() == "dtype" && object.is(Type::Array) && object.isMade)
    noteBreak(attribute, "numpy-array-attribute", &attribute[0]);
}

void Solver::noteSymbolBreak(const Node &at, const Argument &number, StringRef form) {
  if (number.value.is(Type::Number) && number.value.number.cause == Origin::Read &&
      number.value.element != Element::Integer)
    noteBreak(at, form, number.node, number.value.number);
}

void Solver::noteRandomBranch(const Node &condition, Origin origin) {
  if (origin.cause != Origin::Random || !isInStep() || !frame->unit.holds(*origin.at))
    return;
  // Dynamo makes a tensor of what these few draw. Any other draw has broken the graph already.
  if (const Probe *draw = probeOf(frame->unit.pathOf((*origin.at)[0]));
      draw && draw->byDefault.empty())
    noteBreak(condition, "random-branch", &condition);
}

void Solver::noteWriteBreak(const Node &target, const Value &object) {
  if (target.is(Kind::Subscript) && object.is(Type::Library) && object.path == "os.environ")
    noteBreak(target, "set-environment");
  else if (target.word() == "__class__")
    noteBreak(target, "set-class", &target[0]);
  else if (target.word() == "data" && object.mayBeTensor() &&
           !dtypeOfTorch(target.up()[1].calleeName()).empty())
    noteBreak(target, "set-data-of-other-type", &target[0]);
  else if (target.word() == "requires_grad" &&
           object.is(Type::Tensor, Type::MaybeTensor, Type::Unknown))
    noteBreak(target, "set-requires-grad", &target[0]);
}

void Solver::noteOptionBreak(const Call &call) {
  const Value &needsGradient = call.value(-1, "requires_grad");
  if (needsGradient.type > Type::None && needsGradient.constant != 0)
    noteBreak(*call.node, "factory-requiring-grad");
  else if (call.value(-1, "generator").path == "torch.Generator")
    noteBreak(*call.node, "generator-argument");
}

} // namespace tidy::source
