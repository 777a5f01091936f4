// Sends each call to its rule, and follows those of the user's functions.

#include "passes/cxx/Evaluator.h"

#include "clang/AST/DeclTemplate.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace tidy::cxx {
namespace {

bool isOutput(const ParmVarDecl *parameter) {
  return parameter->getType()->isLValueReferenceType() &&
         !parameter->getType().getNonReferenceType().isConstQualified();
}

/// The user's `forward` that a call of it, or of a `ModuleHolder`, runs.
const FunctionDecl *forwardBehind(const FunctionDecl *callee) {
  const auto *holder = dyn_cast<ClassTemplateSpecializationDecl>(callee->getParent());
  if (!holder || identifierOf(holder) != "ModuleHolder")
    return callee->getDefinition();
  const CXXRecordDecl *module = holder->getTemplateArgs()[0].getAsType()->getAsCXXRecordDecl();
  SmallVector<const FunctionDecl *> found;
  if (module && module->hasDefinition() && !isLibrary(module))
    llvm::copy_if(module->methods(), std::back_inserter(found), isForward);
  return found.size() == 1 ? found.front()->getDefinition() : nullptr;
}

bool isOnThis(const Expr *call) {
  const auto *method = dyn_cast<CXXMemberCallExpr>(call);
  return method && isa<CXXThisExpr>(method->getImplicitObjectArgument()->IgnoreParenImpCasts());
}

} // namespace

SmallVector<Value> Evaluator::valuesOf(ArrayRef<const Expr *> exprs) const {
  return llvm::map_to_vector(exprs, [&](const Expr *expr) { return valueOf(expr); });
}

SmallVector<Value> Evaluator::valuesWithDefaults(const Expr *call,
                                                 ArrayRef<const Expr *> arguments) {
  SmallVector<Value> values = valuesOf(arguments);
  if (llvm::none_of(arguments, llvm::IsaPred<CXXDefaultArgExpr>))
    return values;
  auto defaults = std::make_unique<Frame>(function);
  Evaluator inner(dataflow, *defaults);
  for (auto [argument, value] : llvm::zip(arguments, values))
    if (const auto *implied = dyn_cast<CXXDefaultArgExpr>(argument);
        implied && anyWithin(implied->getExpr(), llvm::IsaPred<CallExpr>)) {
      inner.runDefault(implied->getExpr(), false);
      value = inner.valueOf(implied->getExpr());
    }
  if (!defaults->parts.empty())
    frame.defaults[call] = std::move(defaults);
  return values;
}

Value Evaluator::evaluateCall(const CallExpr *call) {
  if (const std::optional<Assignment> assignment = asAssignment(call)) {
    followLibrary(call);
    Value value = valueOf(assignment->source);
    const Expr *target = written(assignment->target);
    const auto *tied = dyn_cast<CallExpr>(target);
    if (tied && identifierOf(tied->getDirectCallee()) == "tie") {
      for (auto [index, part] : llvm::enumerate(argumentsOf(tied)))
        assign(part, memberOf(value, index, part->getType()));
    } else if (target->isLValue()) {
      assign(target, value);
    } else if (valueOf(target).place == Place::Host && value.place == Place::Device) {
      note(call, {Event::Copy, assignment->source});
    }
    return value;
  }
  const FunctionDecl *callee = call->getDirectCallee();
  if (isForward(callee))
    return callForward(call);
  if (const std::optional<TorchCall> torchCall = TorchCall::of(call)) {
    followLibrary(call);
    return callTorch(*torchCall);
  }

  SmallVector<const FunctionDecl *, 1> bodies = dataflow.functions.implementationsOf(callee);
  // Through a `std::function` or a pointer.
  if (bodies.empty() && (!callee || callee->getOverloadedOperator() == OO_Call))
    if (const FunctionDecl *held = valueOf(callee ? receiverOf(call) : call->getCallee()).callable)
      bodies = dataflow.functions.bodiesOfCallable(held);
  if (bodies.empty())
    return callee && (isLibrary(callee) || callee->getBuiltinID()) ? callLibrary(call)
                                                                   : callOpaque(call);
  const SmallVector<Value> arguments = valuesWithDefaults(call, argumentsOf(call));
  Value result;
  for (const FunctionDecl *body : bodies)
    result.join(callUser(call, body, arguments));
  return result;
}

