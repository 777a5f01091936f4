#include "passes/source/cxx/Lowering.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy::cxx {
namespace {

bool fails(const Stmt *arm) {
  return anyWithin(arm, [](const Stmt *stmt) {
    const auto *call = dyn_cast<CallExpr>(stmt);
    return isa<CXXThrowExpr>(stmt) ||
           (call && call->getDirectCallee() && call->getDirectCallee()->isNoReturn());
  });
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

} // namespace

/// `TORCH_CHECK`, `assert` and the like branch only to stop the program.
bool Lowering::isAssertion(const Stmt *branch, SourceLocation keyword) const {
  return sources.getSpellingLoc(keyword) != sources.getFileLoc(keyword) && fails(branch);
}

/// The range of an expression, or of a loop with no braces, stops short of the semicolon.
void Lowering::close(Kind kind, size_t mark, const Stmt *stmt) {
  Node &node = make(kind, mark, stmt->getSourceRange());
  const StringRef rest = unit->source->text().substr(unit->offsetOf(node.end()));
  if (!node.text().ends_with(";") && rest.ltrim().starts_with(";") && !isa<CompoundStmt>(stmt) &&
      !(node.text().ends_with("}") && !isa<Expr, ReturnStmt>(stmt)))
    node.length += rest.find(';') + 1;
}

void Lowering::block(const Stmt *stmt) {
  if (isa_and_nonnull<CompoundStmt>(stmt))
    return statement(stmt);
  const size_t mark = tree.mark();
  if (stmt)
    statement(stmt);
  const StringRef text = stmt ? tree.top().text() : textOf({});
  tree.make(Kind::Block, mark, text).flags = source::Implicit;
}

void Lowering::destroy(QualType type, SourceRange at, unsigned level) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || isLibrary(record) || record->hasTrivialDestructor() ||
      level > 8)
    return;
  if (const CXXDestructorDecl *destructor = record->getDestructor();
      destructor && destructor->isUserProvided()) {
    const size_t mark = tree.mark();
    callee(destructor, at);
    declare(leaf(Kind::Opaque, {}), context.getRecordType(record));
    make(Kind::Call, mark, at).flags |= source::Implicit;
  }
  for (const CXXBaseSpecifier &base : record->bases())
    destroy(base.getType(), at, level + 1);
  for (const FieldDecl *field : record->fields())
    destroy(field->getType(), at, level + 1);
}

/// What a declaration binds: a name, or a tuple of them.
void Lowering::bindings(const VarDecl *variable) {
  const size_t mark = tree.mark();
  const auto *parts = dyn_cast<DecompositionDecl>(variable);
  if (!parts)
    return declare(name(variableOf(variable), variable->getLocation()), variable->getType());
  for (const BindingDecl *binding : parts->bindings())
    declare(name(variableOf(binding), binding->getLocation()), binding->getType());
  make(Kind::Tuple, mark, variable->getLocation());
}

void Lowering::declaration(const VarDecl *variable) {
  const size_t mark = tree.mark();
  bindings(variable);
  variable->getInit() ? expression(variable->getInit()) : void(leaf(Kind::Opaque, {}));
  make(Kind::Assign, mark, variable->getSourceRange()).flags |=
      source::Declares | (variable->isStaticLocal() ? source::Once : 0) |
      (mayBeGuard(variable->getType()) ? source::Guard : 0);
  if (variable->hasLocalStorage())
    destroy(variable->getType(), variable->getLocation());
}

void Lowering::branch(const IfStmt *stmt) {
  const size_t mark = tree.mark();
  expression(stmt->getCond());
  if (!stmt->getElse() && isAssertion(stmt->getThen(), stmt->getBeginLoc())) {
    block(stmt->getThen());
    return close(Kind::Assert, mark, stmt);
  }
  block(stmt->getThen());
  const Stmt *other = stmt->getElse();
  !other ? nothing() : isa<IfStmt>(other) ? statement(other) : block(other);
  if (stmt->getInit() || stmt->getConditionVariable()) {
    const size_t first = tree.mark();
    for (const Stmt *part :
         {stmt->getInit(), static_cast<const Stmt *>(stmt->getConditionVariableDeclStmt())})
      if (part)
        statement(part);
    make(Kind::Block, first, {});
  }
  close(Kind::If, mark, stmt);
}

