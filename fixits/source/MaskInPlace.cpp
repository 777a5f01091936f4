#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// `x[mask]` or `x.masked_select(mask)`.
struct MaskedRead {
  const Node *tensor;
  const Node *mask;

  static std::optional<MaskedRead> of(const Analysis &analysis, const Node &node) {
    if (node.is(Kind::Subscript) && node.count == 2 && node.word() != "[]" &&
        analysis.guessOf(node[1]).element == Element::Bool &&
        analysis.guessOf(node[1]).type != Type::Container)
      return MaskedRead{&node[0], &node[1]};
    const std::optional<TensorCall> call = analysis.tensorCallAt(node);
    if (call && call->name == "masked_select" && !node.argument(-1, "input").exists())
      return MaskedRead{&call->operand(0), &call->operand(1)};
    return std::nullopt;
  }
};

/// Element-by-element arithmetic on what one mask selects, and its text with the selection left
/// out.
class Selection {
public:
  Selection(FixBuilder &fix, const Node &root, const Node &mask)
      : fix(fix), root(root), mask(mask) {
    isValid = collect(root) && !reads.empty();
    if (isValid && hasArithmetic())
      fix.risk("the arithmetic now runs on the other elements too, and a NaN or Inf there makes "
               "the gradient NaN");
  }

  bool isValid = false;
  /// An index aligns its mask with the first axes, where `masked_select` and `where` use the last.
  bool alignsFirst = false;
  bool hasShapeOfMask = true;

  bool hasArithmetic() const { return reads.front().first != &root; }
  /// The first tensor that the mask selects from.
  const Node &tensor() const { return *MaskedRead::of(fix.analysis, *reads.front().first)->tensor; }
  std::string whole() const {
    return hasArithmetic() ? fix.textWith(root, reads) : fix.argument(tensor());
  }
  std::string wholeAsOperand() const {
    const std::string text = fix.textWith(root, reads);
    return root.is(Kind::Call, Kind::Subscript) ? text : "(" + text + ")";
  }

private:
  bool collect(const Node &node) {
    if (const std::optional<MaskedRead> read = MaskedRead::of(fix.analysis, node)) {
      if (!areSame(*read->mask, mask) ||
          (!reads.empty() && alignsFirst != node.is(Kind::Subscript)))
        return false;
      alignsFirst = node.is(Kind::Subscript);
      hasShapeOfMask &= fix.certain(*read->tensor).hasShapeOf(fix.certain(mask));
      proveMask(fix, fix.codeOf(*read->tensor), fix.codeOf(mask), alignsFirst);
      reads.emplace_back(&node, fix.operand(*read->tensor));
      return true;
    }
    if (fix.guessOf(node).is(Type::Number) || fix.guessOf(node).isScalar)
      return true;
    const std::optional<TensorCall> call = fix.analysis.tensorCallAt(node);
    return call && call->has(Trait::Elementwise) && !call->isInPlace &&
           llvm::all_of(call->operands, [&](const Node *each) { return collect(*each); });
  }

  FixBuilder &fix;
  const Node &root;
  const Node &mask;
  SmallVector<std::pair<const Node *, std::string>> reads;
};

Fix rewriteReduction(FixBuilder &fix, const TensorCall &reduction, const Node &mask) {
  const Selection selection(fix, reduction.operand(0), mask);
  if (!selection.isValid)
    return fix.refuse("the selected elements are combined with another tensor");
  const bool isMean = reduction.name == "mean";
  std::string condition = fix.text(mask);
  std::string values = selection.whole();
  std::string count = fix.operand(mask);
  const bool folds = !selection.hasShapeOfMask && selection.alignsFirst;
  if (folds) {
    // The axes past the mask's become one, against which the mask broadcasts.
    values = fmt::format("{}.unsqueeze(-1).flatten({}.dim())", selection.wholeAsOperand(), count);
    condition = count + ".unsqueeze(-1)";
  } else if (!selection.hasShapeOfMask && isMean) {
    count = fix.spelled(fix.spelling.broadcast, condition, values);
  }
  fix.requirePure(reduction.operand(0));
  proveRepeatable(fix, fix.codeOf(*reduction.node));
  std::string replacement = fix.spelled("$where({}, {}, 0){}.sum()", condition, values,
                                        folds && isMean ? ".mean(-1)" : "");
  if (isMean) {
    replacement += fmt::format(".div({}.sum())", count);
    fix.risk("in float16 the sum can overflow where the mean did not");
  }
  fix.replace(*reduction.node, replacement);
  return fix.finish("set the other elements to zero with `where`, and reduce them all",
                    Claim::MaskedSum);
}

