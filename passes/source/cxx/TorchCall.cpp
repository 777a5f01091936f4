#include "passes/source/cxx/TorchCall.h"

namespace tidy::cxx {
namespace {

StringRef functionFor(OverloadedOperatorKind op, bool isUnary) {
  // clang-format off
  switch (op) {
  case OO_Plus: case OO_PlusEqual: return "add";
  case OO_Minus: case OO_MinusEqual: return isUnary ? "neg" : "sub";
  case OO_Star: case OO_StarEqual: return "mul";
  case OO_Slash: case OO_SlashEqual: return "div";
  case OO_Amp: case OO_AmpEqual: return "bitwise_and";
  case OO_Pipe: case OO_PipeEqual: return "bitwise_or";
  case OO_Caret: case OO_CaretEqual: return "bitwise_xor";
  case OO_Percent: return "remainder";
  case OO_Tilde: return "bitwise_not";
  case OO_Less: return "lt";
  case OO_LessEqual: return "le";
  case OO_Greater: return "gt";
  case OO_GreaterEqual: return "ge";
  case OO_EqualEqual: return "eq";
  case OO_ExclaimEqual: return "ne";
  case OO_Subscript: return "[]";
  case OO_LessLess: return "<<";
  default: return "";
  }
  // clang-format on
}

bool worksOnTensors(const CallExpr *call, const FunctionDecl *callee) {
  if (const auto *method = dyn_cast<CXXMethodDecl>(callee))
    return isOneOf(identifierOf(method->getParent()), {"Tensor", "TensorBase"});
  if (isWithin(callee, "torch::data"))
    return false;
  // The operators of torch's containers and iterators are no tensor operations.
  const bool isOperator =
      callee->isOverloadedOperator() && callee->getOverloadedOperator() != OO_LessLess;
  auto counts = [&](QualType type) { return isOperator ? isTensor(type) : carriesTensors(type); };
  return counts(call->getType()) ||
         llvm::any_of(call->arguments(), [&](const Expr *e) { return counts(e->getType()); });
}

} // namespace

std::optional<TorchCall> TorchCall::of(const Stmt *stmt) {
  if (const auto *expr = dyn_cast_or_null<Expr>(stmt))
    stmt = written(expr);
  const auto *call = dyn_cast_or_null<CallExpr>(stmt);
  const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
  if (!callee || !isTorch(callee) || !worksOnTensors(call, callee))
    return std::nullopt;

  TorchCall result{call, identifierOf(callee)};
  if (const auto *op = dyn_cast<CXXOperatorCallExpr>(call)) {
    result.name = functionFor(op->getOperator(), op->getNumArgs() == 1);
    result.isInPlace = op->isAssignmentOp();
  } else if (!result.name.ends_with("__")) {
    result.isInPlace = result.name.consume_back("_");
  }
  if (result.name.empty())
    return std::nullopt;
  if (const Expr *receiver = receiverOf(call))
    result.arguments.push_back({"self", receiver});
  for (auto [parameter, argument] : llvm::zip(callee->parameters(), argumentsOf(call)))
    if (!argument->isDefaultArgument())
      result.arguments.push_back({identifierOf(parameter), argument});
  return result;
}

const Expr *TorchCall::argument(StringRef parameter) const {
  const auto *found =
      llvm::find_if(arguments, [&](const Argument &a) { return a.parameter == parameter; });
  return found == arguments.end() ? nullptr : found->expr;
}

const Expr *TorchCall::argument(size_t position) const {
  return position < arguments.size() ? arguments[position].expr : nullptr;
}

SmallVector<const Expr *> TorchCall::indices() const {
  SmallVector<const Expr *> entries;
  if (name != "index" && name != "index_put")
    return entries;
  const Expr *list = written(argument(1));
  // `ArrayRef` and `List` are built from the braces by a constructor.
  if (const auto *construct = dyn_cast_or_null<CXXConstructExpr>(list);
      construct && construct->getNumArgs() == 1)
    list = written(construct->getArg(0));
  if (const auto *braces = dyn_cast_or_null<InitListExpr>(list))
    for (const Expr *entry : braces->inits())
      entries.push_back(written(entry));
  else if (list)
    entries.push_back(list);
  return entries;
}

std::optional<ScalarRead> ScalarRead::of(const Expr *expr) {
  expr = written(expr);
  const auto *method = dyn_cast_or_null<CXXMemberCallExpr>(expr);
  const bool converts = method && isTorchType(method->getObjectType(), "Scalar") &&
                        identifierOf(method->getMethodDecl()).starts_with("to");
  const std::optional<TorchCall> call =
      TorchCall::of(converts ? method->getImplicitObjectArgument() : expr);
  if (!call || !isOneOf(call->name, {"item", "is_nonzero"}) || !expr->getType()->isArithmeticType())
    return std::nullopt;
  return ScalarRead{expr, call->argument(0)};
}

} // namespace tidy::cxx
