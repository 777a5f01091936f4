#include "fixits/source/Conditions.h"
#include "fixits/source/Rewrites.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// The `m` of `m.any()` or `m.sum() > 0`, for a mask of booleans; else null.
const Node *maskTestedBy(const FixBuilder &fix, const Node &test) {
  if (const Node *tensor = fix.tensorReadBy(test))
    return maskTestedBy(fix, *tensor);
  if (test.is(Kind::Compare))
    return test.count == 2 && isOneOf(test.word(), {">", "!="}) && literalNumber(test[1]) == 0
               ? maskTestedBy(fix, test[0])
               : nullptr;
  const std::optional<TensorCall> call = fix.analysis.tensorCallAt(test);
  return call && call->operands.size() == 1 &&
                 isOneOf(call->name, {"any", "sum", "count_nonzero"}) &&
                 fix.guessOf(call->operand(0)).element == Element::Bool
             ? &call->operand(0)
             : nullptr;
}

bool isSelectionBy(const Node &node, const Node &mask) {
  return node.is(Kind::Subscript) && areSame(node.last(), mask);
}

/// Whether a value can be worked out from an empty selection too.
bool suitsNoElements(const FixBuilder &fix, const Node &value, const Node &mask) {
  if (isSelectionBy(value, mask))
    return true;
  if (!mentions(value, mask))
    return !fix.hasRead(value) && (fix.guessOf(value).is(Type::Number, Type::Unknown) ||
                                   fix.guessOf(value).isScalar || literalNumber(value));
  const std::optional<TensorCall> call = fix.analysis.tensorCallAt(value);
  return call && call->has(Trait::Elementwise) &&
         llvm::all_of(call->operands,
                      [&](const Node *each) { return suitsNoElements(fix, *each, mask); });
}

/// Whether the statement changes only elements that the mask selects.
bool keepsUnselected(FixBuilder &fix, const Node &statement, const Node &mask) {
  const Node &change = statement[0];
  if (!statement.is(Kind::Statement) || statement.count != 1 || change.has(Declares))
    return false;
  const bool assigns = change.is(Kind::Assign, Kind::AugAssign);
  if (assigns && isSelectionBy(change[0], mask)) {
    fix.requirePure(change[1]);
    return suitsNoElements(fix, change[1], mask);
  }
  const std::optional<TensorCall> call = fix.analysis.tensorCallAt(assigns ? change[1] : change);
  if (!call || call->operands.size() != 3 || change.is(Kind::AugAssign))
    return false;
  for (const Node *operand : call->operands)
    fix.requirePure(*operand);
  if (call->name == "masked_fill")
    return areSame(call->operand(1), mask) &&
           (assigns ? areSame(change[0], call->operand(0)) : call->isInPlace);
  return assigns && call->name == "where" && !call->isInPlace && areSame(call->operand(0), mask) &&
         areSame(change[0], call->operand(2)) && call->node->argument(2).exists() &&
         !mentions(call->operand(1), mask);
}

} // namespace

Fix dropEmptyTest(const Analysis &analysis, const Node &branch) {
  if (!branch.is(Kind::If) || branch[2].exists() || branch[3].exists() ||
      !branch.up().is(Kind::Block))
    return {};
  FixBuilder fix(analysis, branch);
  SmallVector<Clause> clauses = allOf({&branch[0]});
  const Clause last = clauses.pop_back_val();
  const Node *mask = last.holds ? maskTestedBy(fix, *last.node) : nullptr;
  if (!mask || llvm::any_of(clauses, [&](Clause each) { return testsData(fix, *each.node); }) ||
      !llvm::all_of(branch[1].children(),
                    [&](const Node &statement) { return keepsUnselected(fix, statement, *mask); }))
    return {};
  fix.requirePure(*mask);
  SmallVector<std::string> guards;
  for (const Clause clause : clauses)
    guards.push_back(fix.passage(textOnHost(fix, clause), branch));
  fix.risk("the arm now runs on every call, with any broadcast or promotion, and a write in place "
           "throws if the tensor is a leaf that needs a gradient, or `backward` has kept it");
  fix.replaceStatements(
      branch, branch,
      fix.under(llvm::join(guards, fix.spelling.conjunction), fix.passage(branch[1])));
  return fix.finish("drop the test, since an empty mask changes no element");
}

} // namespace tidy::source
