// ONNX Runtime's group norms, as exporters write them: each group is an instance.

#include "fixits/graph/forms/fused/Parts.h"

namespace tidy {
namespace {

Wires expandGroupNorm(Site &node) {
  const bool isLast = node.intAttr("channels_last", 1) != 0;
  const Shape &shape = node.shapeOfRank(0, 4);
  Wire sum = node.operand(0);
  if (node.type() == "SkipGroupNorm") {
    if (!isLast)
      node.fail("has its channels first, for which there is no form");
    const Wire skip = node.operand(3);
    sum = plusOptional(sum + (skip.rank() == 2 ? skip.reshape({shape[0], 1, 1, shape[3]}) : skip),
                       node.operand(4));
  }
  const Wire input = isLast ? toChannelsFirst(sum) : sum;
  const int64_t groups = node.positiveAttr("groups");
  const Wire instances = input.reshape(
      {input.dim(0), groups, floorDiv(input.dim(1), groups) * input.dim(2), input.dim(3)});
  const Wire normal = node.builder.emit(
      "InstanceNormalization",
      {instances, input.literal(1).expand({groups}), input.literal(0).expand({groups})},
      {{"epsilon", node.floatAttr("epsilon", 1e-5)}});
  auto perChannel = [&](size_t index) { return node.operand(index).cast(sum.dtype()).along(1, 4); };
  Wire result = normal.reshape(input.shape()) * perChannel(1) + perChannel(2);
  if (node.intAttr("activation", 0) == 1)
    result = result * result.apply("Sigmoid");
  return {isLast ? toChannelsLast(result) : result, sum};
}

const Listed groupNorm({"group-norm", "com.microsoft.GroupNorm com.microsoft.SkipGroupNorm",
                        "as InstanceNormalization over its groups", expandGroupNorm});

} // namespace
} // namespace tidy
