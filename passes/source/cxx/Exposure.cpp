#include "passes/source/cxx/Exposure.h"

#include "lint/support/Text.h"
#include "passes/source/cxx/TorchCall.h"

#include "clang/AST/ASTContext.h"
#include "clang/Lex/Lexer.h"

namespace tidy::cxx {
namespace {

/// These use nothing but their arguments, in any configuration.
bool isPlainMacro(StringRef name) {
  return name == "assert" || name.starts_with("TORCH_") || name.starts_with("AT_") ||
         name.starts_with("C10_");
}

} // namespace

Exposures::Exposures(const FunctionDecl *function)
    : function(function), parents(function->getBody()) {
  const SourceManager &sources = function->getASTContext().getSourceManager();
  llvm::DenseSet<SourceLocation> accounted;
  auto account = [&](SourceLocation location) { accounted.insert(sources.getFileLoc(location)); };
  forEachWithin(function->getBody(), [&](const Stmt *stmt) {
    if (isa<DeclRefExpr, MemberExpr>(stmt))
      account(cast<Expr>(stmt)->getExprLoc());
    if (const auto *declaration = dyn_cast<DeclStmt>(stmt))
      for (const Decl *decl : declaration->decls())
        account(decl->getLocation());
    const auto *member = dyn_cast<MemberExpr>(stmt);
    if (isa<LabelStmt>(stmt))
      ofAll = "is in a function with a `goto`, which is not followed";
    else if (member &&
             isOneOf(identifierOf(member->getMemberDecl()), {"set_data", "set_", "as_strided_"}))
      ofAll = "may get other contents, of another type, through `set_data` or `set_`";
  });
  readTokens(accounted);
}

void Exposures::readTokens(const llvm::DenseSet<SourceLocation> &accounted) {
  ASTContext &context = function->getASTContext();
  const SourceManager &sources = context.getSourceManager();
  const CharSourceRange body = sources.getExpansionRange(function->getBody()->getSourceRange());
  const auto [file, begin] = sources.getDecomposedLoc(body.getBegin());
  const StringRef buffer = sources.getBufferData(file);
  Lexer lexer(sources.getLocForStartOfFile(file), context.getLangOpts(), buffer.begin(),
              buffer.begin() + begin, buffer.end());
  Token previous{};
  for (Token token; !lexer.LexFromRawLexer(token) && token.getLocation() < body.getEnd();
       previous = token) {
    if (token.isNot(tok::raw_identifier))
      continue;
    const StringRef name = token.getRawIdentifier();
    const bool startsStatement =
        previous.isOneOf(tok::semi, tok::l_brace, tok::r_brace, tok::r_paren) ||
        (previous.is(tok::raw_identifier) && previous.getRawIdentifier() == "else");
    if (previous.is(tok::hash) && (name.starts_with("if") || isOneOf(name, {"include", "pragma"})))
      ofAll = fmt::format("may be used by code under `#{}`, in another configuration", name);
    else if (startsStatement && !isPlainMacro(name) &&
             context.Idents.get(name).hadMacroDefinition())
      ofAll = fmt::format("may be used by the macro `{}`, in another configuration", name);
    else if (!accounted.contains(token.getLocation()))
      droppedNames.insert(name);
  }
}

std::string Exposures::of(const ValueDecl *decl) const {
  const auto *variable = dyn_cast<VarDecl>(decl);
  if (!variable || !variable->hasLocalStorage() || variable->getDeclContext() != function)
    return "is no local variable, so other code may use it";
  const QualType type = variable->getType();
  const bool isConstantParameter =
      isa<ParmVarDecl>(variable) && isTensor(type) && type.getNonReferenceType().isConstQualified();
  if ((type->isReferenceType() && !isConstantParameter) || type.isVolatileQualified())
    return "is a reference, so other code may use it";
  if (ofAll.empty() && droppedNames.contains(identifierOf(variable)))
    return "is named in code that this configuration leaves out, such as an `assert`";
  return ofAll;
}

bool Exposures::escapesAt(const DeclRefExpr *use) const {
  const Stmt *parent = parents.getParentIgnoreParens(use);
  bool isConstant = use->getType().isConstQualified();
  for (; isa_and_nonnull<ImplicitCastExpr>(parent);
       parent = parents.getParentIgnoreParens(parent)) {
    if (cast<Expr>(parent)->isPRValue())
      return cast<CastExpr>(parent)->getCastKind() == CK_ArrayToPointerDecay;
    isConstant |= cast<Expr>(parent)->getType().isConstQualified();
  }
  if (!parent || isa<CompoundStmt>(parent))
    return false;
  // An operator or a method that gives its object back is a reference too, if it is kept.
  auto isDropped = [&](const Stmt *change) {
    return !isa_and_nonnull<Expr, DeclStmt>(writtenParent(change, parents));
  };
  if (written(changedBy(parent)) == use)
    return !isDropped(parent);
  if (isa<MemberExpr>(parent)) {
    const auto *method = dyn_cast_or_null<CallExpr>(parents.getParent(parent));
    return !isTensor(use->getType()) || (method && method->isGLValue() && !isDropped(method));
  }
  if (const auto *construct = dyn_cast<CXXConstructExpr>(parent))
    return !isTorch(construct->getConstructor()) ||
           !isOneOf(identifierOf(construct->getConstructor()->getParent()),
                    {"Tensor", "TensorIndex", "Scalar"});
  const auto *call = dyn_cast<CallExpr>(parent);
  if (!call)
    return !isa<ConditionalOperator>(parent) ||
           !isa_and_nonnull<CXXConstructExpr>(
               parents.getParentIgnoreParenImpCasts(const_cast<Stmt *>(parent)));
  const FunctionDecl *callee = call->getDirectCallee();
  if (callee && isLibrary(callee) &&
      (isOneOf(identifierOf(callee), {"push_back", "emplace_back"}) ||
       callee->getOverloadedOperator() == OO_LessLess))
    return false;
  // Whoever can see a tensor can keep it anyway, but it takes a reference to see the variable.
  return !isConstant || !isTensor(use->getType()) || !callee ||
         !(isTorch(callee) || isForward(callee) || call->getType()->isVoidType() ||
           (call->isPRValue() && isTensor(call->getType())));
}

} // namespace tidy::cxx