void Lowering::choice(const SwitchStmt *stmt) {
  const size_t mark = tree.mark();
  expression(stmt->getCond());
  std::optional<size_t> arm;
  StringRef label;
  auto closeArm = [&] {
    if (!arm)
      return;
    make(Kind::Block, *arm + 1, {}).flags |= source::Unsure;
    make(Kind::Case, *arm, {}, label);
  };
  const auto *body = dyn_cast<CompoundStmt>(stmt->getBody());
  const Stmt *only = stmt->getBody();
  for (const Stmt *part :
       body ? ArrayRef<const Stmt *>(body->body_begin(), body->size()) : ArrayRef(only)) {
    if (isa<SwitchCase>(part) || !arm) {
      closeArm();
      arm = tree.mark();
      label = "";
      nothing();
    }
    for (; isa<SwitchCase>(part); part = cast<SwitchCase>(part)->getSubStmt())
      label = isa<DefaultStmt>(part) ? "default" : label;
    statement(part);
  }
  closeArm();
  close(Kind::Switch, mark, stmt);
}

void Lowering::attempt(const CXXTryStmt *stmt) {
  const size_t mark = tree.mark();
  block(stmt->getTryBlock());
  for (unsigned index = 0; index < stmt->getNumHandlers(); ++index) {
    const CXXCatchStmt *handler = stmt->getHandler(index);
    const size_t own = tree.mark();
    const VarDecl *caught = handler->getExceptionDecl();
    leaf(Kind::Library, {},
         keep(caught ? identifierOf(caught->getType().getNonReferenceType()->getAsTagDecl()) : ""));
    caught ? bindings(caught) : nothing();
    block(handler->getHandlerBlock());
    close(Kind::Handler, own, handler);
  }
  close(Kind::Try, mark, stmt);
}

void Lowering::statement(const Stmt *stmt) {
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  const size_t mark = tree.mark();
  if (depth > source::maxTreeDepth) {
    const StringRef text = textOf(stmt->getBeginLoc());
    unit->gaps.push_back(
        {source::Gap::Nesting, unit->offsetOf(text.begin()), unit->offsetOf(text.end())});
    return close(Kind::Statement, mark, stmt);
  }
  if (const auto *expr = dyn_cast<Expr>(stmt)) {
    expression(expr);
    if (!tree.top().is(Kind::Raise, Kind::Assert, Kind::For))
      close(Kind::Statement, mark, stmt);
  } else if (const auto *declarations = dyn_cast<DeclStmt>(stmt)) {
    for (const Decl *decl : declarations->decls())
      if (const auto *variable = dyn_cast<VarDecl>(decl))
        declaration(variable);
    close(Kind::Statement, mark, stmt);
  } else if (const auto *choosing = dyn_cast<IfStmt>(stmt)) {
    branch(choosing);
  } else if (const auto *exit = dyn_cast<ReturnStmt>(stmt)) {
    optional(exit->getRetValue());
    close(Kind::Return, mark, stmt);
  } else if (const auto *ranged = dyn_cast<CXXForRangeStmt>(stmt)) {
    const VarDecl *item = ranged->getLoopVariable();
    bindings(item);
    if (item->getType()->isLValueReferenceType() && isTensor(item->getType()))
      tree.top().flags |= source::ByReference;
    expression(ranged->getRangeInit());
    block(ranged->getBody());
    close(Kind::For, mark, stmt);
  } else if (const auto *counted = dyn_cast<ForStmt>(stmt)) {
    // The counter is declared before it is used.
    block(counted->getInit());
    optional(counted->getCond());
    block(counted->getBody());
    nothing();
    tree.rotate(mark, mark + 1);
    block(counted->getInc());
    close(Kind::While, mark, stmt);
  } else if (const auto *loop = dyn_cast<WhileStmt>(stmt)) {
    if (const VarDecl *tested = loop->getConditionVariable())
      declaration(tested);
    expression(loop->getCond());
    if (tree.mark() > mark + 1)
      make(Kind::Opaque, mark, loop->getCond()->getSourceRange(), ",");
    block(loop->getBody());
    close(Kind::While, mark, stmt);
  } else if (const auto *repeat = dyn_cast<DoStmt>(stmt); repeat && isLoop(repeat)) {
    expression(repeat->getCond());
    block(repeat->getBody());
    close(Kind::While, mark, stmt);
  } else if (const auto *switching = dyn_cast<SwitchStmt>(stmt)) {
    choice(switching);
  } else if (const auto *trying = dyn_cast<CXXTryStmt>(stmt)) {
    attempt(trying);
  } else if (isa<BreakStmt, ContinueStmt>(stmt)) {
    close(isa<BreakStmt>(stmt) ? Kind::Break : Kind::Continue, mark, stmt);
  } else {
    for (const Stmt *part : stmt->children())
      if (part && !(repeat && part == repeat->getCond()))
        statement(part);
    close(isa<GotoStmt, NullStmt>(stmt) ? Kind::Statement : Kind::Block, mark, stmt);
    // A jump may not pass a declaration.
    if (isa<LabelStmt, GotoStmt>(stmt))
      tree.top().setWord("goto");
  }
}

} // namespace tidy::cxx
