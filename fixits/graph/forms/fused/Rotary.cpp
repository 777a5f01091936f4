// Rotary position embeddings. ONNX's own definition splits off the part of a head that is not
// turned even where that is empty, which compilers refuse.

#include "fixits/graph/forms/fused/Heads.h"

namespace tidy {
namespace {

Wires expandRotary(Site &node) {
  if (node.intAttr("is_packed_batching", 0) != 0)
    node.fail("takes a packed batch, for which there is no form");
  const bool isStandard = node.source.getCanonicalDomain().empty();
  const size_t cosines = isStandard ? 1 : 2;
  const Wire input = node.operand(0);
  const bool hasHeads = input.rank() == 4;
  const Expr length = node.dim(0, -2);
  const int64_t width = 2 * node.number(node.dim(cosines, -1));
  const int64_t count = node.intAttr("num_heads", 0);
  const Wire heads =
      hasHeads ? input : splitIntoHeads(input, count > 0 ? count : floorDiv(input.dim(2), width));
  if (const int64_t turned = node.intAttr("rotary_embedding_dim", 0);
      (turned > 0 ? turned : heads.dim(3)) != width)
    node.fail("has tables for {} elements of a head, but turns another number of them", width);

  Wire positions = node.operand(isStandard ? 3 : 1);
  if (positions && positions.rank() < 2)
    positions = (positions.element(0).cast(DType::Int32) + placesUpTo(node.builder, length))
                    .reshape({1, length});
  auto rowsOf = [&](size_t table) {
    const Wire rows = positions ? node.operand(table).gather(0, positions) : node.operand(table);
    return hasHeads ? rows.reshape({rows.dim(0), 1, rows.dim(1), width / 2})
                    : rows.reshape({rows.dim(0), rows.dim(1), 1, width / 2});
  };
  const Wire turned =
      rotateHeads(heads, rowsOf(cosines), rowsOf(cosines + 1), node.intAttr("interleaved", 0) != 0);
  return {hasHeads ? turned : turned.reshape(input.shape())};
}

const Listed rotary({"rotary", "RotaryEmbedding com.microsoft.RotaryEmbedding",
                     "as products with rows of its tables", expandRotary});

} // namespace
} // namespace tidy
