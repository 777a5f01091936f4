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

bool namesAccelerator(const Expr *device) {
  device = written(device);
  if (const auto *text = dyn_cast<StringLiteral>(device))
    return text->isOrdinary() && isOneOf(text->getString(), {"cuda", "cuda:0", "xla"});
  if (const auto *conversion = dyn_cast<CXXFunctionalCastExpr>(device))
    return namesAccelerator(conversion->getSubExpr());
  if (const auto *construct = dyn_cast<CXXConstructExpr>(device))
    return construct->getNumArgs() > 0 && namesAccelerator(construct->getArg(0)) &&
           (construct->getNumArgs() == 1 || construct->getArg(1)->isDefaultArgument());
  // Where there is no GPU, the code that names one did not run.
  if (const auto *choice = dyn_cast<ConditionalOperator>(device)) {
    const auto *test = dyn_cast<CallExpr>(written(choice->getCond()));
    return test && identifierOf(test->getDirectCallee()) == "is_available" &&
           isWithin(test->getDirectCallee(), "torch::cuda") &&
           namesAccelerator(choice->getTrueExpr());
  }
  return isOneOf(enumeratorOf(device), {"CUDA", "XLA"});
}

bool isAccelerator(const Draft &draft, const ValueDecl *device) {
  const auto *variable = dyn_cast<VarDecl>(device);
  if (!variable || isa<ParmVarDecl>(variable) || variable->getType()->isReferenceType() ||
      !variable->getInit() || !namesAccelerator(variable->getInit()))
    return false;
  const source::Variable *local = draft.routine.codeOf(variable).variable;
  return variable->getType().isConstQualified() ||
         (local && local->exposure.empty() &&
          llvm::all_of(draft.usesOf(variable), [&](const DeclRefExpr *use) {
            const auto *read =
                dyn_cast_or_null<ImplicitCastExpr>(draft.function.parents.getParent(use));
            return read && (read->isPRValue() || read->getType().isConstQualified());
          }));
}

/// The call that makes a tensor on this device, or moves one there.
const source::Code &placingCall(const Draft &draft, const DeviceLiteral &literal) {
  const Stmt *stmt = literal.literal;
  while (isa_and_nonnull<Expr>(stmt) && !isTensor(cast<Expr>(stmt)->getType()))
    stmt = draft.parentOf(stmt);
  return draft.codeOf(stmt);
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
    draft.settle(Precondition::SameDevice,
                 isAccelerator(draft, devices.front()) ? ""
                 : startsAsCpu(draft, devices.front())
                     ? fmt::format("`{}` is the CPU unless it is set", name)
                     : source::doubtAboutDevice(name));
    return name.str();
  }
  if (inputs.empty() || (!devices.empty() && !isEntryPoint(draft.function.decl))) {
    draft.refuse(devices.empty() ? "there is no `Device` in scope, and no input that is on one"
                                 : "there are several devices in scope");
    return "";
  }
  const StringRef input = identifierOf(inputs.front());
  source::proveDeviceOfInput(draft, placingCall(draft, literal), input,
                             inputs.size() == 1 && isEntryPoint(draft.function.decl));
  if (mayBeUndefined(draft, inputs.front()))
    draft.risk(fmt::format("`{}` may be undefined, and then has no device", input));
  return input.str() + ".device()";
}

} // namespace

Fix useDeviceInScope(const Program &program, const DeviceLiteral &literal) {
  if (!literal.function || !literal.acceptsDevice || literal.hasFallback)
    return {};
  Draft draft(program, *literal.function, literal.literal);
  const std::string device = chooseDevice(draft, literal);
  // The compiler will check that.
  draft.settle(Precondition::TakesDevice);
  if (llvm::any_of(program.deviceLiterals, [](const DeviceLiteral &l) { return l.picksIndex; }))
    draft.risk("the file names a particular GPU, which may be deliberate");
  if (const std::optional<TorchCall> call = TorchCall::of(literal.literal))
    draft.replace({call->location(), call->expr->getEndLoc()}, fmt::format("to({})", device));
  else
    draft.replace(literal.range, device);
  return draft.finish(fmt::format("use `{}`", device), Claim::Device);
}

} // namespace tidy::cxx
