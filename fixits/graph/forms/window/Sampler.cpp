#include "fixits/graph/forms/window/Sampler.h"

namespace tidy {

Wire sampleImage(Site &node, Wire image, llvm::ArrayRef<Wire> coordinates, bool isNearest) {
  const Expr batch = image.dim(0);
  const Integers sizes = node.numbers(llvm::ArrayRef(image.shape()).drop_front(2));
  const Expr pixels = product(llvm::ArrayRef(image.shape()).drop_front(2));
  if (!provablyAtMost(batch * pixels, INT32_MAX - 1))
    node.fail("has an image whose pixels may not fit 32 bits");
  // A row for each pixel, and a last one of zeros.
  const Wire table = image.reshape({batch, image.dim(1), pixels})
                         .transpose({0, 2, 1})
                         .reshape({batch * pixels, image.dim(1)})
                         .resize(0, batch * pixels + 1);
  Wire sum;
  for (size_t corner = 0; corner < (isNearest ? 1U : 1U << sizes.size()); ++corner) {
    Wire row = node.builder.iota(batch).cast(DType::Int32).along(0, 2);
    Wire isInside;
    Wire weight;
    for (auto [axis, at] : llvm::enumerate(coordinates)) {
      const bool isUpper = (corner >> axis & 1) != 0;
      const Wire lower = at.apply(isNearest ? "Round" : "Floor");
      const Wire place = isUpper ? lower + 1 : lower;
      const Wire isWithin = (place > -1) & (place < sizes[axis]);
      row = row * sizes[axis] + where(isWithin, place, 0).cast(DType::Int32);
      isInside = isInside & isWithin;
      const Wire share = isUpper ? at - lower : 1 - (at - lower);
      weight = weight ? weight * share : share;
    }
    Wire term = table.gather(0, where(isInside, row, batch * pixels));
    if (!isNearest)
      term = term * weight.reshape({batch, weight.dim(1), 1});
    sum = sum ? sum + term : term;
  }
  return sum.transpose({0, 2, 1});
}

} // namespace tidy
