// A Scan over an axis of fixed length is that many copies of its body.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/flow/Body.h"

namespace tidy {
namespace {

Wires unrollScan(Site &node) {
  const size_t carried = node.operands.size() - node.positiveAttr("num_scan_inputs");
  auto setting = [&](llvm::StringRef name, size_t index) {
    const llvm::ArrayRef<int64_t> list = node.intsAttr(name).value_or(llvm::ArrayRef<int64_t>());
    return index < list.size() ? list[index] : 0;
  };
  const auto inputs = llvm::ArrayRef(node.operands).drop_front(carried);
  auto axisOf = [&](size_t index) {
    return node.axisIn(setting("scan_input_axes", index), inputs[index].rank());
  };
  const int64_t trips = node.number(inputs[0].dim(axisOf(0)));
  ir::GraphOp body = node.source.findSubgraph("body");
  requireUnrollable(node, body, trips);

  Wires state(llvm::ArrayRef(node.operands).take_front(carried));
  std::vector<Wires> scanned(node.source.getNumResults() - carried);
  for (int64_t trip = 0; trip < trips; ++trip) {
    Wires arguments = state;
    for (auto [index, input] : llvm::enumerate(inputs)) {
      Shape shape = input.shape();
      shape.erase(shape.begin() + axisOf(index));
      const int64_t place = setting("scan_input_directions", index) == 0 ? trip : trips - 1 - trip;
      arguments.push_back(input.slice(axisOf(index), place, 1).reshape(shape));
    }
    const Wires results = copyBody(node, body, arguments);
    std::copy_n(results.begin(), carried, state.begin());
    for (auto [pieces, piece] : llvm::zip(scanned, llvm::drop_begin(results, carried)))
      pieces.push_back(piece);
  }
  for (auto [index, pieces] : llvm::enumerate(scanned)) {
    if (setting("scan_output_directions", index) != 0)
      std::ranges::reverse(pieces);
    state.push_back(
        stackAlong(pieces, node.axisIn(setting("scan_output_axes", index), pieces[0].rank() + 1)));
  }
  return state;
}

const Listed unrolledScan({"unrolled-scan", "Scan", "as a copy of its body for each step",
                           unrollScan});

} // namespace
} // namespace tidy
