#include "passes/cxx/Lower.h"

#include "passes/cxx/Exposure.h"
#include "passes/cxx/TorchCall.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"
#include "clang/Lex/Lexer.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cmath>

namespace tidy::cxx {
namespace {

using source::Certain;
using source::Code;
using source::DType;
using source::DTypes;

/// Every walk of a routine recurses.
constexpr unsigned maxCodeDepth = 300;

Certain valueOfType(QualType type) {
  type = type.getNonReferenceType();
  if (isTensor(type))
    return {.kind = Certain::Tensor, .mayBeUndefined = true};
  if (type->isIntegerType())
    return Certain::number(type->isBooleanType() ? DType::Bool : DType::Int64);
  if (type->isRealFloatingType())
    return Certain::number(type->isSpecificBuiltinType(BuiltinType::Float) ? DType::Float
                                                                           : DType::Double);
  return {};
}

/// Whether a variable of this type may hold a mode until its scope ends, as `NoGradGuard` does.
bool mayBeGuard(QualType type) {
  const CXXRecordDecl *record =
      type.getNonReferenceType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || record->hasTrivialDestructor() ||
      isTensor(type.getNonReferenceType()))
    return false;
  const auto *holder = dyn_cast<ClassTemplateSpecializationDecl>(record);
  return !holder || !record->isInStdNamespace() ||
         llvm::any_of(
             holder->getTemplateArgs().asArray().take_front(), [](const TemplateArgument &held) {
               return held.getKind() != TemplateArgument::Type || mayBeGuard(held.getAsType());
             });
}

/// The element type that an argument asks for: none for a device, and any if that is not written
/// out.
std::optional<DTypes> typeAskedBy(const Expr *option) {
  option = written(option);
  if (isTorchType(option->getType(), "ScalarType"))
    if (const std::optional<DType> type = source::dtypeNamed(enumeratorOf(option)))
      return *type;
  if (isDevice(option->getType()) || isa<StringLiteral>(option))
    return std::nullopt;
  const auto *call = dyn_cast<CallExpr>(option);
  const StringRef name =
      call && isTorch(call->getDirectCallee()) ? identifierOf(call->getDirectCallee()) : "";
  if (name == "dtype" && argumentsOf(call).size() == 1)
    return typeAskedBy(argumentsOf(call).front());
  if (name == "device")
    return receiverOf(call) ? typeAskedBy(receiverOf(call)) : std::nullopt;
  return DTypes::all();
}

class FunctionLowering {
public:
  FunctionLowering(const Function &function, source::Routine &routine)
      : function(function), context(function.decl->getASTContext()), routine(routine),
        exposures(function) {}

  Code *lowerBody() {
    Code *body = routine.add(Code::Sequence, lower(function.decl->getBody()));
    if (isTooDeep)
      routine.exposeAll("is in code that is nested too deeply to follow");
    return body;
  }

private:
  StringRef textOf(const Stmt *stmt) const {
    const SourceManager &sources = context.getSourceManager();
    return Lexer::getSourceText(sources.getExpansionRange(stmt->getSourceRange()), sources,
                                context.getLangOpts());
  }

  Code *lower(const Stmt *stmt) {
    if (!stmt)
      return routine.add(Code::Sequence);
    const llvm::SaveAndRestore deeper(depth, depth + 1);
    isTooDeep |= depth > maxCodeDepth;
    const size_t outerGuards = guards.size();
    const auto *expr = written(dyn_cast<Expr>(stmt));
    Code *code = depth > maxCodeDepth ? routine.add(Code::Foreign)
                 : expr               ? lowerExpression(expr)
                                      : lowerStatement(stmt);
    if (expr) {
      stmt = expr;
      code->declared = valueOfType(expr->getType());
      code->declared.constant = certainConstant(expr);
    }
    code->text = textOf(stmt);
    routine.setSyntax(stmt,
                      isa<IfStmt>(stmt) && !code->children.empty() ? code->children.back() : code);
    if (isa<DeclStmt>(stmt) || guards.size() == outerGuards)
      return code;
    // Their scope ends here.
    Code *end = switchBy(guards[outerGuards]);
    guards.resize(outerGuards);
    return routine.add(Code::Sequence, {code, end});
  }

