// A GridSample is a weighted sum of the pixels around each point, which gathers fetch.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/window/Sampler.h"

namespace tidy {
namespace {

Wire pixelCoordinate(Site &node, Wire normalized, int64_t size) {
  const bool alignsCorners = node.intAttr("align_corners", 0) != 0;
  const double low = alignsCorners ? 0 : -0.5;
  const double span = alignsCorners ? size - 1.0 : size;
  Wire at = alignsCorners ? (normalized + 1) / 2 * span : ((normalized + 1) * span - 1) / 2;
  const llvm::StringRef padding = node.textAttr("padding_mode", "zeros");
  if (node.textAttr("mode") == "nearest")
    at = at.apply("Round");
  if (padding == "reflection" && span > 0) {
    const Wire turns = ((at - low) / (2 * span)).apply("Floor");
    at = (low + span) - (at - (low + span) - turns * (2 * span)).apply("Abs");
  }
  return padding == "zeros" ? at : min(max(at, 0), size - 1);
}

Wires gatherGrid(Site &node) {
  const llvm::StringRef mode = node.textAttr("mode", "linear");
  if (mode.contains("cubic"))
    node.fail("is cubic");
  const Wire image = node.operand(0);
  const size_t count = image.rank() - 2;
  const Expr points = product(llvm::ArrayRef(node.resultShape()).drop_front(2));
  const Wire grid = node.operand(1)
                        .cast(image.dtype())
                        .reshape({image.dim(0), points, static_cast<int64_t>(count)});
  Wires coordinates;
  // The grid names the last axis first.
  for (size_t axis = 0; axis < count; ++axis)
    coordinates.push_back(
        pixelCoordinate(node, grid.slice(2, count - 1 - axis, 1).reshape({image.dim(0), points}),
                        node.number(image.dim(2 + axis))));
  return {sampleImage(node, image, coordinates, mode == "nearest").reshape(node.resultShape())};
}

const Listed gatheredGrid({"gathered-grid", "GridSample",
                           "as gathers of the pixels around each point", gatherGrid});

} // namespace
} // namespace tidy
