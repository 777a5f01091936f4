#include "passes/graph/operators/Demands.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

bool hasKnownRank(const Node &node, size_t input) {
  return node.has(input) && node.in(input).kind == Fact::Tensor && node.in(input).shape;
}

} // namespace

bool hasNothingToCompute(Node &node) {
  auto isEmpty = [](const Fact &fact) {
    return fact.shape && llvm::is_contained(*fact.shape, Expr(0));
  };
  for (size_t input = 0; input < node.inputCount(); ++input)
    if (node.has(input) && isEmpty(node.in(input)) && (input == 0 || node.shape(input).size() < 4))
      return true;
  return node.outputCount() == 0 || isEmpty(node.out());
}

void expectShape(Node &node, size_t input, llvm::ArrayRef<Expr> expected) {
  if (!hasKnownRank(node, input))
    return;
  const Shape &shape = node.shape(input);
  bool fits = shape.size() == expected.size();
  for (auto [size, wanted] : llvm::zip(shape, expected))
    fits = fits && (!wanted.isValid() || node.mayEqual(size, wanted));
  auto spell = [](Expr size) { return size.isValid() ? size.str() : "any"; };
  if (!fits)
    node.fail("needs the shape [{}] for {}, which is {}",
              llvm::join(llvm::map_range(expected, spell), ", "), node.nameOfInput(input),
              textOf(shape));
}

void expectStretch(Node &node, size_t input, llvm::ArrayRef<Expr> target) {
  if (!hasKnownRank(node, input))
    return;
  const Shape &shape = node.shape(input);
  bool fits = shape.size() <= target.size();
  for (auto [size, to] : llvm::zip(llvm::reverse(shape), llvm::reverse(target)))
    fits = fits && (!to.isValid() || node.mayStretch(size, to));
  if (!fits)
    node.fail("cannot broadcast {}, which is {}, to {}", node.nameOfInput(input), textOf(shape),
              textOf(target));
}

void expectCount(Node &node, size_t input, Expr count) {
  if (hasKnownRank(node, input) && !node.mayEqual(product(node.shape(input)), count))
    node.fail("needs {} in {}, which is {}", counted(count.offset, "element"),
              node.nameOfInput(input), textOf(node.shape(input)));
}

Inference singleValues(std::vector<size_t> inputs) {
  return [inputs = std::move(inputs)](Node &node) {
    for (size_t input : inputs)
      expectCount(node, input, 1);
  };
}

void expectMultiple(Node &node, Expr size, Expr unit, llvm::StringRef what) {
  if (!size.isConstant())
    node.wantEqual(size, floorDiv(size, unit) * unit);
  if (size.isConstant() && unit.isConstant() && unit.offset > 0 && size.offset % unit.offset != 0)
    node.failWith(
        fmt::format("bring {} to a multiple of {}, or correct the attribute that asks for it", what,
                    unit.offset),
        "needs a multiple of {} for {}, not {}", unit.offset, what, size.offset);
}

void expectWithin(Node &node, size_t input, llvm::ArrayRef<Expr> limit, size_t except) {
  if (!hasKnownRank(node, input))
    return;
  for (auto [axis, size, most] : llvm::enumerate(node.shapeOfRank(input, limit.size()), limit)) {
    if (axis == except)
      continue;
    node.wantAtMost(size, most);
    if (size.isConstant() && most.isConstant() && size.offset > most.offset)
      node.fail("has room for {} along axis {} of {}, which is {}", most.offset, axis,
                node.nameOfInput(input), textOf(node.shape(input)));
  }
}

void expectIndices(Node &node, size_t input, Expr size, std::optional<int64_t> column) {
  node.wantBelow(input, size, column);
  const std::optional<Interval> indices =
      node.has(input) && size.isConstant() ? node.extremes(input, column) : std::nullopt;
  if (indices && (indices->high >= size.offset || indices->low < -size.offset))
    node.fail("has the index {} on an axis of size {}",
              indices->high >= size.offset ? indices->high : indices->low, size.offset);
}

void expectUpTo(Node &node, size_t input, Expr most) {
  node.wantBelow(input, most + 1);
  const std::optional<Interval> values =
      node.has(input) && most.isConstant() ? node.extremes(input) : std::nullopt;
  if (values && (values->high > most.offset || values->low < 0))
    node.fail("has {} in {}, which takes 0 to {}", values->low < 0 ? values->low : values->high,
              node.nameOfInput(input), most.offset);
}

} // namespace tidy