  Code *switchBy(const VarDecl *guard) {
    Code *code = routine.add(Code::Switch);
    code->text = identifierOf(guard);
    return code;
  }

  template <typename Range>
  Code *over(Code::Kind kind, const Range &parts) {
    Code *code = routine.add(kind);
    for (const Stmt *part : parts)
      if (part)
        code->children.push_back(lower(part));
    return code;
  }

  Code *inSequence(const Stmt *stmt) { return routine.add(Code::Sequence, lower(stmt)); }

  /// The user's macro may have another value in another configuration.
  std::optional<double> certainConstant(const Expr *expr) const {
    const std::optional<double> number = constantNumber(expr, context);
    const SourceManager &sources = context.getSourceManager();
    if (!number || (expr->getType()->isIntegerType() && std::abs(*number) >= 0x1p53) ||
        anyWithin(expr, [&](const Stmt *part) {
          const SourceLocation spelling = sources.getSpellingLoc(part->getBeginLoc());
          return spelling != sources.getFileLoc(part->getBeginLoc()) &&
                 !isLibrary(spelling, sources);
        }))
      return std::nullopt;
    return number;
  }

  source::Variable *describe(source::Variable *&variable, StringRef name, const ValueDecl *decl) {
    if (!variable) {
      variable = routine.addVariable(name.str());
      variable->declared = valueOfType(decl->getType());
      variable->exposure = exposures.of(decl);
      variable->wraps = true;
    }
    return variable;
  }

  /// Of a name or a chain of fields; else null.
  const source::Variable *variableOf(const Expr *expr) {
    const ValueDecl *decl = namedBy(expr);
    if (!isa_and_nonnull<VarDecl, BindingDecl, FieldDecl>(decl))
      return nullptr;
    const auto *member = dyn_cast<MemberExpr>(written(expr));
    const bool isOwn = !member || isa<CXXThisExpr>(written(member->getBase()));
    const source::Variable *owner = isOwn ? nullptr : variableOf(member->getBase());
    return isOwn || owner ? describe(variables[{owner, decl}], identifierOf(decl), decl) : nullptr;
  }

  Code *naming(Code::Kind kind, const source::Variable *variable, ArrayRef<Code *> children = {}) {
    Code *code = routine.add(kind, children);
    code->variable = variable;
    return code;
  }

  Code *lowerDeclarations(const DeclStmt *statement) {
    Code *all = routine.add(Code::Sequence);
    for (const Decl *decl : statement->decls())
      if (const auto *variable = dyn_cast<VarDecl>(decl)) {
        Code *assign =
            naming(Code::Assign,
                   describe(variables[{nullptr, variable}], identifierOf(variable), variable),
                   variable->getInit() ? lower(variable->getInit()) : routine.add(Code::Opaque));
        assign->declares = true;
        routine.setSyntax(variable, assign);
        all->children.push_back(assign);
        if (mayBeGuard(variable->getType()))
          all->children.push_back(switchBy(guards.emplace_back(variable)));
      }
    return all;
  }

  Code *lowerStatement(const Stmt *stmt) {
    if (const auto *declarations = dyn_cast<DeclStmt>(stmt))
      return lowerDeclarations(declarations);
    if (isa<CompoundStmt, SwitchCase, AttributedStmt>(stmt))
      return over(Code::Sequence, stmt->children());
    if (isa<ReturnStmt, BreakStmt, ContinueStmt, NullStmt>(stmt))
      return over(Code::Opaque, stmt->children());
    if (const auto *branch = dyn_cast<IfStmt>(stmt))
      return routine.add(
          Code::Sequence,
          {lower(branch->getInit()), lower(branch->getConditionVariableDeclStmt()),
           routine.add(Code::Branch, {lower(branch->getCond()), inSequence(branch->getThen()),
                                      inSequence(branch->getElse())})});
    Code *region = routine.add(Code::Region);
    region->catches = isa<CXXTryStmt>(stmt);
    for (const Stmt *part : stmt->children()) {
      // A `switch` may start at any statement of its body.
      if (isa<SwitchStmt>(stmt) && isa_and_nonnull<CompoundStmt>(part))
        for (const Stmt *inner : part->children())
          region->children.push_back(inSequence(inner));
      else
        region->children.push_back(inSequence(part));
    }
    return region;
  }

