#include "passes/source/link/Habits.h"

#include "lint/targets/TorchFunctions.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

/// Whether a string is given as a device. Lightning's `accelerator="tpu"` means PyTorch/XLA.
bool isGivenAsDevice(const Unit &unit, const Node &text) {
  const Node *whole = &text;
  while (whole->up().is(Kind::Conditional) && &whole->up()[0] != whole)
    whole = &whole->up();
  const Node &user = userOf(*whole);
  if (whole->up().is(Kind::Keyword) && isOneOf(whole->up().word(), {"device", "device_type"}))
    return true;
  return user.is(Kind::Assign)
             ? among<"device-variables">(user[0].word())
             : unit.pathOf(user[0]) == "torch.device" ||
                   isOneOf(user.calleeName(),
                           {"to", "init_process_group", "init_device_mesh", "set_default_device"});
}

StringRef backendNamedBy(const Unit &unit, const Node &node) {
  if (node.is(Kind::String)) {
    const StringRef kind = node.word().split(':').first;
    const StringRef package = kind == "xla"                        ? "torch_xla"
                              : isOneOf(kind, {"tpu", "tpu_dist"}) ? "torch_tpu"
                              : kind == "neuron"                   ? "torch_neuronx"
                                                                   : "";
    if (!package.empty() && node.up().word() == "accelerator")
      return package == "torch_tpu" ? "torch_xla" : "";
    return !package.empty() && (unit.language == Language::Cxx || isGivenAsDevice(unit, node))
               ? package
               : "";
  }
  // AWS's two stacks share the name of their package.
  return node.is(Kind::Call) && among<"neuron-tracers">(node.calleeName()) &&
                 isUnder(unit.pathOf(node[0]), "torch_neuronx")
             ? "torch_xla"
             : "";
}

} // namespace

Habits Habits::of(const Unit &unit) {
  Habits habits;
  if (unit.imports("torch_tpu"))
    habits.backend = "torch_tpu";
  else if (llvm::any_of(unit.imported, among<"xla-packages">))
    habits.backend = "torch_xla";
  for (const Scope &scope : unit.scopes)
    if (scope.isFunction() && scope.owner() && !torchFunction(scope.name()).parts.empty())
      habits.ownMethods.emplace_back(scope.name());
  habits.definesCuda = llvm::any_of(unit.scopes, [&](const Scope &scope) {
    return scope.isClass() && unit.definitionOf(scope.find("cuda")) && !scope.find("to");
  });
  for (const Node &node : unit.nodes) {
    if (habits.backend.empty())
      habits.backend = backendNamedBy(unit, node);
    if (node.is(Kind::Name) && !unit.variableOf(node) && among<"cuda-names">(node.word()))
      habits.borrowed.emplace_back(node.word());
    if (!node.is(Kind::Call))
      continue;
    const StringRef name = node.calleeName();
    habits.scripts |= name == "script" && unit.pathOf(node[0]) == "torch.jit.script";
    const Variable *alias = node[0].is(Kind::Name) ? unit.variableOf(node[0]) : nullptr;
    habits.reducesGradients |= among<"gradient-reducers">(
        alias && !alias->imported.empty() ? lastPartOf(alias->imported) : name);
    // A sum of metrics reduces no gradient.
    if (isOneOf(name, {"all_gather", "all_reduce", "reduce_scatter", "reduce_scatter_tensor"}))
      habits.reducesGradients |= namesAny(*unit.around(node).node, [](StringRef word) {
        return isOneOf(word, {"grad", "_fetch_gradients", "grads", "gradients"});
      });
    const bool spawns = isOneOf(name, {"launch", "spawn"}) &&
                        roleOf(unit.pathOf(node[0])) == Role::Launch &&
                        node.argument(2, "nprocs").word() != "1" &&
                        node.argument(3, "debug_single_process").word() != "True";
    habits.spawns |= spawns;
    habits.replicates |=
        (spawns && isUnder(unit.pathOf(node[0]), "torch_xla")) || name == "init_process_group";
  }
  return habits;
}

} // namespace tidy::source
