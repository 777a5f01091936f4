#include "fixits/cxx/Draft.h"

#include "clang/AST/ASTContext.h"

namespace tidy::cxx {
namespace {

bool isMaskedRead(const TorchCall &call) {
  return call.name == "masked_select" || (call.name == "index" && call.indices().size() == 1);
}

const Expr *maskOf(const TorchCall &call) {
  return call.name == "masked_select" ? call.argument("mask") : call.indices().front();
}

/// Element-by-element arithmetic on what one mask selects, and its text with the selection left
/// out.
class Selection {
public:
  Selection(Draft &draft, const Expr *root, const Expr *mask)
      : draft(draft), root(root), mask(mask) {
    isValid = collect(root) && !reads.empty();
  }

  bool isValid = false;
  /// `index` aligns its mask with the first axes, where `masked_select` and `where` use the last.
  bool alignsFirst = false;
  bool hasShapeOfMask = true;

  bool hasArithmetic() const { return reads.front().first != written(root); }
  std::string whole() const {
    return hasArithmetic() ? draft.textWith(root, reads) : draft.argument(tensor());
  }
  std::string wholeAsOperand() const {
    const std::string text = draft.textWith(root, reads);
    return isa<CXXOperatorCallExpr>(written(root)) ? "(" + text + ")" : text;
  }

  /// The first tensor that the mask selects from.
  const Expr *tensor() const { return TorchCall::of(reads.front().first)->argument(0); }

  void judge() const {
    if (hasArithmetic())
      draft.risk("the arithmetic now runs on the other elements too, and a NaN or Inf there makes "
                 "the gradient NaN");
  }

private:
  bool collect(const Expr *expr) {
    const std::optional<TorchCall> call = TorchCall::of(expr);
    if (call && isMaskedRead(*call)) {
      if (!areSame(maskOf(*call), mask, draft.program.context) ||
          (!reads.empty() && alignsFirst != (call->name == "index")))
        return false;
      alignsFirst = call->name == "index";
      hasShapeOfMask &= draft.certain(call->argument(0)).hasShapeOf(draft.certain(mask));
      source::proveMask(draft, draft.codeOf(call->argument(0)), draft.codeOf(mask), alignsFirst);
      reads.emplace_back(call->expr, draft.operand(call->argument(0)));
      return true;
    }
    if (!isTensor(written(expr)->getType()) || draft.valueOf(expr).shape.isScalar())
      return true;
    return call && call->has(Trait::Elementwise) && !call->isInPlace &&
           llvm::all_of(call->arguments,
                        [&](const auto &argument) { return collect(argument.expr); });
  }

