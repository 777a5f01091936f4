#include "lint/support/Text.h"
#include "passes/source/cxx/Lowering.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::cxx {
namespace {

/// The name that Python has for an enumerator of `c10::ScalarType`.
std::string dtypeNamed(StringRef scalarType) {
  std::string name = llvm::StringSwitch<StringRef>(scalarType)
                         .Case("Byte", "uint8")
                         .Case("Char", "int8")
                         .Case("ComplexFloat", "complex64")
                         .Case("ComplexDouble", "complex128")
                         .Case("Float8_e8m0fnu", "float8e8m0")
                         .Default(scalarType)
                         .lower();
  std::erase(name, '_');
  return "torch." + name;
}

/// As `written`, but a constructor of the user's stays, and so does a default's expression.
const Expr *withoutWrapping(const Expr *expr) {
  while (true) {
    if (const auto *implied = dyn_cast<CXXDefaultArgExpr>(expr))
      expr = implied->getExpr();
    else if (const auto *initialiser = dyn_cast<CXXDefaultInitExpr>(expr))
      expr = initialiser->getExpr();
    else if (const auto *rewritten = dyn_cast<CXXRewrittenBinaryOperator>(expr))
      expr = rewritten->getSemanticForm();
    else if (const auto *made = dyn_cast<CXXConstructExpr>(expr);
             (made &&
              ((!isLibrary(made->getConstructor()) && made->getConstructor()->isUserProvided()) ||
               (asEmplacement(made).record && !isTorch(asEmplacement(made).record)))) ||
             !unwrapOnce(expr))
      return expr;
    else
      expr = unwrapOnce(expr);
  }
}

} // namespace

source::Node &Lowering::over(Kind kind, const Expr *expr, ArrayRef<const Expr *> parts,
                             StringRef word) {
  const size_t mark = tree.mark();
  for (const Expr *part : parts)
    if (part)
      expression(part);
  return make(kind, mark, expr->getSourceRange(), word);
}

void Lowering::expression(const Expr *whole) {
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  const size_t mark = tree.mark();
  const Expr *expr = withoutWrapping(whole);
  if (depth > source::maxTreeDepth) {
    const StringRef text = leaf(Kind::Opaque, expr->getExprLoc()).text();
    unit->gaps.push_back(
        {source::Gap::Nesting, unit->offsetOf(text.begin()), unit->offsetOf(text.end())});
    return;
  }
  if (!constant(expr))
    plain(expr);
  Node &node = tree.top();
  if (node.declared == Declared::Nothing &&
      !node.is(Kind::Function, Kind::Raise, Kind::Assert, Kind::For) &&
      (!node.is(Kind::Assign) || expr->getType()->isArithmeticType() || !node.word().empty()))
    declare(node, expr->getType());
  // A string, or a kind of device, that is taken for a device.
  if (Node taken; node.is(Kind::String, Kind::Conditional, Kind::Binary, Kind::Name,
                          Kind::Attribute, Kind::Call) &&
                  node.declared != Declared::Device &&
                  (declare(taken, whole->getType()), taken.declared == Declared::Device))
    node.declared = Declared::Device;
  // So is a string that is given as options, as in `x.to("cuda")`.
  if ((node.is(Kind::String) || node.declared == Declared::Text) &&
      isTorchType(whole->getType(), "TensorOptions"))
    node.declared = Declared::Device;
  // An object that converts to a number does not go on to become one of torch's scalars.
  if (const auto *called = dyn_cast<CXXMemberCallExpr>(expr);
      called && isa_and_nonnull<CXXConversionDecl>(called->getMethodDecl()) &&
      node.isDeclaredNumber())
    node.flags |= source::OddNumber;
  if (expr->getType()->isPointerType() && !isa<CXXThisExpr>(expr) &&
      node.declared == Declared::Tensor)
    node.flags |= source::Pointer;
  if (isa<CXXConstructExpr, CallExpr, InitListExpr>(expr) && whole != expr &&
      anyWithin(whole,
                [&](const Stmt *part) {
                  return isa<CXXBindTemporaryExpr>(part) &&
                         withoutWrapping(cast<Expr>(part)) == expr;
                }) &&
      classOf(expr->getType()->getAsCXXRecordDecl()) != 0) {
    destroy(expr->getType(), expr->getExprLoc());
    if (tree.mark() > mark + 1)
      declare(make(Kind::Opaque, mark, expr->getSourceRange(), "first"), expr->getType());
  }
}

