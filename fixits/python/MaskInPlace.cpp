#include "fixits/python/Draft.h"

namespace tidy::python {
namespace {

/// `x[mask]` or `x.masked_select(mask)`.
struct MaskedRead {
  const Node *tensor;
  const Node *mask;

  static std::optional<MaskedRead> of(const Program &program, const Node &node) {
    if (node.is(Kind::Subscript) && node.children.size() == 2 &&
        program.valueOf(node[1]).element == Element::Bool)
      return MaskedRead{&node[0], &node[1]};
    const std::optional<TensorCall> call = TensorCall::of(program, node);
    if (call && call->name == "masked_select" && !node.argument(-1, "input").exists())
      return MaskedRead{&call->operand(0), &call->operand(1)};
    return std::nullopt;
  }
};

/// Element-by-element arithmetic on what one mask selects, and its text with the selection left
/// out.
class Selection {
public:
  Selection(Draft &draft, const Node &root, const Node &mask)
      : draft(draft), root(root), mask(mask) {
    isValid = collect(root) && !reads.empty();
    if (isValid && hasArithmetic())
      draft.risk("the arithmetic now runs on the other elements too, and a NaN or Inf there makes "
                 "the gradient NaN");
  }

  bool isValid = false;
  /// An index aligns its mask with the first axes, where `masked_select` and `where` use the last.
  bool alignsFirst = false;
  bool hasShapeOfMask = true;

  bool hasArithmetic() const { return reads.front().first != &root; }
  /// The first tensor that the mask selects from.
  const Node &tensor() const {
    return *MaskedRead::of(draft.program, *reads.front().first)->tensor;
  }
  std::string whole() const { return textWith(root, reads); }
  std::string wholeAsOperand() const {
    return root.is(Kind::Call, Kind::Subscript) ? whole() : "(" + whole() + ")";
  }

private:
  bool collect(const Node &node) {
    if (const std::optional<MaskedRead> read = MaskedRead::of(draft.program, node)) {
      if (!areSame(*read->mask, mask) ||
          (!reads.empty() && alignsFirst != node.is(Kind::Subscript)))
        return false;
      alignsFirst = node.is(Kind::Subscript);
      hasShapeOfMask &= draft.certain(*read->tensor).hasShapeOf(draft.certain(mask));
      source::proveMask(draft, draft.codeOf(*read->tensor), draft.codeOf(mask), alignsFirst);
      reads.emplace_back(&node, operand(*read->tensor));
      return true;
    }
    if (draft.valueOf(node).is(Type::Number) || draft.valueOf(node).isScalar)
      return true;
    const std::optional<TensorCall> call = TensorCall::of(draft.program, node);
    return call && call->has(Trait::Elementwise) && !call->isInPlace &&
           llvm::all_of(call->operands, [&](const Node *each) { return collect(*each); });
  }