  Code *call(StringRef name, Code::Form form, ArrayRef<const Expr *> operands) {
    Code *code = over(Code::Call, operands);
    code->name = name;
    code->form = form;
    return code;
  }

  Code *lowerTorchCall(const TorchCall &torchCall) {
    Code *code = call(torchCall.name == "[]"   ? "index"
                      : torchCall.name == "<<" ? "print"
                                               : torchCall.name,
                      Code::Function, {});
    code->isInPlace = torchCall.isInPlace;
    // The options of these may say `inplace`, and a factory's may ask for a gradient.
    bool isPlain = !isWithin(torchCall.expr->getDirectCallee(), "torch::nn") ||
                   torchCall.arguments.size() == 1 ||
                   !(torchCall.has(Trait::Elementwise) || torchCall.has(Trait::Random));
    for (auto [index, argument] : llvm::enumerate(torchCall.arguments)) {
      if (index == 1 && !torchCall.indices().empty()) {
        for (const Expr *entry : torchCall.indices())
          code->children.push_back(lower(entry));
        continue;
      }
      Code *operand = lower(argument.expr);
      if (!isOneOf(argument.parameter, {"options", "dtype", "device", "type_meta", "t"})) {
        code->children.push_back(operand);
        continue;
      }
      if (const std::optional<DTypes> type = typeAskedBy(argument.expr))
        code->requested = type;
      isPlain &= !isTorchType(written(argument.expr)->getType(), "TensorOptions") ||
                 isPlainOptions(argument.expr);
      // It stands here as a number, which has no say in the result's type or shape.
      code->children.push_back(routine.add(Code::Opaque, operand));
      code->children.back()->declared = Certain::number(DType::Bool);
    }
    if (!isPlain)
      code->kind = Code::Foreign;
    // Unlike Python's, `0.5 - x` is worked out in the type of `x`.
    if (isOneOf(torchCall.name, {"sub", "div", "remainder"}) &&
        !isTensor(torchCall.argument(0)->getType()))
      code->requested = DTypes::all();
    if (torchCall.name == "where" && receiverOf(torchCall.expr))
      code->form = Code::Method;
    return code;
  }

  static bool isPlainOptions(const Expr *options) {
    const auto *call = dyn_cast<CallExpr>(written(options));
    if (!call || !isTorch(call->getDirectCallee()))
      return isa<CXXTemporaryObjectExpr>(written(options));
    const StringRef name = identifierOf(call->getDirectCallee());
    return name == "options" || (isOneOf(name, {"dtype", "device"}) &&
                                 (!receiverOf(call) || isPlainOptions(receiverOf(call))));
  }

  Code *lowerCall(const CallExpr *expr) {
    if (const std::optional<ScalarRead> read = ScalarRead::of(expr)) {
      // A conversion to an unsigned type wraps, where a tensor's would not.
      Code *code =
          call(expr->getType()->isUnsignedIntegerType() && !expr->getType()->isBooleanType()
                   ? "is_nonzero"
                   : "item",
               Code::Function, read->tensor);
      code->truncates = expr->getType()->isIntegerType() && !expr->getType()->isBooleanType();
      return code;
    }
    if (const std::optional<TorchCall> torchCall = TorchCall::of(expr))
      return lowerTorchCall(*torchCall);
    const FunctionDecl *callee = expr->getDirectCallee();
    const bool isPlain = callee && isLibrary(callee) && !receiverOf(expr) &&
                         (!isTorch(callee) || isTorchType(expr->getType(), "TensorOptions")) &&
                         llvm::all_of(expr->arguments(), [](const Expr *argument) {
                           const QualType type = written(argument)->getType();
                           return type->isArithmeticType() || type->isEnumeralType();
                         });
    return over(isPlain ? Code::Opaque : Code::Foreign, expr->children());
  }

