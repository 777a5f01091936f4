// A Loop with a fixed number of trips is that many copies of its body.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/flow/Body.h"

namespace tidy {
namespace {

Wires unrollLoop(Site &node) {
  const auto &steering = node.builder.analysis().steering;
  const std::optional<int64_t> trips =
      steering.contains(node.source) ? steering.lookup(node.source).trips.constant() : 0;
  if (!trips)
    node.fail("runs for a number of trips that is not fixed");
  ir::GraphOp body = node.source.findSubgraph("body");
  requireUnrollable(node, body, *trips);

  auto shapedLike = [&](size_t argument, Wire scalar) {
    return scalar.reshape(node.builder.wire(body.getArguments()[argument]).shape());
  };
  Wires state(llvm::drop_begin(node.operands, std::min<size_t>(node.operands.size(), 2)));
  std::vector<Wires> scanned(node.source.getNumResults() - state.size());
  for (int64_t trip = 0; trip < *trips; ++trip) {
    Wires arguments = {shapedLike(0, node.builder.size(trip)),
                       shapedLike(1, node.builder.scalar(DType::Bool, 1))};
    arguments.append(state);
    const Wires results = copyBody(node, body, arguments);
    std::copy_n(results.begin() + 1, state.size(), state.begin());
    for (auto [pieces, piece] : llvm::zip(scanned, llvm::drop_begin(results, 1 + state.size())))
      pieces.push_back(piece);
  }
  for (const Wires &pieces : scanned)
    state.push_back(stackAlong(pieces, 0));
  return state;
}

const Listed unrolledLoop({"unrolled-loop", "Loop", "as a copy of its body for each trip",
                           unrollLoop});

} // namespace
} // namespace tidy
