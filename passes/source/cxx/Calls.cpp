// Calls of the user's functions, of torch's and of the standard library's.
#include "passes/source/cxx/Lowering.h"

#include "llvm/ADT/StringSwitch.h"

namespace tidy::cxx {
namespace {

/// The user's `forward` that a call of it, or of a `ModuleHolder`, runs.
const CXXMethodDecl *forwardBehind(const CXXMethodDecl *called) {
  const CXXRecordDecl *module = identifierOf(called->getParent()) == "ModuleHolder"
                                    ? classArgumentOf(called->getParent(), 0)
                                    : nullptr;
  if (!module || !module->hasDefinition() || isLibrary(module))
    return isLibrary(called) ? nullptr : called;
  SmallVector<const CXXMethodDecl *> found;
  llvm::copy_if(module->methods(), std::back_inserter(found), isForward);
  return found.size() == 1 ? found.front() : nullptr;
}

bool drawsRandomNumber(const FunctionDecl *function) {
  const auto *own = dyn_cast<CXXMethodDecl>(function);
  if (!own)
    return isOneOf(identifierOf(function), {"rand", "random", "rand_r", "drand48", "lrand48"});
  const StringRef owner = identifierOf(own->getParent());
  return own->getOverloadedOperator() == OO_Call && isWithin(own, "std") &&
         (owner.ends_with("_distribution") || owner.ends_with("_engine") ||
          owner == "random_device");
}

/// By a library other than torch, which calls a tensor's `<<`.
bool printsTensors(const CallExpr *call) {
  const FunctionDecl *function = call->getDirectCallee();
  return llvm::any_of(call->arguments(), [&](const Expr *argument) {
    const CXXRecordDecl *record = argument->getType()->getAsCXXRecordDecl();
    if (identifierOf(function) == "streamed" && isWithin(function, "fmt"))
      return isTensor(argument->getType());
    return identifierOf(function).starts_with("copy") &&
           identifierOf(record) == "ostream_iterator" &&
           identifierOf(classArgumentOf(record, 0)) == "Tensor" &&
           isTorch(classArgumentOf(record, 0));
  });
}

bool isOfCuda(const Decl *decl) {
  return isWithin(decl, "c10::cuda") || isWithin(decl, "at::cuda");
}

/// Whether options only name a device and a type, and do not ask for a gradient.
bool isPlainOptions(const Expr *options) {
  const auto *call = dyn_cast<CallExpr>(written(options));
  if (!call || !isTorch(call->getDirectCallee()))
    return isa<CXXTemporaryObjectExpr>(written(options));
  const StringRef name = identifierOf(call->getDirectCallee());
  return name == "options" || (isOneOf(name, {"dtype", "device"}) &&
                               (!receiverOf(call) || isPlainOptions(receiverOf(call))));
}

bool mayDropLast(const FunctionDecl *function) {
  return !function || anyWithin(function->getBody(), [](const Stmt *stmt) {
    const auto *field = dyn_cast<MemberExpr>(stmt);
    const auto *variable =
        isa<DeclRefExpr>(stmt) ? dyn_cast<VarDecl>(cast<DeclRefExpr>(stmt)->getDecl()) : nullptr;
    if (field)
      return identifierOf(field->getMemberDecl()) == "drop_last" ||
             isTorchType(field->getType(), "DataLoaderOptions");
    return variable && !variable->isLocalVarDecl() &&
           isTorchType(variable->getType(), "DataLoaderOptions");
  });
}

SourceLocation nameOf(const CallExpr *call) {
  const auto *op = dyn_cast<CXXOperatorCallExpr>(call);
  return op ? op->getOperatorLoc() : call->getCallee()->IgnoreParenImpCasts()->getExprLoc();
}

} // namespace

void Lowering::callee(const FunctionDecl *function, SourceRange at) {
  if (isLibrary(function) || function->isDependentContext()) {
    const bool isMissing = !isLibrary(function);
    const CXXRecordDecl *closure = closureOf(function);
    leaf(Kind::Opaque,
         !isMissing ? at
         : closure  ? closure->getLocation()
                    : function->getLocation(),
         !isMissing || !(mayHandleTensors(function) || closure ||
                         anyWithin(function->getBody(), llvm::IsaPred<CallExpr>))
             ? ""
         : closure ? "generic lambda"
                   : "template");
    return;
  }
  resolve(leaf(Kind::Name, at, keep(identifierOf(function))), function);
}

source::Node &Lowering::method(const Expr *receiver, const CallExpr *expr, StringRef word) {
  const size_t mark = tree.mark();
  expression(receiver);
  return make(
      Kind::Attribute, mark,
      {expr->getBeginLoc(), isa<CXXOperatorCallExpr>(expr) ? receiver->getEndLoc() : nameOf(expr)},
      word);
}

void Lowering::arguments(ArrayRef<const Expr *> all) {
  llvm::for_each(all, [&](const Expr *argument) { expression(argument); });
}

source::Node &Lowering::library(StringRef path, const Expr *expr, ArrayRef<const Expr *> given) {
  const size_t mark = tree.mark();
  const auto *called = dyn_cast<CallExpr>(expr);
  leaf(Kind::Library,
       called && !receiverOf(called) && !isa<CXXOperatorCallExpr>(called)
           ? called->getCallee()->getSourceRange()
       : called ? nameOf(called)
                : expr->getBeginLoc(),
       path);
  for (const Expr *argument : given)
    if (argument && !argument->isDefaultArgument())
      expression(argument);
  return make(Kind::Call, mark, expr->getSourceRange());
}

void Lowering::userCall(const CallExpr *expr, const FunctionDecl *function) {
  const size_t mark = tree.mark();
  const Expr *receiver = receiverOf(expr);
  const auto *own = dyn_cast<CXXMethodDecl>(function);
  const auto *named = dyn_cast<MemberExpr>(expr->getCallee()->IgnoreParenImpCasts());
  if (receiver && own->isInstance() && !closureOf(function))
    resolve(method(receiver, expr,
                   function->getOverloadedOperator() == OO_Call
                       ? "__call__"
                       : keep(function->getNameAsString())),
            function, own->isVirtual() && !(named && named->hasQualifier()));
  else if (receiver && closureOf(function))
    expression(receiver);
  else
    callee(function, nameOf(expr));
  arguments(argumentsOf(expr));
  make(Kind::Call, mark, expr->getSourceRange());
}

void Lowering::forwardCall(const CallExpr *expr) {
  const size_t mark = tree.mark();
  expression(receiverOf(expr));
  tree.top().declared = Declared::Model;
  Node &node = make(Kind::Attribute, mark,
                    {expr->getBeginLoc(),
                     isa<CXXOperatorCallExpr>(expr) ? receiverOf(expr)->getEndLoc() : nameOf(expr)},
                    "forward");
  const CXXMethodDecl *own = forwardBehind(cast<CXXMethodDecl>(expr->getDirectCallee()));
  if (own)
    resolve(node, own, own->isVirtual());
  arguments(argumentsOf(expr));
  make(Kind::Call, mark, expr->getSourceRange());
}

/// `x.index({...})` and `x.index_put_({...}, v)`.
void Lowering::indexing(const TorchCall &torch) {
  const size_t mark = tree.mark();
  const StringRef word = keep(identifierOf(torch.expr->getDirectCallee()));
  expression(torch.argument(0));
  const SmallVector<const Expr *> indices = torch.indices();
  arguments(indices);
  make(Kind::Subscript, mark, torch.expr->getSourceRange(), word).declared = Declared::Tensor;
  if (torch.name == "index")
    return;
  expression(torch.argument(2));
  make(Kind::Assign, mark, torch.expr->getSourceRange(), word).flags |=
      torch.arguments.size() != 3 || !torch.isInPlace ? source::Impure : 0;
}

bool Lowering::torchOperator(const TorchCall &torch) {
  const auto *op = dyn_cast<CXXOperatorCallExpr>(torch.expr);
  if (!op)
    return false;
  const ArrayRef<const Expr *> operands(op->getArgs(), op->getNumArgs());
  const StringRef word = getOperatorSpelling(op->getOperator());
  const std::optional<TorchCall> target = TorchCall::of(operands.front());
  if (torch.name == "<<")
    library("print", op, operands);
  else if (torch.name == "[]")
    over(Kind::Subscript, op, operands, isTensor(written(operands[1])->getType()) ? "[]" : "");
  else if (torch.isInPlace && target && target->name == "index")
    over(Kind::Opaque, op, operands, word).flags |= source::Impure;
  else if (torch.isInPlace)
    over(Kind::AugAssign, op, operands, word.drop_back());
  else
    over(operands.size() == 1   ? Kind::Unary
         : op->isComparisonOp() ? Kind::Compare
                                : Kind::Binary,
         op, operands, word);
  return true;
}

void Lowering::torchCall(const TorchCall &torch) {
  const CallExpr *expr = torch.expr;
  const FunctionDecl *function = expr->getDirectCallee();
  const Expr *receiver = receiverOf(expr);
  const size_t mark = tree.mark();
  if (torchOperator(torch))
    return;
  if (!torch.indices().empty() && torch.argument(torch.name == "index" ? 1 : 2))
    return indexing(torch);
  const StringRef attribute =
      llvm::StringSwitch<StringRef>(torch.name)
          .Cases("device", "options", "is_cuda", "is_cpu", "is_xla", torch.name)
          .Cases("dtype", "scalar_type", "dtype")
          .Cases("sizes", "sym_sizes", "shape")
          .Default("");
  if (receiver && (!attribute.empty() || torch.name == "defined")) {
    expression(receiver);
    if (attribute.empty())
      leaf(Kind::Constant, {}, "None");
    make(attribute.empty() ? Kind::Compare : Kind::Attribute, mark, expr->getSourceRange(),
         attribute.empty() ? "is not" : keep(attribute));
    return;
  }
  if (!receiver && isOneOf(torch.name, {"str", "Join", "print"})) {
    library("print", expr, argumentsOf(expr));
    return withImplied(expr, mark);
  }
  const StringRef word = keep(identifierOf(function));
  const StringRef space = isWithin(function, "torch::fft")       ? "torch.fft."
                          : isWithin(function, "torch::linalg")  ? "torch.linalg."
                          : isWithin(function, "torch::special") ? "torch.special."
                                                                 : "torch.";
  if (receiver)
    method(receiver, expr, word.starts_with("sym_") ? word.drop_front(4) : word);
  else
    leaf(Kind::Library, expr->getCallee()->getSourceRange(),
         llvm::StringSwitch<StringRef>(torch.name)
             .Case("clip_grad_norm", "torch.nn.utils.clip_grad_norm")
             .Cases("backward", "grad", keep("torch.autograd." + word))
             .Case("pickle_save", "torch.save")
             .Default(keep(space + word)));
  // The options of these may say `inplace`, and a factory's may ask for a gradient.
  bool isPlain = !isWithin(function, "torch::nn") || torch.arguments.size() == 1 ||
                 !(torch.has(Trait::Elementwise) || torch.has(Trait::Random));
  for (const TorchCall::Argument &argument :
       ArrayRef(torch.arguments).drop_front(receiver ? 1 : 0)) {
    const size_t own = tree.mark();
    expression(argument.expr);
    const StringRef text = tree.top().text();
    tree.make(Kind::Keyword, own, text, keep(argument.parameter)).flags = source::Positional;
    isPlain &= !isTorchType(written(argument.expr)->getType(), "TensorOptions") ||
               isPlainOptions(argument.expr);
  }
  make(Kind::Call, mark, expr->getSourceRange()).flags |= isPlain ? 0 : source::Impure;
}

/// Torch's classes other than the tensor.
bool Lowering::torchClassCall(const CallExpr *expr) {
  const FunctionDecl *function = expr->getDirectCallee();
  const StringRef word = identifierOf(function);
  const Expr *receiver = receiverOf(expr);
  const ArrayRef<const Expr *> given = argumentsOf(expr);
  const CXXRecordDecl *owner = asInvocation(expr).owner;
  const size_t mark = tree.mark();
  if (isTorchType(expr->getType(), "TensorOptions")) {
    SmallVector<const Expr *> parts = {receiver};
    if (isOneOf(word, {"device", "dtype"}))
      llvm::append_range(parts, given);
    library("torch.TensorOptions", expr, parts);
  } else if (receiver && isDevice(receiver->getType()) && word == "type") {
    over(Kind::Convert, expr, receiver);
  } else if (receiver && isDevice(receiver->getType()) && word.starts_with("is_")) {
    over(Kind::Attribute, expr, receiver, keep(word));
  } else if (isWithin(function, "torch::cuda") || word == "get_warnAlways" || word == "hasCUDA") {
    library(keep((word == "get_warnAlways" ? "torch." : "torch.cuda.") +
                 (word == "hasCUDA" ? "is_available" : word)),
            expr, given);
  } else if (receiver && identifierOf(owner) == "CUDAGraph" && !word.empty()) {
    method(receiver, expr, keep(word));
    make(Kind::Call, mark, expr->getSourceRange());
  } else if (isOfCuda(function) && !receiver && !word.empty()) {
    library(keep("torch.cuda." + word), expr, given);
  } else if (isOneOf(word, {"register_buffer", "register_parameter"}) && given.size() > 1) {
    library("torch.nn.Buffer", expr, given[1]);
  } else if (word == "irange") {
    library("range", expr, given);
  } else if (isOneOf(word, {"save", "save_to"})) {
    library("torch.save", expr, given);
  } else if (isOneOf(word, {"def", "impl"}) && identifierOf(owner) == "Library" && open.function &&
             !identifierOf(open.function).contains("_CPU_") &&
             !identifierOf(open.function).contains("_Meta_")) {
    library("torch.library.impl", expr, given);
  } else if (word == "make_data_loader") {
    leaf(Kind::Library, expr->getCallee()->getSourceRange(), "torch.utils.data.DataLoader");
    over(Kind::Opaque, expr, given, "none");
    over(Kind::Opaque, expr, {});
    leaf(Kind::Constant, {}, mayDropLast(open.function) ? "True" : "False");
    make(Kind::Keyword, mark + 3, {}, "drop_last");
    make(Kind::Call, mark, expr->getSourceRange());
  } else if (receiver && ((derivesFrom(owner, "torch::optim", "Optimizer") && word == "step") ||
                          ((derivesFrom(owner, "torch::nn", "Module") ||
                            derivesFrom(owner, "torch::jit", "Module")) &&
                           isOneOf(word, {"to", "parameters", "buffers"})))) {
    method(receiver, expr, keep(word));
    for (const Expr *argument : given)
      if (!argument->isDefaultArgument())
        expression(argument);
    make(Kind::Call, mark, expr->getSourceRange());
  } else {
    return false;
  }
  return true;
}

/// What a library calls of the user's code, though no call of it is written. The node since the
/// mark becomes the first of several.
void Lowering::withImplied(const Expr *expr, size_t mark) {
  const SmallVector<const FunctionDecl *, 1> implied = functions.operatorsBehind(expr);
  if (implied.empty())
    return;
  const size_t own = tree.mark();
  leaf(Kind::Library, {}, "std.generic");
  for (const FunctionDecl *function : implied)
    callee(function, expr->getExprLoc());
  make(Kind::Call, own, expr->getSourceRange()).flags |= source::Impure;
  make(Kind::Opaque, mark, expr->getSourceRange(), "first");
}

void Lowering::emplacement(const Emplacement &made, const Expr *expr) {
  const size_t mark = tree.mark();
  const SmallVector<const FunctionDecl *, 1> fitting = functions.constructorsFor(made);
  if (isThread(made.record)) {
    library("std.thread", expr, made.arguments);
  } else if (made.record->isAggregate() && !isLibrary(made.record) && !made.isPacked) {
    aggregate(made.record, made.arguments, expr->getSourceRange());
  } else if (fitting.empty()) {
    over(Kind::Opaque, expr, made.arguments);
  } else {
    // Any that fits may be the one.
    for (const FunctionDecl *constructor : fitting) {
      const size_t own = tree.mark();
      callee(constructor, expr->getExprLoc());
      arguments(made.isPacked ? made.arguments.take_back() : made.arguments);
      make(Kind::Call, own, expr->getSourceRange());
    }
    destroy(context.getRecordType(made.record), expr->getExprLoc());
    make(Kind::Opaque, mark, expr->getSourceRange(), "first");
  }
  declare(tree.top(), context.getRecordType(made.record));
}

bool Lowering::containerCall(const CallExpr *expr) {
  const FunctionDecl *function = expr->getDirectCallee();
  const OverloadedOperatorKind op = function->getOverloadedOperator();
  const StringRef word = identifierOf(function);
  const Expr *receiver = receiverOf(expr);
  const ArrayRef<const Expr *> given = argumentsOf(expr);
  const StringRef owner = identifierOf(asInvocation(expr).owner);
  const bool holdsOne =
      owner.contains("optional") || owner.contains("_ptr") || owner == "ModuleHolder";
  const Emplacement made = asEmplacement(expr);
  const size_t mark = tree.mark();
  auto item = [&] { made.record ? emplacement(made, expr) : expression(given.back()); };
  if (!receiver)
    return false;
  if (holdsOne && (isOneOf(word, {"get", "value"}) || op == OO_Arrow || op == OO_Star)) {
    over(Kind::Convert, expr, receiver, op == OO_Arrow ? "->" : "*").flags |= source::Unsure;
  } else if ((holdsOne && word == "has_value") ||
             ((holdsOne || owner == "function") && isa<CXXConversionDecl>(function))) {
    expression(receiver);
    leaf(Kind::Constant, {}, "None");
    make(Kind::Compare, mark, expr->getSourceRange(), "is not");
  } else if (isOneOf(word, {"reset", "clear"}) && given.empty() && namedBy(receiver)) {
    expression(receiver);
    leaf(Kind::Constant, {}, "None");
    make(Kind::Assign, mark, expr->getSourceRange()).flags |= source::Impure;
  } else if (holdsOne && word == "emplace" && (made.record || !given.empty())) {
    expression(receiver);
    item();
    make(Kind::Assign, mark, expr->getSourceRange()).flags |= source::Impure;
  } else if (isOneOf(word, {"size", "length"}) && expr->getType()->isIntegerType()) {
    library("len", expr, receiver);
  } else if ((op == OO_Subscript || word == "at") && given.size() == 1) {
    over(Kind::Subscript, expr, {receiver, given.front()}).flags |= source::Impure;
  } else if ((word.contains("emplace") || word.starts_with("push") || word == "insert") &&
             (made.record || !given.empty())) {
    method(receiver, expr, "append");
    item();
    make(Kind::Call, mark, expr->getSourceRange()).flags |= source::Impure;
  } else if (op == OO_Call &&
             (owner == "function" || owner == "packaged_task" || owner == "_Bind")) {
    expression(receiver);
    arguments(given);
    make(Kind::Call, mark, expr->getSourceRange());
  } else {
    return false;
  }
  withImplied(expr, mark);
  return true;
}

bool Lowering::standardCall(const CallExpr *expr) {
  const FunctionDecl *function = expr->getDirectCallee();
  const StringRef word = identifierOf(function);
  const ArrayRef<const Expr *> given = argumentsOf(expr);
  const TemplateArgumentList *instance = function->getTemplateSpecializationArgs();
  const bool isOnNumbers =
      llvm::all_of(given, [](const Expr *each) { return each->getType()->isArithmeticType(); });
  const size_t mark = tree.mark();
  const bool readsClock = isOneOf(word, {"now", "clock", "clock_gettime", "gettimeofday"});
  if (receiverOf(expr) && !drawsRandomNumber(function) && !readsClock && !printsTensors(expr))
    return false;
  if (drawsRandomNumber(function)) {
    library("random.random", expr, {}).flags |= source::Impure;
  } else if (readsClock) {
    library("time.time", expr, {});
  } else if (printsTensors(expr)) {
    library("print", expr, given.take_front());
  } else if (function->isNoReturn()) {
    over(Kind::Raise, expr, given);
  } else if (isOneOf(word, {"move", "forward", "ref", "cref", "__builtin_expect"}) &&
             (given.size() == 1 || word.starts_with("__"))) {
    over(Kind::Convert, expr, given.front(), keep(word)).flags |=
        word == "move" ? source::Impure : 0;
  } else if (isOneOf(word, {"make_pair", "make_tuple", "tie", "forward_as_tuple"})) {
    over(Kind::Tuple, expr, given);
  } else if (word == "get" && instance &&
             instance->get(0).getKind() == TemplateArgument::Integral) {
    leaf(Kind::Library, {}, "std.get");
    expression(given.front());
    leaf(Kind::Number, {}, keep(Twine(instance->get(0).getAsIntegral().getLimitedValue())));
    make(Kind::Call, mark, expr->getSourceRange());
  } else if ((isOneOf(word, {"max", "min"}) && isOnNumbers) ||
             (word == "max_element" && given.size() == 2 &&
              functions.operatorsBehind(expr).empty())) {
    library(word == "min" ? "min" : "max", expr,
            word == "max_element" ? given.take_front() : given);
  } else if (isOneOf(word, {"size", "ssize"})) {
    library("len", expr, given);
  } else if (isOnNumbers && !given.empty() && expr->getType()->isArithmeticType()) {
    library(keep("math." + word), expr, given);
  } else if (word == "async") {
    library("std.thread", expr,
            given.drop_while([](const Expr *each) { return each->getType()->isEnumeralType(); }));
  } else if (word == "call_once" && given.size() > 1) {
    // Each step may make a new flag.
    const auto *flag = dyn_cast_or_null<VarDecl>(namedBy(given.front()));
    library(flag && flag->hasLocalStorage() && !flag->getType()->isReferenceType()
                ? "std.thread"
                : "std.call_once",
            expr, given.drop_front());
  } else if (word == "for_each" && given.size() == 3) {
    const uint32_t item = addVariable("");
    name(item, {});
    expression(given.front());
    const size_t body = tree.mark();
    leaf(Kind::Library, {}, "std.generic");
    expression(given.back());
    name(item, {});
    for (const Kind kind : {Kind::Call, Kind::Statement, Kind::Block})
      make(kind, body, expr->getSourceRange()).flags |= source::Implicit;
    make(Kind::For, mark, expr->getSourceRange()).flags |= source::Implicit;
  } else {
    return false;
  }
  return true;
}

void Lowering::generic(const Expr *expr, const Expr *receiver, ArrayRef<const Expr *> given) {
  const size_t mark = tree.mark();
  const FunctionDecl *function = asInvocation(expr).callee;
  const StringRef word = identifierOf(function);
  // Whether a container is empty is no data, even if its elements are.
  Node &named = leaf(Kind::Library, expr->getExprLoc(), "std.generic");
  if (!function->isOverloadedOperator() &&
      (!receiver || isTorchType(receiver->getType(), "Scalar")))
    named.flags |= source::Unsure;
  if (receiver)
    expression(receiver);
  for (const Expr *argument : given) {
    if (!argument->isDefaultArgument())
      expression(argument);
    const auto *closure = argument->getType()->getAsCXXRecordDecl();
    if (closure && closure->isLambda() && bodiesOf(closure->getLambdaCallOperator()).empty() &&
        isa<CallExpr>(expr))
      callee(closure->getLambdaCallOperator(), {});
    else if (closure && closure->hasDefinition() && !closure->isLambda() && !isLibrary(closure) &&
             !receiver && isa<CallExpr>(expr))
      for (const CXXMethodDecl *own : closure->methods())
        if (own->getOverloadedOperator() == OO_Call)
          callee(own, argument->getExprLoc());
  }
  for (const FunctionDecl *implied : functions.operatorsBehind(expr))
    callee(implied, expr->getExprLoc());
  Node &node = make(Kind::Call, mark, expr->getSourceRange());
  // These keep a function, and do not call it.
  if (word.starts_with("bind") ||
      (isTorch(function) && (isa<CXXConstructorDecl>(function) || !word.contains("parallel"))) ||
      function->getOverloadedOperator() == OO_Equal || isOneOf(word, {"swap", "reserve"}))
    node.flags |= source::Once;
  if (isWithin(function, "torch::data") && carriesTensors(expr->getType()) && isa<CallExpr>(expr))
    node.declared = Declared::Batch;
}

void Lowering::construction(const CXXConstructExpr *expr) {
  const CXXConstructorDecl *constructor = expr->getConstructor();
  const ArrayRef<const Expr *> all(expr->getArgs(), expr->getNumArgs());
  const ArrayRef<const Expr *> given =
      all.take_until([](const Expr *each) { return each->isDefaultArgument(); });
  const QualType type = expr->getType();
  const StringRef owner = identifierOf(constructor->getParent());
  const size_t mark = tree.mark();
  if (constructor->isCopyOrMoveConstructor() &&
      (isLibrary(constructor) || !constructor->isUserProvided())) {
    over(Kind::Convert, expr, all.front(), "cast");
  } else if (!isLibrary(constructor) && !constructor->isTrivial()) {
    callee(constructor, expr->getLocation());
    arguments(all);
    make(Kind::Call, mark, expr->getSourceRange());
  } else if (const Emplacement made = asEmplacement(expr); made.record) {
    emplacement(made, expr);
  } else if (isThread(constructor->getParent()) && !given.empty()) {
    library("std.thread", expr, given);
  } else if (isTorchType(type, "Slice")) {
    llvm::for_each(given, [&](const Expr *bound) { expression(bound); });
    make(Kind::Slice, mark, expr->getSourceRange());
  } else if (isTorchType(type, "Device") || isTorchType(type, "TensorOptions")) {
    library(isDevice(type) ? "torch.device" : "torch.TensorOptions", expr, given);
  } else if (isOfCuda(constructor->getParent())) {
    library(keep("torch.cuda." + owner), expr, given);
  } else if (derivesFrom(constructor->getParent(), "torch::nn") && owner == "Functional") {
    library("torch.nn.Functional", expr, given);
  } else if (given.empty() && (isTensor(type) || owner == "optional" || owner.ends_with("_ptr") ||
                               owner == "function")) {
    leaf(Kind::Constant, expr->getSourceRange(), "None");
  } else if (isOneOf(owner, {"pair", "tuple"}) && given.size() > 1) {
    over(Kind::Tuple, expr, given);
  } else if (given.size() == 1 &&
             (isa<CXXStdInitializerListExpr>(given.front()->IgnoreImplicit()) ||
              owner == "function" || owner == "basic_string")) {
    expression(given.front());
    withImplied(expr, mark);
  } else if (given.empty() && isWithin(constructor, "std") &&
             !derivesFrom(constructor->getParent(), "std", "basic_string")) {
    leaf(Kind::List, expr->getSourceRange(), "[");
  } else {
    // The count in `std::vector<float>(n)` is none of its elements.
    const bool hasCount =
        owner == "vector" && !given.empty() && given.front()->getType()->isIntegerType();
    if (hasCount)
      expression(given.front());
    generic(expr, nullptr, given.drop_front(hasCount ? 1 : 0));
    if (hasCount) {
      declare(tree.top(), type);
      make(Kind::Opaque, mark, expr->getSourceRange(), ",");
    }
  }
}

void Lowering::call(const CallExpr *expr) {
  const FunctionDecl *function = expr->getDirectCallee();
  const size_t mark = tree.mark();
  if (const std::optional<Assignment> assignment = asAssignment(expr);
      assignment && !asEmplacement(expr).record &&
      (!function || isLibrary(function) || !function->isUserProvided())) {
    // `x.index({m}) = v` writes to a copy.
    const std::optional<TorchCall> target = TorchCall::of(assignment->target);
    const bool isLost = target && target->name == "index";
    over(isLost ? Kind::Opaque : Kind::Assign, expr, {assignment->target, assignment->source},
         isLost ? "=" : "")
        .flags |= isTensor(assignment->target->getType()) && !isLost ? 0 : source::Impure;
    return withImplied(expr, mark);
  }
  if (const std::optional<ScalarRead> read = ScalarRead::of(expr); read && !TorchCall::of(expr)) {
    method(read->tensor, TorchCall::of(receiverOf(expr))->expr, "item");
    make(Kind::Call, mark, expr->getSourceRange());
  } else if (!function) {
    expression(expr->getCallee());
    arguments(argumentsOf(expr));
    make(Kind::Call, mark, expr->getSourceRange());
  } else if (isForward(function) && receiverOf(expr)) {
    forwardCall(expr);
  } else if (const std::optional<TorchCall> torch = TorchCall::of(expr);
             torch && !(isWithin(function, "c10") && torch->name == "irange")) {
    torchCall(*torch);
  } else if (!isLibrary(function) && !function->getBuiltinID() &&
             !(isa<CXXConversionDecl>(function) && closureOf(function))) {
    userCall(expr, function);
  } else if (isa<CXXConversionDecl>(function) && closureOf(function)) {
    over(Kind::Convert, expr, receiverOf(expr));
  } else if (const auto *op = dyn_cast<CXXOperatorCallExpr>(expr);
             op && op->isComparisonOp() && isDevice(op->getArg(0)->getType())) {
    over(Kind::Compare, expr, {op->getArg(0), op->getArg(1)},
         getOperatorSpelling(op->getOperator()));
  } else if (op && op->getOperator() == OO_Plus &&
             derivesFrom(expr->getType()->getAsCXXRecordDecl(), "std", "basic_string")) {
    over(Kind::Binary, expr, {op->getArg(0), op->getArg(1)}, "+").flags |= source::Impure;
  } else if (!(isTorch(function) && torchClassCall(expr)) && !containerCall(expr) &&
             !standardCall(expr)) {
    if (const Emplacement made = asEmplacement(expr); made.record)
      emplacement(made, expr);
    else
      generic(expr, receiverOf(expr), argumentsOf(expr));
  }
}

} // namespace tidy::cxx
