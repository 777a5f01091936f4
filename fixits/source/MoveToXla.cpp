// Rewrites from what CUDA needs to what PyTorch/XLA does.
#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

std::string doubtAboutPackage(const Renaming &renaming) {
  const StringRef package = StringRef(renaming.replacement).split('.').first;
  return package == "torch_xla" || package == "torch"
             ? ""
             : fmt::format("the program now needs `{}`", package);
}

Fix renameImport(FixBuilder &fix, const Node &item, const Renaming &renaming) {
  const Node &statement = item.up();
  const StringRef bound = item[0].has(Implicit) ? item.word() : item[0].word();
  if (statement.count != 2 || bound.contains('.'))
    return fix.refuse("the statement must be split, or the name's uses changed");
  const auto [module, member] = StringRef(renaming.replacement).rsplit('.');
  fix.replace(statement, statement[0].exists()
                             ? fmt::format("from {} import {}{}", module, member,
                                           member == bound ? "" : " as " + bound.str())
                             : fmt::format("import {} as {}", renaming.replacement, bound));
  // The statement imported from the same package, under whatever condition it has.
  fix.settle(Precondition::Installed, doubtAboutPackage(renaming));
  fix.settle(Precondition::SameArguments,
             renaming.keepsArguments ? "" : "what takes its place may expect other arguments");
  return fix.finish(fmt::format("import `{}`", renaming.replacement), Claim::NewName);
}

} // namespace

Fix endStep(const Analysis &analysis, const Occurrence &loop) {
  const Node &body = loop.at->body();
  const Node &update = analysis.program.nodeAt(loop.subject);
  const StringRef updater =
      update.exists() ? analysis.program.find(loop.subject.module)->unit().around(update).name()
                      : "";
  // Straight after the update, so that what reads a result later finds it computed.
  const auto *holder = llvm::find_if(body.children(), [&](const Node &statement) {
    return findWithin(statement, [&](const Node &call) {
      return &call == &update ||
             (!updater.empty() && !body.contains(update) && call.calleeName() == updater);
    });
  });
  const Node *last = holder == body.children().end() ? &body.last() : holder;
  if (neighbourOf(*last, 1)[0].calleeName() == "update")
    last = &neighbourOf(*last, 1);
  FixBuilder fix(analysis, *last);
  if (last->is(Kind::Break, Kind::Continue, Kind::Return, Kind::Raise))
    return fix.refuse("the loop's body has no end that each step reaches");
  fix.riskNeedingXla();
  fix.risk("the end of a step seeds the device's generator anew, so random draws such as dropout's "
           "differ");
  fix.insertLineAfter(*last, fix.spell("torch_xla", "sync") + "()");
  return fix.finish("end the step with `torch_xla.sync()`");
}

Fix autocastOnXla(const Analysis &analysis, const Node &call) {
  FixBuilder fix(analysis, call);
  if (call.hasSplat())
    return fix.refuse("the arguments are not all written out");
  const bool namesDevice = !isUnder(fix.unit.pathOf(call[0]), "torch.cuda");
  if (isOneOf(call.argument(1, "dtype").word(), {"float32", "float", "float64", "double"}))
    return fix.refuse("it asks for full precision");
  std::string arguments = fix.spelled("\"xla\", dtype=$bfloat16");
  for (const auto &[position, keyword] :
       {std::pair(namesDevice ? 2 : 0, "enabled"), std::pair(namesDevice ? 3 : 2, "cache_enabled")})
    if (const Node &given = call.argument(position, keyword); given.exists())
      arguments += fmt::format(", {}={}", keyword, given.text());
  fix.risk("bfloat16 has the range of float32, but rounds more than float16");
  fix.replace(call, fix.spelled("$autocast({})", arguments));
  return fix.finish("cast to bfloat16 on the XLA device");
}

Fix disableScaler(const Analysis &analysis, const Node &call) {
  FixBuilder fix(analysis, call);
  fix.risk("a step with an overflow is no longer skipped, and float16 may underflow");
  fix.setArgument(call, isUnder(fix.unit.pathOf(call[0]), "torch.cuda") ? 4 : 5, "enabled",
                  "False");
  return fix.finish("switch the scaler off, so that its calls pass through");
}

Fix saveThroughHost(const Analysis &analysis, const Node &call) {
  FixBuilder fix(analysis, call);
  if (call.count != 3 || !call.argument(1).exists())
    return fix.refuse("`xm.save` takes only the data and the file");
  fix.riskNeedingXla();
  fix.risk("only the first process of each host now writes");
  fix.replace(call[0], fix.spell("torch_xla.core.xla_model", "save"));
  return fix.finish("save with `xm.save`");
}

Fix useXlaBackend(const Analysis &analysis, const Node &call) {
  FixBuilder fix(analysis, call);
  fix.risk("ranks and addresses now come from the XLA runtime, so start with `torch_xla.launch` or "
           "`torchrun`");
  fix.addImport("import torch_xla.distributed.xla_backend");
  if (call.calleeName() != "init_process_group")
    fix.refuse("the backend of the default group must change first");
  fix.setArgument(call, 0, "backend", "\"xla\"");
  fix.setArgument(call, 1, "init_method", "\"xla://\"");
  return fix.finish("use the `xla` backend");
}

Fix useNewName(const Analysis &analysis, const Node &use, const Renaming &renaming) {
  if (renaming.replacement.empty())
    return {};
  FixBuilder fix(analysis, use);
  if (!use.is(Kind::Attribute))
    return renameImport(fix, use, renaming);
  if (const Node &call = use.up();
      !renaming.keepsArguments && !(call.is(Kind::Call) && call.count == 1))
    return fix.refuse(fmt::format("`{}` takes other arguments", renaming.replacement));
  const auto [module, member] = StringRef(renaming.replacement).rsplit('.');
  // Code that asks whether PyTorch/XLA is there must not come to need it.
  const Node *name = findWithin(use, [](const Node &part) { return part.is(Kind::Name); });
  const Variable *root = name ? fix.unit.variableOf(*name) : nullptr;
  const bool isInstalled =
      root && fix.isBoundAtAnchor(*root) && &statementOf(*root->first).up() == &fix.unit.root();
  fix.settle(Precondition::Installed,
             isInstalled ? doubtAboutPackage(renaming)
                         : "the new import is made even where PyTorch/XLA is not installed");
  fix.settle(Precondition::SameArguments,
             isTarget(use) ? "the assignment now replaces another function" : "");
  fix.replace(use, fix.spell(module, member));
  return fix.finish(fmt::format("use `{}`", renaming.replacement), Claim::NewName);
}

} // namespace tidy::source
