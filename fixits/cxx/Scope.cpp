#include "fixits/cxx/Draft.h"

#include "clang/AST/ASTContext.h"
#include "llvm/ADT/StringSet.h"

namespace tidy::cxx {
namespace {

using Variables = SmallVector<const ValueDecl *>;

void addLocals(const Function &function, const Stmt *stmt, Variables &found) {
  for (const Stmt *parent; (parent = function.parents.getParent(stmt)); stmt = parent) {
    Variables earlier;
    for (const Stmt *sibling : parent->children()) {
      if (sibling == stmt)
        break;
      if (const auto *declaration = dyn_cast_or_null<DeclStmt>(sibling))
        for (const Decl *decl : declaration->decls())
          if (isa<VarDecl>(decl) && !decl->isImplicit())
            earlier.push_back(cast<VarDecl>(decl));
    }
    llvm::append_range(found, llvm::reverse(earlier));
  }
}

void addCaptures(const Program &program, const CXXRecordDecl *closure, Variables &found) {
  for (const LambdaCapture &capture : closure->captures())
    if (capture.capturesVariable())
      found.push_back(capture.getCapturedVar());
  const auto *outer = dyn_cast<FunctionDecl>(closure->getDeclContext());
  if (closure->getLambdaCaptureDefault() != LCD_ByRef || !outer || !outer->hasBody())
    return;
  forEachWithin(outer->getBody(), [&](const Stmt *stmt) {
    if (const auto *lambda = dyn_cast<LambdaExpr>(stmt);
        lambda && lambda->getLambdaClass() == closure)
      llvm::append_range(found, visibleAt(program, program.functions.get(outer), lambda));
  });
}

} // namespace

Variables visibleAt(const Program &program, const Function &function, const Stmt *stmt) {
  const SourceManager &sources = program.context.getSourceManager();
  Variables found;
  addLocals(function, stmt, found);
  llvm::append_range(found, function.decl->parameters());
  if (const auto *method = dyn_cast<CXXMethodDecl>(function.decl); method && !method->isStatic()) {
    if (method->getParent()->isLambda())
      addCaptures(program, method->getParent(), found);
    // While a constructor initialises the fields, some of them have no value yet.
    else if (function.parents.hasParent(stmt))
      llvm::append_range(found, method->getParent()->fields());
  }
  for (const DeclaratorDecl *global : program.functions.initialised)
    if (isa<VarDecl>(global) &&
        global->getDeclContext()->getRedeclContext()->Encloses(function.decl) &&
        sources.isBeforeInTranslationUnit(global->getLocation(), stmt->getBeginLoc()))
      found.push_back(global);

  llvm::StringSet<> names;
  llvm::erase_if(found, [&](const ValueDecl *variable) {
    return identifierOf(variable).empty() || !names.insert(identifierOf(variable)).second;
  });
  return found;
}

} // namespace tidy::cxx
