// Rewrites from what CUDA needs to what PyTorch/XLA does.

#include "fixits/python/Draft.h"

namespace tidy::python {
namespace {

void riskNewDependency(Draft &draft) {
  if (!draft.program.scopes.imports("torch_xla"))
    draft.risk("the program now needs PyTorch/XLA");
}

std::string doubtAboutPackage(const Renaming &renaming) {
  const StringRef package = StringRef(renaming.replacement).split('.').first;
  return package == "torch_xla" || package == "torch"
             ? ""
             : fmt::format("the program now needs `{}`", package);
}

Fix renameImport(Draft &draft, const Node &item, const Renaming &renaming) {
  const Node &statement = item.up();
  const bool isFrom = statement.is(Kind::ImportFrom);
  const StringRef bound = item.is(Kind::As) ? item[1].word : item.word;
  if (statement.children.size() != (isFrom ? 2 : 1) || bound.contains('.'))
    return draft.refuse("the statement must be split, or the name's uses changed");
  const auto [module, member] = StringRef(renaming.replacement).rsplit('.');
  draft.replace(statement, isFrom ? fmt::format("from {} import {}{}", module, member,
                                                member == bound ? "" : " as " + bound.str())
                                  : fmt::format("import {} as {}", renaming.replacement, bound));
  // The statement imported from the same package, under whatever condition it has.
  draft.settle(Precondition::Installed, doubtAboutPackage(renaming));
  draft.settle(Precondition::SameArguments,
               renaming.keepsArguments ? "" : "what takes its place may expect other arguments");
  return draft.finish(fmt::format("import `{}`", renaming.replacement), Claim::NewName);
}

} // namespace

Fix endStep(const Program &program, const StepLoop &loop) {
  const Node &body = (*loop.node)[loop.node->is(Kind::For) ? 2 : 1];
  // Straight after the update, so that what reads a result later finds it computed.
  const auto *holder = llvm::find_if(body.children, [&](const Node *statement) {
    return findWithin(*statement, [&](const Node &call) {
      return call.is(Kind::Call) &&
             (&call == loop.update ||
              (loop.update && program.valueOf(call[0]).scope &&
               program.valueOf(call[0]).scope->node->contains(*loop.update)));
    });
  });
  const Node *last = holder == body.children.end() ? &body.last() : *holder;
  if (neighbourOf(*last, 1)[0].calleeName() == "update")
    last = &neighbourOf(*last, 1);
  Draft draft(program, *last);
  if (last->is(Kind::Break, Kind::Continue, Kind::Return, Kind::Raise))
    return draft.refuse("the loop's body has no end that each step reaches");
  riskNewDependency(draft);
  draft.risk("the end of a step seeds the device's generator anew, so random draws such as "
             "dropout's differ");
  draft.insertLineAfter(*last, draft.spell("torch_xla", "sync") + "()");
  return draft.finish("end the step with `torch_xla.sync()`");
}

Fix autocastOnXla(const Program &program, const Node &call) {
  Draft draft(program, call);
  if (call.hasSplat())
    return draft.refuse("the arguments are not all written out");
  const bool namesDevice = !isUnder(program.pathOf(call[0]), "torch.cuda");
  if (isOneOf(call.argument(1, "dtype").word, {"float32", "float", "float64", "double"}))
    return draft.refuse("it asks for full precision");
  std::string arguments = fmt::format("\"xla\", dtype={}", draft.spell("torch", "bfloat16"));
  for (const auto &[position, keyword] :
       {std::pair(namesDevice ? 2 : 0, "enabled"), std::pair(namesDevice ? 3 : 2, "cache_enabled")})
    if (const Node &given = call.argument(position, keyword); given.exists())
      arguments += fmt::format(", {}={}", keyword, given.text);
  draft.risk("bfloat16 has the range of float32, but rounds more than float16");
  draft.replace(call, fmt::format("{}({})", draft.spell("torch", "autocast"), arguments));
  return draft.finish("cast to bfloat16 on the XLA device");
}

Fix disableScaler(const Program &program, const Node &call) {
  Draft draft(program, call);
  draft.risk("a step with an overflow is no longer skipped, and float16 may underflow");
  draft.setArgument(call, isUnder(program.pathOf(call[0]), "torch.cuda") ? 4 : 5, "enabled",
                    "False");
  return draft.finish("switch the scaler off, so that its calls pass through");
}

Fix saveThroughHost(const Program &program, const Node &call) {
  Draft draft(program, call);
  if (call.children.size() != 3 || !call.argument(1).exists())
    return draft.refuse("`xm.save` takes only the data and the file");
  riskNewDependency(draft);
  draft.risk("only the first process of each host now writes");
  draft.replace(call[0], draft.spell("torch_xla.core.xla_model", "save"));
  return draft.finish("save with `xm.save`");
}

Fix useXlaBackend(const Program &program, const Node &call) {
  Draft draft(program, call);
  draft.risk("ranks and addresses now come from the XLA runtime, so start with `torch_xla.launch` "
             "or `torchrun`");
  draft.addImport("import torch_xla.distributed.xla_backend");
  if (call.calleeName() != "init_process_group")
    draft.refuse("the backend of the default group must change first");
  draft.setArgument(call, 0, "backend", "\"xla\"");
  draft.setArgument(call, 1, "init_method", "\"xla://\"");
  return draft.finish("use the `xla` backend");
}

Fix useNewName(const Program &program, const Node &use, const Renaming &renaming) {
  if (renaming.replacement.empty())
    return {};
  Draft draft(program, use);
  if (!use.is(Kind::Attribute))
    return renameImport(draft, use, renaming);
  const Node &call = use.up();
  const bool isBareCall = call.is(Kind::Call) && call.children.size() == 1;
  if (!renaming.keepsArguments && !isBareCall)
    return draft.refuse(fmt::format("`{}` takes other arguments", renaming.replacement));
  const auto [module, member] = StringRef(renaming.replacement).rsplit('.');
  // Code that asks whether PyTorch/XLA is there must not come to need it.
  const Node *root = findWithin(use, [](const Node &part) { return part.is(Kind::Name); });
  const bool isInstalled =
      draft.isBoundAtAnchor(root->word) &&
      draft.scope.binderOf(root->word) == &program.scopes.module() &&
      statementOf(*program.scopes.module().variables.find(root->word)->second.first).parent ==
          program.tree.root;
  draft.settle(Precondition::Installed,
               isInstalled ? doubtAboutPackage(renaming)
                           : "the new import is made even where PyTorch/XLA is not installed");
  draft.settle(Precondition::SameArguments,
               isTarget(use) ? "the assignment now replaces another function" : "");
  draft.replace(use, draft.spell(module, member));
  return draft.finish(fmt::format("use `{}`", renaming.replacement), Claim::NewName);
}

} // namespace tidy::python
