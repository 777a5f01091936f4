#include "fixits/cxx/Draft.h"

#include "clang/AST/ASTContext.h"
#include "llvm/Support/Regex.h"

namespace tidy::cxx {
namespace {

/// The one integer constant in scope that is named like `kMaxTokens` or `max_seq_len`.
std::string limitInScope(const Program &program, const Occurrence &padding) {
  const llvm::Regex pattern("max.*(len|seq|tokens|frames)", llvm::Regex::IgnoreCase);
  SmallVector<const ValueDecl *> found = visibleAt(program, padding.function(), padding.stmt);
  llvm::erase_if(found, [&](const ValueDecl *variable) {
    return !variable->getType()->isIntegerType() || !variable->getType().isConstQualified() ||
           !pattern.match(identifierOf(variable));
  });
  if (found.size() != 1)
    return "";
  const std::string name = identifierOf(found.front()).str();
  return found.front()->getType()->isSignedIntegerType() ? name
                                                         : "static_cast<int64_t>(" + name + ")";
}

} // namespace

Fix padToFixedLength(const Program &program, const Occurrence &padding, int64_t length) {
  const TorchCall call = *TorchCall::of(padding.stmt);
  Draft draft(program, padding.function(), padding.stmt);
  const std::string limit = length > 0 ? std::to_string(length) : limitInScope(program, padding);
  if (limit.empty())
    return draft.refuse("no length is known; set `pad-length` in tensor-tidy.toml");
  const Expr *batchFirst = call.argument("batch_first");
  const std::optional<int64_t> axis = batchFirst ? constantInteger(batchFirst, program.context) : 0;
  if (!axis || call.argument("padding_side"))
    return draft.refuse("which axis and which side are padded is not fixed");
  const Stmt *statement = draft.statementOf(call.expr);
  const auto *declaration = dyn_cast_or_null<DeclStmt>(statement);
  if (!statement || (declaration && !declaration->isSingleDecl()))
    return draft.refuse("the call cannot be moved to a line of its own");
  draft.requirePure(call.expr);

  const Expr *filler = call.argument("padding_value");
  const SourceManager &sources = program.context.getSourceManager();
  // Two calls in one function are fixed at once, and must not pick one name.
  int earlier = 0;
  forEachWithin(draft.function.decl->getBody(), [&](const Stmt *stmt) {
    const std::optional<TorchCall> other = isa<CallExpr>(stmt) ? TorchCall::of(stmt) : std::nullopt;
    earlier += other && other->name == call.name &&
               sources.isBeforeInTranslationUnit(stmt->getBeginLoc(), call.expr->getBeginLoc());
  });
  const std::string name =
      draft.freshName("ragged" + (earlier > 0 ? std::to_string(earlier + 1) : ""));
  draft.insertLineBefore(
      statement, fmt::format("const {}Tensor {} = {};", draft.torch, name, draft.text(call.expr)));
  // A negative amount would cut the sequences short without a word.
  draft.insertLineBefore(
      statement,
      fmt::format("TORCH_CHECK({0}.size({1}) <= {2}, \"a sequence is longer than \", {2});", name,
                  *axis, limit));
  draft.replace(
      call.expr->getSourceRange(),
      fmt::format("{0}constant_pad_nd({1}.transpose({2}, -1), {{0, {3} - {1}.size({2})}}, {4})"
                  ".transpose({2}, -1).contiguous()",
                  draft.torch, name, *axis, limit, filler ? draft.text(filler) : "0"));
  draft.risk(
      "a later mean, softmax or norm sees the extra padding unless it is masked, and a longer "
      "sequence now throws");
  return draft.finish(fmt::format("pad to the fixed length `{}`", limit));
}

} // namespace tidy::cxx