bool isInfinity(const Node &node) {
  return node.is(Kind::Unary)
             ? isInfinity(node[0])
             : (node.is(Kind::Attribute) && node.word() == "inf") ||
                   (node.calleeName() == "float" && node[1].word().ends_with("inf"));
}

/// An index of the tensor, as a mask that broadcasts against it.
std::string maskFor(FixBuilder &fix, const Node &mask, const Node &tensor) {
  return fix.certain(tensor).hasShapeOf(fix.certain(mask))
             ? fix.text(mask)
             : fix.spelled(fix.spelling.alignedMask, fix.operand(mask), fix.operand(tensor));
}

/// `x[m] *= 2` to `x.copy_(where(m, x * 2, x))`. Only with a finite number is the gradient the
/// same.
Fix rewriteUpdate(FixBuilder &fix, const Node &place) {
  const Node &update = place.up();
  const Node &number = update[1];
  const bool isLinear = isOneOf(update.word(), {"+", "-", "*"}) ||
                        (update.word() == "/" && literalNumber(number).value_or(0) != 0);
  if (!isLinear || !fix.guessOf(number).is(Type::Number) || isInfinity(number) ||
      fix.hasRead(number))
    return fix.refuse("the selected elements are not just scaled or shifted by a number");
  fix.requirePure(place);
  fix.risk("the number must be finite, and `copy_` throws if the tensor comes from `expand`");
  const std::string name = fix.operand(place[0]);
  fix.replace(update,
              fix.spelled("{0}.copy_($where({1}, {0} {2} {3}, {0}))", name,
                          maskFor(fix, place[1], place[0]), update.word(), fix.scalar(number)));
  return fix.finish("select the new values with `where`");
}

Fix rewriteWrite(FixBuilder &fix, const Node &place) {
  const Node &write = place.up();
  if (write.is(Kind::AugAssign) && !fix.analysis.isCxx() && MaskedRead::of(fix.analysis, place))
    return rewriteUpdate(fix, place);
  if (!write.is(Kind::Assign) || write.has(Impure) || write[1].is(Kind::Assign) ||
      !(write.up().is(Kind::Statement) || fix.analysis.isCxx()) ||
      !MaskedRead::of(fix.analysis, place))
    return fix.refuse("the mask is not the only index of a plain write");
  const Node &target = place[0];
  const Node &mask = place[1];
  const Node &value = write[1];
  const std::string name = fix.operand(target);
  fix.requirePure(target);
  fix.requirePure(mask);
  const Code &targetCode = fix.codeOf(target);
  const Code &maskCode = fix.codeOf(mask);
  const Code &valueCode = fix.codeOf(value);
  proveMaskedWrite(fix, targetCode, maskCode, valueCode);
  const std::string condition = maskFor(fix, mask, target);
  auto select = [&](const std::string &values) {
    fix.replace(write, fix.spelled("{0}.copy_($where({1}, {2}, {0}))", name, condition, values));
    return fix.finish("select the new values with `where`", Claim::MaskedWrite);
  };

  // `masked_fill_` would read a tensor's value on the host.
  if (fix.guessOf(value).isScalar || (valueCode.value.isTensor() && valueCode.value.hasNoAxes())) {
    if (findWithin(value,
                   [&](const Node &part) { return fix.analysis.find(Event::MaskedRead, part); }))
      return fix.refuse("the value still needs the selection");
    const bool converts = !promotesToTarget(targetCode.value, valueCode.value);
    proveCopy(fix, targetCode, maskCode, valueCode, converts);
    return select(converts ? fix.spelled(fix.spelling.toTypeOf, fix.operand(value), name)
                           : fix.text(value));
  }
  if (fix.guessOf(value).is(Type::Number) || isInfinity(value)) {
    proveFill(fix, targetCode, maskCode, valueCode);
    fix.replace(write, fmt::format("{}.masked_fill_({}, {})", name, condition, fix.text(value)));
    return fix.finish("write with `masked_fill_`", Claim::MaskedWrite);
  }
  const Selection selection(fix, value, mask);
  if (!selection.isValid || !selection.alignsFirst)
    return fix.refuse("the new values may be a list with one entry for each selected element");
  proveCopy(fix, targetCode, maskCode, fix.codeOf(selection.tensor()), /*isConverted=*/false);
  // The gradient of the arithmetic may need the old values, which a selection had copied.
  if (selection.hasArithmetic() && mentions(value, withoutIndices(target)))
    return fix.refuse("the gradient may need the values that the write replaces");
  return select(selection.whole());
}