  Draft &draft;
  const Expr *root;
  const Expr *mask;
  SmallVector<std::pair<const Expr *, std::string>> reads;
};

/// `values` with its axes past the mask's folded into one, against which the mask broadcasts.
std::string folded(const std::string &values, const std::string &mask) {
  return fmt::format("{}.unsqueeze(-1).flatten({}.dim())", values, mask);
}

Fix rewriteReduction(Draft &draft, const TorchCall &reduction, const Expr *mask) {
  const Selection selection(draft, reduction.argument(0), mask);
  if (!selection.isValid)
    return draft.refuse("the selected elements are combined with another tensor");
  selection.judge();
  const bool isMean = reduction.name == "mean";
  std::string condition = draft.text(mask);
  std::string values = selection.whole();
  std::string count = draft.operand(mask);
  const bool folds = !selection.hasShapeOfMask && selection.alignsFirst;
  if (folds) {
    values = folded(selection.wholeAsOperand(), count);
    condition = count + ".unsqueeze(-1)";
  } else if (!selection.hasShapeOfMask && isMean) {
    count = fmt::format("{}broadcast_tensors({{{}, {}}})[0]", draft.torch, condition, values);
    draft.requirePure(reduction.argument(0));
  }
  draft.requirePure(mask);
  source::proveRepeatable(draft, draft.codeOf(reduction.expr));

  std::string replacement = fmt::format("{}where({}, {}, 0){}.sum()", draft.torch, condition,
                                        values, folds && isMean ? ".mean(-1)" : "");
  if (isMean) {
    replacement += fmt::format(".div({}.sum())", count);
    draft.risk("in float16 the sum can overflow where the mean did not");
  }
  draft.replace(reduction.expr->getSourceRange(), replacement);
  return draft.finish("set the other elements to zero with `where`, and reduce them all",
                      Claim::MaskedSum);
}

Fix rewriteWrite(Draft &draft, const TorchCall &write, const Expr *mask) {
  if (write.indices().size() != 1 || !write.isInPlace || write.arguments.size() != 3)
    return draft.refuse("the mask is not the only index of a plain write");
  const Expr *target = write.argument(0);
  const Expr *value = write.argument(2);
  const std::string name = draft.operand(target);
  draft.requirePure(target);
  draft.requirePure(mask);
  const source::Code &targetCode = draft.codeOf(target);
  const source::Code &maskCode = draft.codeOf(mask);
  const source::Code &valueCode = draft.codeOf(value);
  source::proveMaskedWrite(draft, targetCode, maskCode, valueCode);
  std::string condition = draft.text(mask);
  if (!targetCode.value.hasShapeOf(maskCode.value))
    condition = fmt::format("{}.unsqueeze(-1).expand_as({}).reshape_as({})", draft.operand(mask),
                            folded(name, draft.operand(mask)), name);

  auto select = [&](const std::string &values) {
    draft.replace(write.expr->getSourceRange(), fmt::format("{0}.copy_({1}where({2}, {3}, {0}))",
                                                            name, draft.torch, condition, values));
    return draft.finish("select the new values with `where`", Claim::MaskedWrite);
  };
  // `masked_fill_` would read a tensor's value on the host.
  if (valueCode.value.hasNoAxes() || draft.valueOf(value).shape.isScalar()) {
    const bool converts = !source::promotesToTarget(targetCode.value, valueCode.value);
    source::proveCopy(draft, targetCode, maskCode, valueCode, converts);
    return select(converts ? fmt::format("{}.to({}.scalar_type())", draft.operand(value), name)
                           : draft.text(value));
  }
  if (!isTensor(written(value)->getType())) {
    source::proveFill(draft, targetCode, maskCode, valueCode);
    draft.replace(write.expr->getSourceRange(),
                  fmt::format("{}.masked_fill_({}, {})", name, condition, draft.text(value)));
    return draft.finish("write with `masked_fill_`", Claim::MaskedWrite);
  }
  const Selection selection(draft, value, mask);
  if (!selection.isValid || !selection.alignsFirst)
    return draft.refuse("the new values are a list with one entry for each selected element");
  selection.judge();
  source::proveCopy(draft, targetCode, maskCode, draft.codeOf(selection.tensor()),
                    /*isConverted=*/false);
  // The gradient of the arithmetic may need the old values, which a selection had copied.
  if (selection.hasArithmetic() && mentions(value, rootOf(target)))
    return draft.refuse("the gradient may need the values that the write replaces");
  return select(selection.whole());
}

Fix rewriteLostWrite(Draft &draft, const TorchCall &read) {
  const Stmt *parent = draft.parentOf(read.expr);
  const std::optional<Assignment> assignment = asAssignment(parent);
  if (!assignment || read.name != "index")
    return draft.refuse("only you can tell whether the write is wanted");
  draft.risk("the write was lost and now takes effect, which changes the results; on a leaf that "
             "needs a gradient it throws");
  draft.replace(parent->getSourceRange(),
                fmt::format("{}.index_put_({}, {})", draft.operand(read.argument(0)),
                            draft.text(read.argument(1)), draft.text(assignment->source)));
  return draft.finish("write with `index_put_`");
}

/// `m.nonzero().size(0) > 0`.
Fix rewriteCount(Draft &draft, const TorchCall &list) {
  const ASTContext &context = draft.program.context;
  const std::optional<TorchCall> size = draft.userOf(list.expr);
  if (!size || !(size->name == "numel" ||
                 (size->name == "size" && constantInteger(size->argument(1), context) == 0)))
    return {};
  const auto *test = dyn_cast_or_null<BinaryOperator>(draft.parentOf(size->expr));
  if (!test || constantInteger(test->getRHS(), context) != 0 ||
      !(test->isEqualityOp() || test->getOpcode() == BO_GT))
    return {};
  source::proveTensor(draft, draft.codeOf(list.argument(0)));
  if (size->name == "numel")
    draft.risk("for a tensor with no axes the old test always found nothing");
  draft.replace(test->getSourceRange(), (test->getOpcode() == BO_EQ ? "!" : "") +
                                            draft.operand(list.argument(0)) + ".any()" +
                                            draft.item("bool"));
  return draft.finish("test with `any`, which builds no list", Claim::AnyForCount);
}

} // namespace

bool isLostWrite(const Occurrence &masked) {
  const ParentMap &parents = masked.function().parents;
  const Stmt *parent = writtenParent(masked.stmt, parents);
  if (masked.event.kind != Event::MaskedRead || !parent)
    return false;
  if (const Expr *target = changedBy(parent))
    return written(target) == masked.stmt;
  // An in-place method whose result nothing uses.
  const Stmt *method = isa<MemberExpr>(parent) ? writtenParent(parent, parents) : nullptr;
  const std::optional<TorchCall> call = TorchCall::of(method);
  return call && call->isInPlace && isa_and_nonnull<CompoundStmt>(writtenParent(method, parents));
}

Fix maskInPlace(const Program &program, const Occurrence &masked) {
  Draft draft(program, masked.function(), masked.stmt);
  const TorchCall call = *TorchCall::of(masked.stmt);
  if (masked.event.kind == Event::MaskedWrite)
    return rewriteWrite(draft, call, masked.event.subject);
  if (masked.event.kind != Event::MaskedRead)
    return isOneOf(call.name, {"nonzero", "argwhere"}) ? rewriteCount(draft, call) : Fix();
  if (isLostWrite(masked))
    return rewriteLostWrite(draft, call);
  if (!isMaskedRead(call))
    return draft.refuse("the mask is one of several indices");

  std::optional<TorchCall> user = draft.userOf(call.expr);
  while (user && user->has(Trait::Elementwise))
    user = draft.userOf(user->expr);
  if (user && user->name == "index_put" && user->indices().size() == 1 &&
      areSame(user->indices().front(), maskOf(call), program.context))
    return rewriteWrite(draft, *user, maskOf(call));
  if (!user || !isOneOf(user->name, {"sum", "mean"}) || user->arguments.size() != 1)
    return draft.refuse("the selection does not go straight into a plain `sum()` or `mean()`");
  return rewriteReduction(draft, *user, maskOf(call));
}

} // namespace tidy::cxx
