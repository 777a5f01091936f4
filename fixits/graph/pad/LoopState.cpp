#include "fixits/graph/pad/LoopState.h"

namespace tidy {
namespace {

/// A size that is `size` before a trip and `after` it has a bound of its own, or one on its growth.
Expr largestSize(PadStep &step, Expr first, Expr size, Expr after, Expr trips) {
  const Symbols &symbols = step.symbols();

  const std::optional<Expr> most = upperBound(
      after, [&](SymbolId symbol) { return symbol == size.symbol() || symbols.isInput(symbol); });
  if (!most)
    return Expr::unknown();
  const std::optional<Expr> growth = symbols.boundOf(max(*most - size, 0));
  const Expr grown = growth ? first + trips * step.capacities.of(*growth) : Expr::unknown();
  const std::optional<Expr> ceiling = symbols.boundOf(*most);
  const Expr capped = ceiling ? max(first, step.capacities.of(*ceiling)) : Expr::unknown();
  return grown.isValid() && capped.isValid() ? min(grown, capped)
         : grown.isValid()                   ? grown
                                             : capped;
}

} // namespace

LoopState::LoopState(PadStep &step, ir::GraphOp body, size_t firstInput, size_t firstResult,
                     Integers indices, Expr mostTrips)
    : carried(std::move(indices)), step(step) {
  Wires lengths;
  for (auto [place, index] : llvm::enumerate(carried)) {
    const Fact &argument = step.factOf(body.getArguments()[firstInput + index]);
    const Fact &next = step.factOf(body.getYielded()[firstResult + index]);
    if (argument.kind != Fact::Tensor || argument.present || !argument.shape || !next.shape ||
        next.shape->size() != argument.shape->size())
      step.fail("carries something that is no tensor of a fixed rank");
    Padded tensor = step.operand(firstInput + index);
    for (auto [axis, size, after] : llvm::enumerate(*argument.shape, *next.shape)) {
      tensor = tensor.packed(axis);
      if (size == step.shape(firstInput + index)[axis] && size == after)
        continue;
      const Expr room =
          size.symbol() && !step.knows(size)
              ? largestSize(step, tensor.axes[axis].capacity(), size, after, mostTrips)
              : Expr::unknown();
      if (!room.isConstant())
        step.fail("carries a tensor whose size on later trips has no known bound");
      assumeAtMost(size, room.offset);
      changing.push_back({place, axis});
      lengths.push_back(tensor.length(axis));
      tensor = tensor.relaid(axis, {tensor.axes[axis].size(), room});
      tensor.axes[axis] = {size, room};
    }
    layouts.push_back(tensor.axes);
    initial.push_back(tensor.wire);
  }
  initial.append(lengths);
}

std::vector<Padded> LoopState::enter(llvm::ArrayRef<Wire> wires) const {
  for (auto [place, length] : llvm::zip(changing, wires.drop_front(layouts.size())))
    step.define(layouts[place.first][place.second].size(), length);
  std::vector<Padded> tensors;
  for (auto [wire, layout] : llvm::zip(wires, layouts))
    tensors.push_back({wire, layout});
  return tensors;
}

Wires LoopState::advance(llvm::ArrayRef<Wire> before, llvm::ArrayRef<Padded> results,
                         Wire isReal) const {
  Wires next;
  for (auto [result, layout] : llvm::zip(results, layouts)) {
    Padded tensor = result;
    for (auto [axis, along] : llvm::enumerate(layout))
      tensor = tensor.relaid(axis, along);
    next.push_back(tensor.wire);
  }
  for (auto [place, axis] : changing)
    next.push_back(results[place].length(axis));
  if (isReal)
    for (auto [wire, old] : llvm::zip(next, before))
      wire = where(isReal, wire, old).expand(old.shape());
  return next;
}

void LoopState::leave(llvm::ArrayRef<Wire> wires) const {
  std::vector<Axes> last = layouts;
  for (auto [place, length] : llvm::zip(changing, wires.drop_front(layouts.size()))) {
    const Expr size = step.resultShape(carried[place.first])[place.second];
    step.define(size, length);
    last[place.first][place.second].factors.front().size = size;
  }
  for (auto [index, wire, layout] : llvm::zip(carried, wires, last))
    step.give({wire, layout}, index);
}

} // namespace tidy