  Draft &draft;
  const Node &root;
  const Node &mask;
  llvm::SmallVector<std::pair<const Node *, std::string>> reads;
};

Fix rewriteReduction(Draft &draft, const TensorCall &reduction, const Node &mask) {
  const Selection selection(draft, reduction.operand(0), mask);
  if (!selection.isValid)
    return draft.refuse("the selected elements are combined with another tensor");
  const bool isMean = reduction.name == "mean";
  std::string condition = mask.text.str();
  std::string values = selection.whole();
  std::string count = operand(mask);
  const bool folds = !selection.hasShapeOfMask && selection.alignsFirst;
  if (folds) {
    // The axes past the mask's become one, against which the mask broadcasts.
    values = fmt::format("{}.unsqueeze(-1).flatten({}.dim())", selection.wholeAsOperand(), count);
    condition = count + ".unsqueeze(-1)";
  } else if (!selection.hasShapeOfMask && isMean) {
    count =
        fmt::format("{}({}, {})[0]", draft.spell("torch", "broadcast_tensors"), condition, values);
  }
  draft.requirePure(reduction.operand(0));
  source::proveRepeatable(draft, draft.codeOf(*reduction.node));

  std::string replacement = fmt::format("{}({}, {}, 0){}.sum()", draft.spell("torch", "where"),
                                        condition, values, folds && isMean ? ".mean(-1)" : "");
  if (isMean) {
    replacement += fmt::format(".div({}.sum())", count);
    draft.risk("in float16 the sum can overflow where the mean did not");
  }
  draft.replace(*reduction.node, replacement);
  return draft.finish("set the other elements to zero with `where`, and reduce them all",
                      Claim::MaskedSum);
}

bool isInfinity(const Node &node) {
  return node.is(Kind::Unary) ? isInfinity(node[0])
                              : (node.is(Kind::Attribute) && node.word == "inf") ||
                                    (node.calleeName() == "float" && node[1].word.ends_with("inf"));
}

Fix rewriteWrite(Draft &draft, const Node &place) {
  const Node &write = place.up();
  if (!write.is(Kind::Assign) || !write.up().is(Kind::Statement) || write[1].is(Kind::Assign) ||
      !MaskedRead::of(draft.program, place))
    return draft.refuse("the mask is not the only index of a plain write");
  const Node &target = place[0];
  const Node &mask = place[1];
  const Node &value = write[1];
  const std::string name = operand(target);
  draft.requirePure(place);
  const source::Code &targetCode = draft.codeOf(target);
  const source::Code &maskCode = draft.codeOf(mask);
  const source::Code &valueCode = draft.codeOf(value);
  source::proveMaskedWrite(draft, targetCode, maskCode, valueCode);
  const bool hasShapeOfMask = targetCode.value.hasShapeOf(maskCode.value);
  const std::string condition =
      hasShapeOfMask ? mask.text.str()
                     : fmt::format("{0}.reshape({0}.shape + (1,) * ({1}.dim() - {0}.dim()))",
                                   operand(mask), name);

  auto select = [&](const std::string &values) {
    draft.replace(write, fmt::format("{0}.copy_({1}({2}, {3}, {0}))", name,
                                     draft.spell("torch", "where"), condition, values));
    return draft.finish("select the new values with `where`", Claim::MaskedWrite);
  };
  // `masked_fill_` would read a tensor's value on the host.
  if (draft.valueOf(value).isScalar) {
    const bool converts = !source::promotesToTarget(targetCode.value, valueCode.value);
    source::proveCopy(draft, targetCode, maskCode, valueCode, converts);
    return select(converts ? fmt::format("{}.to({}.dtype)", operand(value), name)
                           : value.text.str());
  }
  if (draft.valueOf(value).is(Type::Number) || isInfinity(value)) {
    source::proveFill(draft, targetCode, maskCode, valueCode);
    draft.replace(write, fmt::format("{}.masked_fill_({}, {})", name, condition, value.text));
    return draft.finish("write with `masked_fill_`", Claim::MaskedWrite);
  }
  const Selection selection(draft, value, mask);
  if (!selection.isValid || !selection.alignsFirst)
    return draft.refuse("the new values may be a list with one entry for each selected element");
  source::proveCopy(draft, targetCode, maskCode, draft.codeOf(selection.tensor()),
                    /*isConverted=*/false);
  // The gradient of the arithmetic may need the old values, which a selection had copied.
  if (selection.hasArithmetic() && mentions(value, target))
    return draft.refuse("the gradient may need the values that the write replaces");
  return select(selection.whole());
}

/// `len(m.nonzero()) > 0`.
Fix rewriteCount(Draft &draft, const TensorCall &list) {
  const Node &user = list.node->up();
  const Node &size = user.is(Kind::Attribute) ? user.up() : user;
  const bool counts =
      size.calleeName() == "len" || (size.calleeName() == "size" && literalNumber(size[1]) == 0) ||
      (size.is(Kind::Subscript) && user.word == "shape" && literalNumber(size[1]) == 0);
  const Node &test = size.up();
  if (!counts || list.operands.size() != 1 || !test.is(Kind::Compare) ||
      test.children.size() != 2 || literalNumber(test[1]) != 0 ||
      !isOneOf(test.word, {"==", "!=", ">"}))
    return {};
  source::proveTensor(draft, draft.codeOf(list.operand(0)));
  if (draft.certain(list.operand(0)).isTensor() && !draft.certain(size).isWhole() &&
      !size.is(Kind::Subscript))
    draft.settle(Precondition::Tensors, fmt::format("`{}` may be no count", size.text));
  // Of uint8, `any` gives a number.
  const std::string any = operand(list.operand(0)) + ".any()";
  draft.replace(test, test.word == "==" ? fmt::format("not {}.item()", any)
                                        : fmt::format("{}({})", draft.builtin("bool"), any));
  return draft.finish("test with `any`, which builds no list", Claim::AnyForCount);
}

} // namespace

Fix maskInPlace(const Program &program, const Event &masked) {
  const Node &node = *masked.node;
  Draft draft(program, node);
  if (masked.what == Event::MaskedWrite)
    return rewriteWrite(draft, node);
  if (masked.what != Event::MaskedRead) {
    const std::optional<TensorCall> list = TensorCall::of(program, node);
    return list && isOneOf(list->name, {"nonzero", "argwhere"}) ? rewriteCount(draft, *list)
                                                                : Fix();
  }
  const std::optional<MaskedRead> read = MaskedRead::of(program, node);
  if (!read)
    return draft.refuse("the mask is one of several indices");

  const Node *whole = &node;
  std::optional<TensorCall> user = TensorCall::around(program, node);
  for (; user && user->has(Trait::Elementwise); user = TensorCall::around(program, *whole))
    whole = user->node;
  if (const Node &write = whole->up();
      write.is(Kind::Assign) && write[0].is(Kind::Subscript) && areSame(write[0][1], *read->mask))
    return rewriteWrite(draft, write[0]);
  if (!user || !isOneOf(user->name, {"sum", "mean"}) || user->operands.size() != 1)
    return draft.refuse("the selection does not go straight into a plain `sum()` or `mean()`");
  return rewriteReduction(draft, *user, *read->mask);
}

} // namespace tidy::python
