// What only PyTorch/XLA needs: the end of a step, its own way to save, and its newer names.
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

Fix saveThroughHost(const Analysis &analysis, const Node &call) {
  FixBuilder fix(analysis, call);
  if (call.count != 3 || !call.argument(1).exists())
    return fix.refuse("`xm.save` takes only the data and the file");
  if (analysis.company.isReplicated || fix.unit.imports("torch.distributed") ||
      analysis.rankTestAround(call))
    return fix.refuse("every replica must call `xm.save`, and this may run in only one");
  fix.riskNeedingXla();
  fix.risk("only the first process of each host now writes");
  fix.replace(call[0], fix.spell("torch_xla.core.xla_model", "save"));
  return fix.finish("save with `xm.save`");
}

Fix reduceGradients(const Analysis &analysis, const Node &update) {
  FixBuilder fix(analysis, update);
  if (update.count != 1 || !update.up().is(Kind::Statement))
    return fix.refuse("it is no plain `step()`");
  if (findWithin(*fix.scope.node,
                 [](const Node &call) { return call.calleeName().starts_with("clip_grad"); }))
    return fix.refuse(
        "the gradients must be reduced before they are clipped, with `xm.reduce_gradients`");
  fix.risk("each replica now steps by the mean of all their gradients");
  fix.replace(update, fmt::format("{}({})", fix.spell("torch_xla.core.xla_model", "optimizer_step"),
                                  fix.text(update[0][0])));
  return fix.finish("step with `xm.optimizer_step`");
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
