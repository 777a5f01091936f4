#include "fixits/cxx/Draft.h"

#include "clang/AST/ASTContext.h"

namespace tidy::cxx {
namespace {

bool startsAsCpu(const Draft &draft, const ValueDecl *device) {
  const auto *variable = dyn_cast<VarDecl>(device);
  if (!variable || !variable->getInit())
    return false;
  if (variable->isLocalVarDecl() && variable->getDeclContext() == draft.function.decl)
    return draft.valueOf(variable->getInit()).place == Place::Host;
  return anyWithin(variable->getInit(),
                   [](const Stmt *stmt) {
                     const auto *text = dyn_cast<StringLiteral>(stmt);
                     return (text && text->isOrdinary() && text->getString() == "cpu") ||
                            (isa<DeclRefExpr>(stmt) && enumeratorOf(cast<Expr>(stmt)) == "CPU");
                   }) &&
         !anyWithin(variable->getInit(), llvm::IsaPred<ConditionalOperator>);
}

bool isChanged(const Draft &draft, const ValueDecl *variable) {
  return anyWithin(draft.function.decl->getBody(),
                   [&](const Stmt *stmt) { return namedBy(changedBy(stmt)) == variable; });
}

bool goesToHost(const Draft &draft, const ValueDecl *tensor) {
  return llvm::any_of(draft.usesOf(tensor), [&](const DeclRefExpr *use) {
    const std::optional<Assignment> assignment = asAssignment(draft.parentOf(use));
    return assignment && !draft.valueOf(assignment->source).mayBeOnDevice();
  });
}

bool mayBeUndefined(const Draft &draft, const ValueDecl *tensor) {
  return cast<ParmVarDecl>(tensor)->hasDefaultArg() ||
         llvm::any_of(draft.usesOf(tensor), [&](const DeclRefExpr *use) {
           const std::optional<TorchCall> call = draft.userOf(use);
           return call && call->name == "defined";
         });
}

/// As in `if (!state.defined()) state = torch::zeros(..., torch::kCUDA);`.
bool isTestedAround(const Draft &draft, const DeviceLiteral &literal, const ValueDecl *tensor) {
  for (const Stmt *stmt = literal.literal; stmt; stmt = draft.parentOf(stmt))
    if (mentions(conditionOf(stmt), tensor))
      return mayBeUndefined(draft, tensor);
  return false;
}

/// Whether some code puts a module, a batch or a new tensor there. A device that only gets other
/// tensors may be a place to keep them.
bool runsModel(const Program &program, const ValueDecl *device) {
  return llvm::any_of(program.functions.definitions, [&](const FunctionDecl *definition) {
    return anyWithin(definition->getBody(), [&](const Stmt *stmt) {
      const auto *call = dyn_cast<CallExpr>(stmt);
      if (!call || !isTorch(call->getDirectCallee()) ||
          llvm::none_of(argumentsOf(call),
                        [&](const Expr *argument) { return mentions(argument, device); }))
        return false;
      const std::optional<TorchCall> torchCall = TorchCall::of(call);
      if (!torchCall)
        return identifierOf(call->getDirectCallee()) == "to";
      const Expr *first = torchCall->argument(0);
      const Value moved = program.valueOf(program.functions.get(definition), first);
      return !carriesTensors(first->getType()) ||
             (moved.place == Place::Host && (moved.number.hasVarying() || TorchCall::of(first)));
    });
  });
}

/// The text of the device to use; empty after a refusal.
std::string chooseDevice(Draft &draft, const DeviceLiteral &literal) {
  SmallVector<const ValueDecl *> devices;
  SmallVector<const ValueDecl *> inputs;
  for (const ValueDecl *variable : visibleAt(draft.program, draft.function, literal.literal)) {
    if (isDevice(variable->getType()) &&
        (!startsAsCpu(draft, variable) || isa<ParmVarDecl>(variable) || isChanged(draft, variable)))
      devices.push_back(variable);
    else if (isa<ParmVarDecl>(variable) && isTensor(variable->getType()) &&
             !draft.function.moved.contains(variable) && !isTestedAround(draft, literal, variable))
      inputs.push_back(variable);
  }
  if (devices.size() == 1) {
    const StringRef name = identifierOf(devices.front());
    if (startsAsCpu(draft, devices.front()))
      draft.risk(fmt::format("`{}` is the CPU unless it is set", name));
    else if (!name.trim('_').equals_insensitive("device") &&
             !runsModel(draft.program, devices.front()))
      draft.risk(fmt::format("nothing shows that `{}` is where the model runs", name));
    return name.str();
  }
  if (inputs.empty() || (!devices.empty() && !isEntryPoint(draft.function.decl))) {
    draft.refuse(devices.empty() ? "there is no `Device` in scope, and no input that is on one"
                                 : "there are several devices in scope");
    return "";
  }
  const StringRef input = identifierOf(inputs.front());
  if (mayBeUndefined(draft, inputs.front()))
    draft.risk(fmt::format("`{}` may be undefined, and then has no device", input));
  if (inputs.size() > 1 || !isEntryPoint(draft.function.decl) || goesToHost(draft, inputs.front()))
    draft.risk(fmt::format("`{}` may be on the host, or on another device", input));
  return input.str() + ".device()";
}

} // namespace

Fix useDeviceInScope(const Program &program, const DeviceLiteral &literal) {
  if (!literal.function || !literal.acceptsDevice || literal.hasFallback)
    return {};
  Draft draft(program, *literal.function, literal.literal);
  const std::string device = chooseDevice(draft, literal);
  if (llvm::any_of(program.deviceLiterals, [](const DeviceLiteral &l) { return l.picksIndex; }))
    draft.risk("the file names a particular GPU, which may be deliberate");
  if (const std::optional<TorchCall> call = TorchCall::of(literal.literal))
    draft.replace({call->location(), call->expr->getEndLoc()}, fmt::format("to({})", device));
  else
    draft.replace(literal.range, device);
  return draft.finish(fmt::format("use `{}`", device), "it is the only device in play here");
}

} // namespace tidy::cxx