bool Lowering::constant(const Expr *expr) {
  const StringRef enumerator = enumeratorOf(expr);
  // A constant of the user's is named where it is defined.
  if (!enumerator.empty() && isDevice(expr->getType()) && isLibrary(namedBy(expr))) {
    leaf(Kind::String, expr->getSourceRange(), keep(enumerator.lower()));
    return true;
  }
  if (!enumerator.empty() && isTorchType(expr->getType(), "ScalarType")) {
    leaf(Kind::Library, expr->getSourceRange(), keep(dtypeNamed(enumerator)));
    return true;
  }
  if (expr->getType().isNull() || expr->isValueDependent() || isDevice(expr->getType()) ||
      !expr->getType()->isArithmeticType() || isa<CXXMemberCallExpr>(expr))
    return false;
  const std::optional<double> number = constantNumber(expr, context);
  if (!number || expr->HasSideEffects(context))
    return false;
  // The user's macro may have another value in another configuration.
  const bool isUnsure =
      (expr->getType()->isIntegerType() && std::abs(*number) >= 0x1p53) ||
      anyWithin(expr, [&](const Stmt *part) {
        const SourceLocation spelling = sources.getSpellingLoc(part->getBeginLoc());
        return spelling != sources.getFileLoc(part->getBeginLoc()) && !isLibrary(spelling, sources);
      });
  const bool isTruth = expr->getType()->isBooleanType();
  Node &node =
      leaf(isTruth ? Kind::Constant : Kind::Number, expr->getSourceRange(),
           isTruth ? StringRef(*number != 0 ? "True" : "False") : keep(fmt::format("{}", *number)));
  node.flags |= isUnsure ? source::Unsure : 0;
  return true;
}

void Lowering::reference(const DeclRefExpr *expr) {
  const ValueDecl *decl = expr->getDecl();
  if (const auto *function = dyn_cast<FunctionDecl>(decl))
    return callee(function, expr->getSourceRange());
  if (isOneOf(identifierOf(decl), {"nullopt", "None", "Ellipsis"}) && isLibrary(decl)) {
    leaf(Kind::Constant, expr->getSourceRange(), identifierOf(decl) == "Ellipsis" ? "..." : "None");
  } else if (isLibrary(decl) || !isa<VarDecl, BindingDecl>(decl)) {
    leaf(Kind::Opaque, expr->getSourceRange());
  } else {
    Node &node = name(variableOf(decl), expr->getSourceRange());
    if (open.exposures && open.exposures->escapesAt(expr))
      node.flags |= source::ByReference | (open.exposures->isKept(expr) ? source::Impure : 0);
  }
}

void Lowering::member(const MemberExpr *expr) {
  const ValueDecl *decl = expr->getMemberDecl();
  if (isa<VarDecl>(decl) && !isLibrary(decl)) {
    name(variableOf(decl), expr->getSourceRange());
    return;
  }
  const size_t mark = tree.mark();
  expression(expr->getBase());
  tree.top().declaredClass = classOf(dyn_cast<CXXRecordDecl>(decl->getDeclContext()));
  make(Kind::Attribute, mark, expr->getSourceRange(), keep(identifierOf(decl)));
}

void Lowering::unary(const UnaryOperator *op) {
  const size_t mark = tree.mark();
  expression(op->getSubExpr());
  if (op->isIncrementDecrementOp()) {
    leaf(Kind::Number, {}, "1").declared = Declared::Integer;
    make(Kind::AugAssign, mark, op->getSourceRange(), op->isIncrementOp() ? "+" : "-").flags |=
        source::Impure;
    return;
  }
  const bool isAddress = op->getOpcode() == UO_AddrOf || op->getOpcode() == UO_Deref ||
                         op->getOpcode() == UO_Extension;
  make(isAddress                    ? Kind::Convert
       : op->getOpcode() == UO_LNot ? Kind::Not
                                    : Kind::Unary,
       mark, op->getSourceRange(), UnaryOperator::getOpcodeStr(op->getOpcode()));
}