Fix rewriteLostWrite(FixBuilder &fix, const Node &read) {
  const Node &write = read.up();
  if (write.word() != "=" || read.word() != "index" || read.count != 2)
    return fix.refuse("only you can tell whether the write is wanted");
  fix.risk("the write was lost and now takes effect, which changes the results; on a leaf that "
           "needs a gradient it throws");
  fix.replace(write, fmt::format("{}.index_put_({{{}}}, {})", fix.operand(read[0]),
                                 fix.text(read[1]), fix.text(write[1])));
  return fix.finish("write with `index_put_`");
}

/// `len(m.nonzero()) > 0`.
Fix rewriteCount(FixBuilder &fix, const TensorCall &list) {
  const Node &user = list.node->up();
  const Node &size = user.is(Kind::Attribute) ? user.up() : user;
  const bool counts =
      isOneOf(size.calleeName(), {"len", "numel"}) ||
      (size.calleeName() == "size" && literalNumber(size.argument(0)) == 0) ||
      (size.is(Kind::Subscript) && user.word() == "shape" && literalNumber(size[1]) == 0);
  const Node &test = size.up();
  if (!counts || list.operands.size() != 1 || !test.is(Kind::Compare) || test.count != 2 ||
      literalNumber(test[1]) != 0 || !isOneOf(test.word(), {"==", "!=", ">"}))
    return {};
  proveTensor(fix, fix.codeOf(list.operand(0)));
  if (fix.certain(list.operand(0)).isTensor() && !fix.certain(size).isWhole() &&
      !size.is(Kind::Subscript))
    fix.settle(Precondition::Tensors, fmt::format("`{}` may be no count", size.text()));
  if (size.calleeName() == "numel")
    fix.risk("for a tensor with no axes the old test always found nothing");
  fix.replace(test, fix.spelled(test.word() == "==" ? fix.spelling.hasNone : fix.spelling.hasAny,
                                fix.operand(list.operand(0)),
                                fix.scope.node->has(Impure) ? "template " : ""));
  return fix.finish("test with `any`, which builds no list", Claim::AnyForCount);
}

} // namespace

Fix maskInPlace(const Analysis &analysis, const Occurrence &masked) {
  const Node &node = *masked.at;
  FixBuilder fix(analysis, node);
  if (masked.what == Event::MaskedWrite || masked.what == Event::MaskedFill)
    return rewriteWrite(fix, node);
  if (masked.what != Event::MaskedRead) {
    const std::optional<TensorCall> list = analysis.tensorCallAt(node);
    return list && isOneOf(list->name, {"nonzero", "argwhere"}) ? rewriteCount(fix, *list) : Fix();
  }
  if (isLostWrite(node))
    return rewriteLostWrite(fix, node);
  const std::optional<MaskedRead> read = MaskedRead::of(analysis, node);
  if (!read)
    return fix.refuse("the mask is one of several indices");
  const Node *whole = &node;
  std::optional<TensorCall> user = analysis.tensorCallAround(node);
  for (; user && user->has(Trait::Elementwise) && !user->isInPlace;
       user = analysis.tensorCallAround(*whole))
    whole = user->node;
  if (const Node &write = whole->up();
      write.is(Kind::Assign) && write[0].is(Kind::Subscript) && areSame(write[0][1], *read->mask))
    return rewriteWrite(fix, write[0]);
  if (!user || !isOneOf(user->name, {"sum", "mean"}) || user->operands.size() != 1)
    return fix.refuse("the selection does not go straight into a plain `sum()` or `mean()`");
  return rewriteReduction(fix, *user, *read->mask);
}

} // namespace tidy::source
