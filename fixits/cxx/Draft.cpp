#include "fixits/cxx/Draft.h"

#include "clang/AST/ASTContext.h"
#include "clang/Lex/Lexer.h"

namespace tidy::cxx {
namespace {

constexpr const char *inMacro = "it is inside a macro expansion";

bool hasTorchNamespace(const ASTContext &context) {
  return llvm::any_of(context.getTranslationUnitDecl()->lookup(&context.Idents.get("torch")),
                      [](const NamedDecl *decl) {
                        const auto *space = dyn_cast<NamespaceDecl>(decl);
                        return space && !space->using_directives().empty();
                      });
}

} // namespace

Draft::Draft(const Program &program, const Function &function, const Stmt *anchor)
    : Proof(program.routineOf(function)), program(program), function(function),
      torch(hasTorchNamespace(program.context) ? "torch::" : "at::"),
      sources(program.context.getSourceManager()),
      file(sources.getFileID(sources.getFileLoc(anchor->getBeginLoc()))),
      buffer(sources.getBufferData(file)) {
  if (anchor->getBeginLoc().isMacroID() && anchor->getEndLoc().isMacroID())
    refuse(inMacro);
  const SourceLocation start = function.decl->getBody()->getBeginLoc();
  if (llvm::count_if(program.functions.definitions, [&](const FunctionDecl *other) {
        return other->getBody()->getBeginLoc() == start;
      }) > 1)
    risk("the template has several instances, and the new text must suit them all");
  else if (function.decl->isTemplateInstantiation() && file != sources.getMainFileID())
    risk("other files may make other instances of the template, and the new text must suit them "
         "all");
}

const source::Code &Draft::codeOf(const Stmt *stmt) const {
  const auto *expr = dyn_cast_or_null<Expr>(stmt);
  return routine.codeOf(expr ? written(expr) : stmt);
}

std::optional<TorchCall> Draft::userOf(const Stmt *stmt) const {
  const Stmt *parent = parentOf(stmt);
  return TorchCall::of(isa_and_nonnull<MemberExpr>(parent) ? parentOf(parent) : parent);
}

bool Draft::isChangedInPlace(const Expr *expr) const {
  const std::optional<TorchCall> user = userOf(expr);
  return user && user->isInPlace && written(user->argument(0)) == expr;
}

const Stmt *Draft::statementOf(const Stmt *stmt) const {
  for (const Stmt *parent; (parent = function.parents.getParent(stmt)); stmt = parent) {
    if (isa<CompoundStmt>(parent))
      return stmt;
    const auto *logic = dyn_cast<BinaryOperator>(parent);
    if (!isa<Expr, DeclStmt, ReturnStmt>(parent) || isa<ConditionalOperator>(parent) ||
        (logic && (logic->isLogicalOp() || logic->isCommaOp())))
      break;
  }
  return nullptr;
}

SmallVector<const DeclRefExpr *> Draft::usesOf(const ValueDecl *variable) const {
  SmallVector<const DeclRefExpr *> uses;
  forEachWithin(function.decl->getBody(), [&](const Stmt *stmt) {
    if (const auto *use = dyn_cast<DeclRefExpr>(stmt); use && use->getDecl() == variable)
      uses.push_back(use);
  });
  return uses;
}

Draft::Span Draft::spanOf(SourceRange range) {
  const CharSourceRange spelled = Lexer::makeFileCharRange(CharSourceRange::getTokenRange(range),
                                                           sources, program.context.getLangOpts());
  if (spelled.isValid() && sources.getFileID(spelled.getBegin()) == file)
    return {sources.getFileOffset(spelled.getBegin()), sources.getFileOffset(spelled.getEnd())};
  refuse(inMacro);
  return {};
}

Draft::Span Draft::spanOfStatement(const Stmt *statement) {
  Span span = spanOf(statement->getSourceRange());
  if (isRefused() || buffer[span.end - 1] == ';')
    return span;
  // The range of an expression, or of a loop with no braces, stops short of the semicolon.
  const std::optional<Token> next =
      Lexer::findNextToken(statement->getEndLoc(), sources, program.context.getLangOpts());
  if (next && next->is(tok::semi))
    span.end = sources.getFileOffset(next->getEndLoc());
  return span;
}

std::string Draft::text(const Stmt *stmt) {
  if (const auto *expr = dyn_cast<Expr>(stmt))
    stmt = written(expr);
  const Span span = spanOf(stmt->getSourceRange());
  return buffer.slice(span.begin, span.end).str();
}

std::string Draft::operand(const Expr *expr) {
  const Expr *plain = written(expr);
  const auto *op = dyn_cast<CXXOperatorCallExpr>(plain);
  // `p->item<float>()` has the object `p->`, which is no expression of its own.
  if (op && op->getOperator() == OO_Arrow)
    return "(*" + operand(op->getArg(0)) + ")";
  if (plain->getType()->isPointerType())
    return "(*" + text(plain) + ")";
  const bool isPostfix =
      op ? op->getOperator() == OO_Call || op->getOperator() == OO_Subscript
         : isa<DeclRefExpr, MemberExpr, CallExpr, ArraySubscriptExpr, IntegerLiteral,
               FloatingLiteral, CXXNamedCastExpr, CXXFunctionalCastExpr>(plain);
  return isPostfix ? text(plain) : "(" + text(plain) + ")";
}

std::string Draft::argument(const Expr *expr) {
  return written(expr)->getType()->isPointerType() ? operand(expr) : text(expr);
}

std::string Draft::scalar(const Expr *expr) {
  const ASTContext &context = program.context;
  const CanQualType type = context.getCanonicalType(written(expr)->getType()).getUnqualifiedType();
  const auto *call = dyn_cast<CXXMemberCallExpr>(written(expr));
  if (!(call && isa_and_nonnull<CXXConversionDecl>(call->getMethodDecl())) &&
      llvm::is_contained({context.IntTy, context.LongTy, context.UnsignedLongTy, context.FloatTy,
                          context.DoubleTy},
                         type))
    return operand(expr);
  return fmt::format("static_cast<{}>({})",
                     expr->getType()->isFloatingType() ? "double" : "int64_t", text(expr));
}

std::string Draft::textWith(const Expr *root,
                            ArrayRef<std::pair<const Expr *, std::string>> replaced) {
  const Span whole = spanOf(written(root)->getSourceRange());
  std::map<unsigned, std::pair<unsigned, StringRef>> parts;
  for (const auto &[expr, replacement] : replaced) {
    const Span part = spanOf(expr->getSourceRange());
    parts[part.begin] = {part.end, replacement};
  }
  std::string result;
  unsigned position = whole.begin;
  for (const auto &[begin, rest] : parts) {
    result += buffer.slice(position, begin).str() + rest.second.str();
    position = rest.first;
  }
  return result + buffer.slice(position, whole.end).str();
}

std::string Draft::withoutAxes(const Expr *tensor) {
  // `item` takes one element under any number of axes, which would broadcast.
  return operand(tensor) + (certain(tensor).hasNoAxes() ? "" : ".reshape({})");
}

std::string Draft::item(StringRef type) const {
  return fmt::format(".{}item<{}>()", function.decl->isTemplateInstantiation() ? "template " : "",
                     type);
}

std::string Draft::freshName(const std::string &wanted) {
  const StringRef body =
      Lexer::getSourceText(sources.getExpansionRange(function.decl->getSourceRange()), sources,
                           program.context.getLangOpts());
  std::string name = wanted;
  for (int suffix = 2; body.contains(name); ++suffix)
    name = fmt::format("{}_{}", wanted, suffix);
  return name;
}

std::string Draft::newLineAt(unsigned offset) const {
  const size_t start = buffer.take_front(offset).find_last_of("\r\n") + 1;
  const StringRef indentation =
      buffer.substr(start).take_while([](char c) { return c == ' ' || c == '\t'; });
  return (buffer.substr(start ? start - 1 : 0).drop_front().detectEOL() + indentation).str();
}

void Draft::replace(SourceRange range, const std::string &replacement) {
  if (range.getBegin().isMacroID() && range.getEnd().isMacroID())
    refuse(inMacro);
  const Span span = spanOf(range);
  Lexer lexer(sources.getLocForStartOfFile(file), program.context.getLangOpts(), buffer.begin(),
              buffer.begin() + span.begin, buffer.end());
  lexer.SetCommentRetentionState(true);
  std::string comments;
  for (Token token; lexer.getCurrentBufferOffset() < span.end && !lexer.LexFromRawLexer(token);) {
    const StringRef spelling =
        buffer.substr(sources.getFileOffset(token.getLocation()), token.getLength());
    if (token.is(tok::hash))
      refuse("a preprocessor directive is in the way");
    // It may print its argument or turn it into a string, in this configuration or another.
    if (token.is(tok::raw_identifier) &&
        program.context.Idents.get(spelling).hadMacroDefinition() &&
        !StringRef(replacement).contains(spelling))
      risk(fmt::format("the macro `{}` is dropped, with whatever else it does", spelling));
    if (token.is(tok::comment) && !StringRef(replacement).contains(spelling))
      comments += spelling.rtrim().str() + newLineAt(span.begin);
  }
  edits.push_back({span.begin, span.end - span.begin, comments + replacement});
}

void Draft::insertLineBefore(const Stmt *statement, const std::string &line) {
  const unsigned begin = spanOfStatement(statement).begin;
  const StringRef before = buffer.take_front(begin).rtrim();
  if (before.substr(before.find_last_of("\r\n") + 1).ltrim().starts_with("#pragma"))
    refuse("a `#pragma` applies to the statement");
  // A jump may not pass a declaration.
  const Stmt *block = parentOf(statement);
  if (isa_and_nonnull<SwitchStmt>(parentOf(block)) ||
      llvm::any_of(block->children(), llvm::IsaPred<LabelStmt>))
    refuse("a `switch` or a `goto` would jump past the new variable");
  edits.push_back({begin, 0, line + newLineAt(begin)});
}

void Draft::insertLineAfter(const Stmt *statement, const std::string &line) {
  const Span span = spanOfStatement(statement);
  // A remark at the end of the line stays with its statement.
  const StringRef rest =
      buffer.substr(span.end).take_until([](char c) { return c == '\r' || c == '\n'; });
  const unsigned offset =
      span.end + (rest.ltrim().starts_with("//") && !rest.ends_with("\\") ? rest.size() : 0);
  edits.push_back({offset, 0, newLineAt(span.begin) + line});
}

void Draft::remove(const Stmt *statement) {
  const Span span = spanOfStatement(statement);
  const size_t next = std::min(buffer.find_first_not_of(" \t\r\n", span.end), buffer.size());
  edits.push_back({span.begin, static_cast<unsigned>(next - span.begin), ""});
}

void Draft::requirePure(const Expr *expr) {
  forEachWithin(expr, [&](const Stmt *stmt) {
    const auto *call = dyn_cast<CallExpr>(stmt);
    const std::optional<TorchCall> torchCall = call ? TorchCall::of(call) : std::nullopt;
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    if (changedBy(stmt) || (torchCall && torchCall->isInPlace))
      refuse(fmt::format("`{}` has a side effect", text(stmt)));
    else if (torchCall && torchCall->has(Trait::Random))
      refuse(fmt::format("`{}` draws random numbers", torchCall->name));
    else if (call && !torchCall &&
             (!callee || !isLibrary(callee) || isForward(callee) ||
              valueOf(call).number.has({Origin::Random, call})))
      refuse(fmt::format("`{}` may have side effects", text(stmt)));
  });
}

Fix Draft::finish(const std::string &title, std::optional<Claim> claim) {
  // Lines that are inserted at one place become one edit, so that every host keeps their order.
  llvm::stable_sort(edits, [](const Edit &a, const Edit &b) {
    return std::tie(a.offset, a.length) < std::tie(b.offset, b.length);
  });
  std::vector<Edit> merged;
  for (const Edit &edit : edits) {
    if (merged.empty() || merged.back().offset + merged.back().length != edit.offset) {
      merged.push_back(edit);
      continue;
    }
    merged.back().length += edit.length;
    merged.back().text += edit.text;
  }
  return conclude(title, claim, std::move(merged));
}

} // namespace tidy::cxx