  /// Arithmetic on host numbers is a call where a tensor of int64 would do the same.
  Code *lowerArithmetic(const BinaryOperator *op) {
    const BinaryOperatorKind kind =
        op->isCompoundAssignmentOp() ? BinaryOperator::getOpForCompoundAssignment(op->getOpcode())
                                     : op->getOpcode();
    const bool wrapsEarly = op->getType()->isUnsignedIntegerType() &&
                            context.getTypeSize(op->getType()) < 64 &&
                            !op->isCompoundAssignmentOp();
    if ((!BinaryOperator::isAdditiveOp(kind) && kind != BO_Mul) || wrapsEarly)
      return over(Code::Opaque, op->children());
    return call(kind == BO_Mul   ? "mul"
                : kind == BO_Add ? "add"
                                 : "sub",
                Code::Operator, {op->getLHS(), op->getRHS()});
  }

  Code *lowerChange(const Expr *expr, const Expr *target) {
    const source::Variable *variable = variableOf(target);
    const auto *name = dyn_cast<DeclRefExpr>(written(target));
    if (!variable || (name && exposures.escapesAt(name)))
      return over(Code::Foreign, expr->children());
    if (const std::optional<Assignment> assignment = asAssignment(expr))
      return naming(Code::Assign, variable, lower(assignment->source));
    const auto *op = dyn_cast<BinaryOperator>(expr);
    return naming(Code::Assign, variable,
                  op ? lowerArithmetic(op) : over(Code::Opaque, expr->children()));
  }

  Code *lowerExpression(const Expr *expr) {
    if (const source::Variable *variable = variableOf(expr)) {
      const auto *name = dyn_cast<DeclRefExpr>(expr);
      // Only a number or a tensor has anything to lose.
      const bool escapes = name && variable->exposure.empty() &&
                           variable->declared.kind != Certain::Anything &&
                           exposures.escapesAt(name);
      return naming(escapes ? Code::Escape : Code::Use, variable);
    }
    if (const Expr *target = changedBy(expr); target && !TorchCall::of(expr))
      return isa<CallExpr>(expr) && !(asAssignment(expr) && isTensor(target->getType()))
                 ? over(Code::Foreign, expr->children())
                 : lowerChange(expr, target);
    if (const auto *callExpr = dyn_cast<CallExpr>(expr))
      return lowerCall(callExpr);
    if (const auto *lambda = dyn_cast<LambdaExpr>(expr))
      return over(Code::Opaque, lambda->capture_inits());
    if (const auto *choice = dyn_cast<ConditionalOperator>(expr))
      return over(Code::Branch, choice->children());
    if (const auto *op = dyn_cast<BinaryOperator>(expr))
      return op->isLogicalOp()
                 ? routine.add(Code::Branch, {lower(op->getLHS()), lower(op->getRHS()),
                                              routine.add(Code::Opaque)})
                 : lowerArithmetic(op);
    const auto *construct = dyn_cast<CXXConstructExpr>(expr);
    const bool runsUsersCode = isa<CXXNewExpr, CXXDeleteExpr, CoroutineSuspendExpr>(expr) ||
                               (construct && !isLibrary(construct->getConstructor()));
    return over(runsUsersCode                          ? Code::Foreign
                : isa<BinaryConditionalOperator>(expr) ? Code::Region
                                                       : Code::Opaque,
                expr->children());
  }

  const Function &function;
  const ASTContext &context;
  source::Routine &routine;
  const Exposures exposures;
  /// By the variable of which each is a field, if any, and its declaration.
  std::map<std::pair<const source::Variable *, const ValueDecl *>, source::Variable *> variables;
  /// Those that are in scope.
  SmallVector<const VarDecl *> guards;
  unsigned depth = 0;
  bool isTooDeep = false;
};

} // namespace

std::unique_ptr<source::Routine> lowerFunction(const Function &function) {
  auto routine = std::make_unique<source::Routine>();
  routine->analyse(*FunctionLowering(function, *routine).lowerBody());
  return routine;
}

} // namespace tidy::cxx
