// Operators on sequences and optionals.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace tidy {
namespace {

/// Past this, only what the elements have in common is kept.
constexpr int64_t maxItems = 256;

Fact asSequence(Fact element, Expr length) {
  element.kind = Fact::Sequence;
  element.values = nullptr;
  element.length = length;
  return element;
}

Fact sequenceOf(Node &node, std::vector<Fact> items, DType dtype) {
  if (llvm::any_of(items, [](const Fact &item) { return item.kind == Fact::Sequence; }))
    node.fail("puts a sequence into a sequence");
  Fact common{Fact::Tensor, dtype};
  for (auto [index, item] : llvm::enumerate(items))
    common = index == 0 ? item : join(common, item);
  Fact sequence = asSequence(std::move(common), std::ssize(items));
  if (std::ssize(items) <= maxItems && node.mayKeepItems(items.size()))
    sequence.items = std::make_shared<const std::vector<Fact>>(std::move(items));
  return sequence;
}

Fact sequenceInput(const Node &node, size_t input) {
  const Fact &fact = node.in(input);
  if (fact.kind == Fact::Tensor && fact.shape)
    node.fail("takes a sequence as input {}, not a tensor", input);
  return fact.kind == Fact::Tensor ? asSequence(fact, Expr::unknown()) : fact;
}

/// Any one element. A size with no expression may differ between elements, so each gets its own.
Fact anyElement(Node &node, Fact sequence) {
  if (sequence.items)
    sequence.shapeCauses = node.symbols().shapeCausesOf(sequence);
  sequence.kind = sequence.kind == Fact::MapSequence ? Fact::Map : Fact::Tensor;
  sequence.items = nullptr;
  sequence.cut = nullptr;
  sequence.length = 0;
  if (sequence.shape)
    for (Expr &dim : *sequence.shape)
      if (dim.isValid() && !node.symbols().isExpressible(dim))
        dim = node.sizeLike(dim, node.symbols().boundOf(dim));
  return sequence;
}

/// The index that an input names, if it and the sequence's elements are known.
std::optional<int64_t> positionIn(const Node &node, const Fact &sequence, size_t input,
                                  bool inserts) {
  if (!sequence.items)
    return std::nullopt;
  const int64_t length = std::ssize(*sequence.items);
  std::optional<int64_t> position = node.has(input) ? node.in(input).uniform().integer().constant()
                                    : inserts       ? length
                                                    : -1;
  if (!position)
    return std::nullopt;
  if (*position < -length || *position >= length + (inserts ? 1 : 0))
    node.fail("has the position {} in a sequence of {}", *position, length);
  return *position < 0 ? *position + length : *position;
}

/// Blames on a position that is not known whatever differs between a sequence's elements.
void blamePosition(Node &node, size_t input) {
  Fact &result = node.out();
  result.dependence.add(node.in(input).dependence);
  if (result.hasOpenShape() && (node.in(0).items || result.shapeCauses.empty()))
    result.shapeCauses.add(node.blame(node.in(input).dependence, static_cast<int>(input)));
}

void inferConstruct(Node &node) {
  std::vector<Fact> items;
  items.reserve(node.inputCount());
  for (size_t input = 0; input < node.inputCount(); ++input)
    items.push_back(node.in(input));
  node.out() = sequenceOf(node, std::move(items), node.in(0).dtype);
}

void inferInsert(Node &node) {
  const Fact sequence = sequenceInput(node, 0);
  if (std::optional<int64_t> position = positionIn(node, sequence, 2, /*inserts=*/true)) {
    std::vector<Fact> items = *sequence.items;
    items.insert(items.begin() + *position, node.in(1));
    node.out() = sequenceOf(node, std::move(items), sequence.dtype);
    return;
  }
  node.out() = join(sequence, asSequence(node.in(1), 1));
  node.out().items = nullptr;
  node.out().length = sequence.length + 1;
  if (sequence.items && node.has(2))
    blamePosition(node, 2);
}

void inferErase(Node &node) {
  const Fact sequence = sequenceInput(node, 0);
  if (std::optional<int64_t> position = positionIn(node, sequence, 1, /*inserts=*/false)) {
    std::vector<Fact> items = *sequence.items;
    items.erase(items.begin() + *position);
    node.out() = sequenceOf(node, std::move(items), sequence.dtype);
    return;
  }
  node.out() = asSequence(anyElement(node, sequence), sequence.length - 1);
  if (sequence.items && node.has(1))
    blamePosition(node, 1);
}

void inferAt(Node &node) {
  const Fact sequence = sequenceInput(node, 0);
  if (std::optional<int64_t> position = positionIn(node, sequence, 1, /*inserts=*/false)) {
    node.out() = (*sequence.items)[*position];
    return;
  }
  node.out() = anyElement(node, sequence);
  const Expr position = node.in(1).uniform().integer();
  if (const auto &cut = sequence.cut; cut && position.isValid()) {
    const Expr index = select(isLess(position, 0), position + sequence.length, position);
    (*node.out().shape)[cut->axis] = min(cut->piece, cut->total - cut->piece * index);
  }
  blamePosition(node, 1);
}

void inferSplitToSequence(Node &node) {
  const Fact &input = node.in(0);
  Fact &result = node.out();
  result = asSequence(result, Expr::unknown());
  result.dtype = input.dtype;
  if (!input.shape || (node.has(1) && !node.in(1).shape))
    return;
  const size_t axis = node.axisIn(node.intAttr("axis", 0), input.shape->size());
  const Expr total = (*input.shape)[axis];
  if (node.has(1) && node.in(1).count() == 0 && total != 0)
    throw Unfamiliar{"an empty `split`"};
  const bool isList = node.has(1) && !node.shape(1).empty();
  // A list of equal sizes cuts as one size does.
  const bool isUniform = !isList || node.in(1).uniform().integer().isValid();
  const Expr chunk = node.has(1) && isUniform ? node.size(1) : 1;
  auto piece = [&](Expr size) {
    Fact fact{Fact::Tensor, input.dtype, input.shape, {}, result.dependence};
    (*fact.shape)[axis] = size;
    // The specification ignores `keepdims` beside a `split`; ONNX Runtime does not if that is 1.
    if (!isList && chunk == 1 && node.intAttr("keepdims", 1) == 0)
      fact.shape->erase(fact.shape->begin() + axis);
    return fact;
  };

  const Expr length = isList ? product(node.shape(1)) : ceilDiv(total, chunk);
  if (!length.isConstant() || length.offset > maxItems || length.offset < 0 ||
      !node.mayKeepItems(0)) {
    bool isEven = isUniform && (isList || floorMod(total, chunk) == 0);
    result = asSequence(piece(isEven   ? chunk
                              : isList ? node.sizeFromValues(1, total)
                                       : node.sizeLike(length, total)),
                        length);
    if (!isEven && !isList)
      result.cut = std::make_shared<const Fact::Cut>(axis, total, chunk);
    return;
  }
  std::optional<Shape> sizes = isList ? node.sizes(1) : std::nullopt;
  if (sizes && total != 0)
    node.same(total, std::accumulate(sizes->begin(), sizes->end(), Expr(0)),
              "the axis and the sum of its parts");
  std::vector<Fact> items;
  items.reserve(length.offset);
  for (int64_t index = 0; index < length.offset; ++index)
    items.push_back(piece(!isList ? min(chunk, total - chunk * index)
                          : sizes ? (*sizes)[index]
                                  : node.sizeFromValues(1, total)));
  // A vector of sizes is often taken apart this way.
  if (input.values && input.shape->size() == 1 && chunk == 1 && !isList)
    for (auto [index, item] : llvm::enumerate(items))
      item.setValues({input.at(static_cast<int64_t>(index))});
  result = sequenceOf(node, std::move(items), input.dtype);
}

void inferConcatFromSequence(Node &node) {
  const Fact sequence = sequenceInput(node, 0);
  Fact &result = node.out() = anyElement(node, sequence);
  const bool stacks = node.intAttr("new_axis", 0) != 0;
  if (!result.shape)
    return;
  Shape &shape = *result.shape;
  const size_t axis = node.axisIn(node.intAttr("axis"), shape.size() + (stacks ? 1 : 0));
  if (sequence.items && !sequence.items->empty()) {
    shape = *sequence.items->front().shape;
    for (const Fact &item : llvm::drop_begin(*sequence.items))
      for (auto [index, dim, next] : llvm::enumerate(shape, *item.shape))
        dim =
            index == axis && !stacks ? dim + next : node.same(dim, next, "an axis of its elements");
    result.shapeCauses = {};
  } else if (!stacks && sequence.cut && sequence.cut->axis == axis) {
    shape[axis] = sequence.cut->total;
  } else if (!stacks) {
    Expr total = shape[axis] * sequence.length;
    shape[axis] = node.symbols().isExpressible(shape[axis]) || !total.isValid()
                      ? total
                      : node.sizeLike(total, node.symbols().boundOf(total));
  }
  if (stacks)
    shape.insert(shape.begin() + axis, sequence.length);

  auto isSingle = [](const Fact &item) { return item.count() == 1; };
  if (sequence.items && llvm::all_of(*sequence.items, isSingle)) {
    std::vector<Scalar> elements;
    for (const Fact &item : *sequence.items)
      elements.push_back(item.uniform());
    result.setValues(std::move(elements));
  }
}

void inferSequenceMap(Node &node) {
  const Fact first = sequenceInput(node, 0);
  auto runOn = [&](std::optional<size_t> index) {
    std::vector<Fact> arguments;
    for (size_t input = 0; input < node.inputCount(); ++input) {
      const Fact &fact = node.in(input);
      if (fact.kind != Fact::Sequence)
        arguments.push_back(fact);
      else if (index && fact.items && *index < fact.items->size())
        arguments.push_back((*fact.items)[*index]);
      else
        arguments.push_back(anyElement(node, fact));
    }
    for (Fact &argument : arguments)
      if (argument.hasOpenShape() && argument.shapeCauses.empty())
        argument.shapeCauses.add(node.cause(Cause::Iteration));
    return node.run("body", std::move(arguments));
  };

  std::vector<std::vector<Fact>> items(node.outputCount());
  const bool isItemwise = first.items && !first.items->empty() && !node.isOverBudget();
  for (size_t index = 0; isItemwise && index < first.items->size(); ++index)
    for (auto [list, result] : llvm::zip(items, runOn(index)))
      list.push_back(result);
  // This pass comes last so that the facts left in the body hold for every element.
  for (auto [output, list, result] :
       llvm::zip(llvm::seq(node.outputCount()), items, runOn(std::nullopt)))
    node.out(output) =
        isItemwise ? sequenceOf(node, list, result.dtype) : asSequence(result, first.length);
}

void inferOptional(Node &node) {
  node.out() = node.has(0) ? node.in(0) : node.factAttr("type").value_or(Fact());
  node.out().present = node.has(0) ? 1 : 0;
}

} // namespace