void Lowering::binary(const BinaryOperator *op) {
  const bool isUpdate = op->isCompoundAssignmentOp();
  const BinaryOperatorKind code =
      isUpdate ? BinaryOperator::getOpForCompoundAssignment(op->getOpcode()) : op->getOpcode();
  const QualType type = op->getType();
  const std::array<const Expr *, 2> sides = {op->getLHS(), op->getRHS()};
  StringRef word = BinaryOperator::getOpcodeStr(code);
  if (code == BO_Div && type->isIntegerType())
    word = "//";
  if (op->isLogicalOp()) {
    over(Kind::Boolean, op, sides, code == BO_LAnd ? "and" : "or");
  } else if (code == BO_Assign) {
    over(Kind::Assign, op, sides);
  } else if (code == BO_Comma || op->isPtrMemOp() || op->getLHS()->getType()->isPointerType()) {
    // Pointers into data are no data.
    over(Kind::Opaque, op, sides, code == BO_Comma ? "," : op->isComparisonOp() ? "none" : "first");
  } else if (op->isComparisonOp()) {
    Node &node = over(Kind::Compare, op, sides, word);
    if (op->getLHS()->getType()->isUnsignedIntegerType() &&
        !op->getLHS()->getType()->isBooleanType())
      node.flags |= source::Unsigned;
  } else {
    // It wraps where a tensor of int64 would not.
    const bool wrapsEarly =
        !isUpdate && type->isUnsignedIntegerType() && context.getTypeSize(type) < 64;
    over(isUpdate ? Kind::AugAssign : Kind::Binary, op, sides, word).flags |=
        wrapsEarly ? source::Impure : 0;
  }
}

void Lowering::conditional(const ConditionalOperator *op) {
  const std::array<const Expr *, 3> parts = {op->getCond(), op->getTrueExpr(), op->getFalseExpr()};
  if (isAssertion(op, op->getQuestionLoc())) {
    over(Kind::Assert, op, {op->getCond(), op->getFalseExpr()});
    return;
  }
  Node &node = over(Kind::Conditional, op, parts);
  if (op->isLValue() && !op->getType().isConstQualified() && open.exposures &&
      open.exposures->isKept(op))
    node.flags |= source::ByReference;
}

void Lowering::lambda(const LambdaExpr *expr) {
  const size_t mark = tree.mark();
  for (const auto &[capture, initial] : llvm::zip(expr->captures(), expr->capture_inits())) {
    const auto *own =
        capture.capturesVariable() ? dyn_cast<VarDecl>(capture.getCapturedVar()) : nullptr;
    if (own && own->isInitCapture())
      declaration(own);
    else if (initial)
      expression(initial);
  }
  const size_t bodies = tree.mark();
  for (const FunctionDecl *body : bodiesOf(expr->getCallOperator()))
    if (llvm::is_contained(functions.definitions, body))
      lowerFunction(body);
  if (tree.mark() != bodies + 1)
    make(Kind::Opaque, bodies, expr->getSourceRange());
  make(Kind::Opaque, mark, expr->getSourceRange(), ",");
}

/// Each field is set on an object of its own, which the later initialisers see as `this`.
void Lowering::aggregate(const CXXRecordDecl *record, ArrayRef<const Expr *> entries,
                         SourceRange at) {
  const size_t mark = tree.mark();
  leaf(Kind::Library, {}, "types.SimpleNamespace");
  const uint32_t self = addVariable("this");
  size_t index = record->getNumBases();
  for (const FieldDecl *field : record->fields()) {
    const Expr *given = index < entries.size() ? entries[index] : nullptr;
    ++index;
    const bool isDefault = !given || isa<CXXDefaultInitExpr>(given);
    given = given || record->isUnion() ? given : field->getInClassInitializer();
    if (!given)
      continue;
    const size_t own = tree.mark();
    declare(name(self, {}), context.getRecordType(record));
    declare(make(Kind::Attribute, own, {}, keep(identifierOf(field))), field->getType());
    const llvm::SaveAndRestore inside(open.self, isDefault ? self : open.self);
    expression(given);
    make(Kind::Assign, own, {});
    make(Kind::Keyword, own, {}, keep(identifierOf(field)));
  }
  make(Kind::Call, mark, at);
}