Value Evaluator::callForward(const CallExpr *call) {
  const SmallVector<Value> arguments = valuesOf(argumentsOf(call));
  for (const Value &argument : arguments)
    reachDevice(argument.extent);
  // A tensor that stays on the host beside others that do not, such as a list of lengths, is meant
  // to. If all are on the host, the program has not been moved yet.
  const bool usesDevice =
      llvm::any_of(arguments, [](const Value &v) { return v.place > Place::Host; });
  if (const FunctionDecl *definition = forwardBehind(call->getDirectCallee()))
    for (auto [parameter, argument] : llvm::zip(definition->parameters(), arguments))
      if (carriesTensors(parameter->getType()))
        dataflow.remember(parameter,
                          {usesDevice ? argument.place : Place::Unknown, argument.element});
  return carriesTensors(call->getType())
             ? Value{.place = Place::Device, .element = Element::Unknown, .shape = Shape(call)}
             : Value();
}

Value Evaluator::callUser(const Expr *call, const FunctionDecl *definition,
                          ArrayRef<Value> arguments) {
  const CXXRecordDecl *closure = closureOf(definition);
  State entry;
  for (const auto &[slot, value] : state) {
    const bool isCaptured =
        closure && llvm::any_of(closure->captures(), [&](const LambdaCapture &capture) {
          return capture.capturesVariable() ? capture.getCapturedVar() == slot.variable
                                            : !slot.variable;
        });
    if (isCaptured || (!slot.variable && isOnThis(call)))
      entry[slot] = value;
  }
  for (auto [index, parameter] : llvm::enumerate(definition->parameters())) {
    Value &value = entry[{parameter}];
    if (index < arguments.size())
      value = arguments[index];
    if (value.place == Place::Unset && isDevice(parameter->getType()))
      value = Value::unknown(parameter->getType());
    value.shape = value.shape.renamed(Shape(parameter));
  }

  const Frame *callee = dataflow.enter(definition, std::move(entry), call->getExprLoc());
  if (!callee) {
    Value result = Value::unknown(call->getType());
    // A number that is made from a counter may vary with it.
    if (call->getType()->isArithmeticType())
      for (const Value &argument : arguments)
        result.number.add(argument.number);
    return result;
  }
  frame.callees[call].push_back(callee);
  copyBack(call, *callee);
  Value result = callee->result;
  result.shape = result.shape.renamed(Shape(call));
  return result;
}

/// Applies what the callee did to references, captures and the fields of `*this`.
void Evaluator::copyBack(const Expr *call, const Frame &callee) {
  const FunctionDecl *definition = callee.function.decl;
  for (auto [slot, value] : callee.exit) {
    auto before = callee.entry.find(slot);
    if (before != callee.entry.end() && before->second == value)
      continue;
    value.shape = value.shape.renamed(Shape::unknown());
    const auto *parameter = dyn_cast_or_null<ParmVarDecl>(slot.variable);
    const auto *direct = dyn_cast<CallExpr>(call);
    if (parameter && parameter->getDeclContext() == definition) {
      const unsigned index = parameter->getFunctionScopeIndex();
      if (!slot.field && isOutput(parameter) && direct && direct->getCalleeDecl() &&
          !isLibrary(direct->getCalleeDecl()) && index < argumentsOf(direct).size())
        assign(argumentsOf(direct)[index], value);
    } else if (slot.variable ? closureOf(definition) && state.contains(slot)
                             : closureOf(definition) || isOnThis(call)) {
      state[slot] = value;
    }
  }
}

/// A function of the user's that is defined in another file.
Value Evaluator::callOpaque(const CallExpr *call) {
  const FunctionDecl *callee = call->getDirectCallee();
  Value inputs;
  for (const Value &argument : valuesOf(argumentsOf(call)))
    inputs.join(argument);
  // Nothing tells a free function such as `load_image(path)` of a device.
  const bool staysOnHost =
      inputs.place == Place::Host ||
      (inputs.place == Place::Unset && callee && !receiverOf(call) &&
       llvm::none_of(call->arguments(), [](const Expr *argument) {
         return derivesFrom(argument->getType()->getAsCXXRecordDecl(), "torch::nn");
       }));
  auto produced = [&](QualType type) {
    Value value = Value::unknown(type);
    if (staysOnHost && carriesTensors(type))
      value.place = Place::Host;
    return value;
  };
  if (callee)
    for (auto [parameter, argument] : llvm::zip(callee->parameters(), argumentsOf(call)))
      if (isOutput(parameter) && valueOf(argument).place == Place::Unset)
        assign(argument, produced(argument->getType()));
  return produced(call->getType());
}

} // namespace tidy::cxx