void addSequence(Registry &registry) {
  auto add = [&](llvm::StringRef name, Inference shapes) {
    registry.add(onnxDomain, name, {.shapes = std::move(shapes), .takesAnything = true});
  };
  add("SequenceConstruct", inferConstruct);
  add("SequenceInsert", inferInsert);
  add("SequenceErase", inferErase);
  add("SequenceAt", inferAt);
  add("SplitToSequence", inferSplitToSequence);
  add("ConcatFromSequence", inferConcatFromSequence);
  add("SequenceMap", inferSequenceMap);
  add("SequenceEmpty", [](Node &node) {
    node.out() = sequenceOf(node, {}, dtypeFromCode(node.intAttr("dtype", 1)));
  });
  add("SequenceLength", [](Node &node) {
    node.out().shape = Shape();
    node.out().setValues({sequenceInput(node, 0).length});
  });
  add("Optional", inferOptional);
  add("OptionalHasElement", [](Node &node) {
    node.out().shape = Shape();
    if (!node.has(0) || node.in(0).present || node.in(0).shape)
      node.out().setValues({node.has(0) ? node.in(0).present.value_or(1) : 0});
  });
  add("OptionalGetElement", [](Node &node) {
    node.out() = node.in(0);
    node.out().present.reset();
  });
}

} // namespace tidy