void Lowering::list(const Expr *expr, ArrayRef<const Expr *> entries) {
  const auto *braces = dyn_cast<InitListExpr>(expr);
  const CXXRecordDecl *record = expr->getType()->getAsCXXRecordDecl();
  if (braces && braces->isSemanticForm() && !expr->isTypeDependent() &&
      !expr->getType()->isVoidType() && braces->isTransparent())
    expression(entries.front());
  else if (record && !isLibrary(record) && record->isAggregate())
    aggregate(record, entries, expr->getSourceRange());
  else
    over(Kind::List, expr, entries, "[");
}

/// In a template with no instance, a member or a function is only a name.
void Lowering::dependent(const Expr *expr) {
  const size_t mark = tree.mark();
  if (const auto *named = dyn_cast<CXXDependentScopeMemberExpr>(expr);
      named && !named->isImplicitAccess()) {
    const StringRef word = keep(named->getMember().getAsString());
    expression(named->getBase());
    if (word == "forward")
      tree.top().declared = Declared::Model;
    make(Kind::Attribute, mark, {expr->getBeginLoc(), named->getMemberLoc()}, word);
  } else if (const auto *overloaded = dyn_cast<UnresolvedMemberExpr>(expr);
             overloaded && !overloaded->isImplicitAccess()) {
    expression(overloaded->getBase());
    make(Kind::Attribute, mark, {expr->getBeginLoc(), overloaded->getMemberLoc()},
         keep(overloaded->getName().getAsString()));
  } else if (const auto *found = dyn_cast<UnresolvedLookupExpr>(expr);
             found && found->getNumDecls() > 0 && isTorch(*found->decls_begin())) {
    leaf(Kind::Library, expr->getSourceRange(), keep("torch." + found->getName().getAsString()));
  } else {
    for (const Stmt *part : expr->children())
      if (const auto *inner = dyn_cast_or_null<Expr>(part);
          inner && !isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr>(expr))
        expression(inner);
      else if (part && !inner)
        statement(part);
    make(Kind::Opaque, mark, expr->getSourceRange()).flags |=
        isa<CXXNewExpr, CXXDeleteExpr, CoroutineSuspendExpr, BinaryConditionalOperator, StmtExpr>(
            expr)
            ? source::Impure
            : 0;
  }
}

void Lowering::plain(const Expr *expr) {
  if (const auto *named = dyn_cast<DeclRefExpr>(expr))
    return reference(named);
  if (const auto *field = dyn_cast<MemberExpr>(expr))
    return member(field);
  if (const auto *called = dyn_cast<CallExpr>(expr))
    return call(called);
  if (const auto *made = dyn_cast<CXXConstructExpr>(expr))
    return construction(made);
  if (const auto *op = dyn_cast<UnaryOperator>(expr))
    return unary(op);
  if (const auto *op = dyn_cast<BinaryOperator>(expr))
    return binary(op);
  if (const auto *op = dyn_cast<ConditionalOperator>(expr))
    return conditional(op);
  if (const auto *function = dyn_cast<LambdaExpr>(expr))
    return lambda(function);
  if (const auto *braces = dyn_cast<InitListExpr>(expr))
    return list(braces, braces->inits());
  if (const auto *brackets = dyn_cast<CXXParenListInitExpr>(expr))
    return list(brackets, brackets->getInitExprs());
  if (const auto *text = dyn_cast<StringLiteral>(expr))
    leaf(Kind::String, expr->getSourceRange(), text->isOrdinary() ? keep(text->getString()) : "");
  else if (const auto *conversion = dyn_cast<ExplicitCastExpr>(expr))
    over(Kind::Convert, expr, conversion->getSubExpr(), "cast");
  else if (const auto *element = dyn_cast<ArraySubscriptExpr>(expr))
    over(Kind::Subscript, expr, {element->getBase(), element->getIdx()});
  else if (const auto *thrown = dyn_cast<CXXThrowExpr>(expr))
    over(Kind::Raise, expr, thrown->getSubExpr());
  else if (isa<CXXThisExpr>(expr) && open.self != 0)
    name(open.self, expr->getSourceRange());
  else if (isa<CXXNullPtrLiteralExpr, ImplicitValueInitExpr>(expr) &&
           !expr->getType()->isArithmeticType())
    leaf(Kind::Constant, expr->getSourceRange(), "None");
  else
    dependent(expr);
}

} // namespace tidy::cxx
