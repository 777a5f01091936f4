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
          .pace = context.builder ? *context.builder : context.pace});
}

void Solver::noteHostRead(const Node &at, const Argument &given, StringRef form) {
  if (given.value.isMadeOnHost())
    noteBreak(at, form, given.node);
}

void Solver::noteLibraryBreak(Role role, StringRef path, const Call &call) {
  if (!isTorch() || context.isTrial || !(context.pace.isStep() || context.builder))
    return;
  const StringRef name = path.contains('.') ? path : strings.save("builtins." + path);
  // The table has `torch.device` as a context, and `copy` for a tensor.
  if (probeOf(name) && role != Role::Device &&
      (role != Role::Same || name != "copy.copy" || call.value(0).is(Type::Tensor)))
    noteBreak(*call.node, name);
  else if (role == Role::HostLibrary)
    noteBreak(*call.node, "foreign-call");
  else if (path == "torch.autograd.Variable")
    noteBreak(*call.node, "legacy-variable");
  else if (path.ends_with("._dynamo.graph_break"))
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
  if (!isTorch() || !isInStep())
    return;
  if (among<"logs">(call.name) &&
      (receiver.path == "logging.Logger" || (receiver.is(Type::Unknown, Type::Unreadable) &&
                                             among<"loggers">(call.operand(0).lastName()))))
    noteBreak(*call.node, "logger-method");
  else if (const StringRef member = strings.save(
               (receiver.is(Type::Model) ? "torch.nn.Module" : receiver.path) + "." + call.name);
           receiver.is(Type::Model, Type::Object) && !member.starts_with(".") && probeOf(member))
    noteBreak(*call.node, member);
  else if (call.name == "register_hook" && receiver.mayBeTensor())
    noteBreak(*call.node, "backward-hook", &call.operand(0));
  else if (call.name == "apply" && receiver.is(Type::Class) &&
           derivesFrom(receiver, among<"autograd-bases">) &&
           (memberOf(receiver, "jvp") || memberOf(receiver, "vjp")))
    noteBreak(*call.node, "autograd-function-with-jvp");
  else if (const StringRef name = strings.save("." + call.name);
           (receiver.is(Type::Tensor) || (receiver.mayBeTensor() && isTensorMethod(call))) &&
           probeOf(name))
    noteBreak(*call.node, name, &call.operand(0));
}

void Solver::noteWriteBreak(const Node &target, const Value &object) {
  if (target.is(Kind::Subscript) && object.is(Type::Library) && object.path == "os.environ")
    noteBreak(target, "set-environment");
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
