// A move between channels and pixels is a Transpose of six axes, which then merge.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires shufflePixels(Site &node) {
  const Wire x = node.operand(0);
  const Expr block = node.positiveAttr("blocksize");
  const bool spreads = node.type() == "DepthToSpace";
  const Shape &deep = spreads ? x.shape() : node.resultShape();
  const Expr channels = floorDiv(deep[1], block * block);
  const bool isChannelFirst = node.textAttr("mode", "DCR") == "CRD";
  if (!spreads)
    return {x.reshape({deep[0], channels, deep[2], block, deep[3], block})
                .transpose(isChannelFirst ? Integers{0, 1, 3, 5, 2, 4} : Integers{0, 3, 5, 1, 2, 4})
                .reshape(deep)};
  const Wire moved = isChannelFirst ? x.reshape({deep[0], channels, block, block, deep[2], deep[3]})
                                          .transpose({0, 1, 4, 2, 5, 3})
                                    : x.reshape({deep[0], block, block, channels, deep[2], deep[3]})
                                          .transpose({0, 3, 4, 1, 5, 2});
  return {moved.reshape(node.resultShape())};
}

const Listed pixelShuffle({"pixel-shuffle", "DepthToSpace SpaceToDepth", "as a Transpose",
                           shufflePixels});

} // namespace
} // namespace tidy
