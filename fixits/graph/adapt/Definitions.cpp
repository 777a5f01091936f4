#include "fixits/graph/adapt/Definitions.h"

#include "llvm/ADT/StringSwitch.h"

#include <numbers>

namespace tidy {
namespace {

using WireList = llvm::ArrayRef<Wire>;

Wire fromFront(Wire index, Expr size) { return where(index < 0, index + size, index); }

/// Each tuple of indices as one index into the first `batchRank + depth` axes, flattened.
Wire flatRows(NodeView &node, Wire data, Wire tuples, size_t batchRank) {
  const std::optional<int64_t> depth = node.dim(1, -1).constant();
  if (!depth)
    node.fail("has indices whose last axis is not a number");
  const Shape rows(llvm::drop_end(tuples.shape()));
  Wire flat = data.builder->size(0);
  for (size_t axis = 0; axis < batchRank + *depth; ++axis) {
    const Wire index =
        axis < batchRank
            ? data.builder->iota(rows[axis]).along(axis, rows.size())
            : fromFront(tuples.slice(rows.size(), static_cast<int64_t>(axis - batchRank), 1)
                            .reshape(rows),
                        data.dim(axis));
    flat = flat * data.dim(axis) + index;
  }
  return flat;
}

Wire defineGatherNd(NodeView &node, WireList in) {
  const size_t batchRank = node.intAttr("batch_dims", 0);
  const Wire rows = flatRows(node, in[0], in[1], batchRank);
  const llvm::ArrayRef<Expr> shape = in[0].shape();
  const size_t indexed = batchRank + node.dim(1, -1).offset;
  Shape table(shape.drop_front(indexed));
  table.insert(table.begin(), product(shape.take_front(indexed)));
  return in[0].reshape(table).gather(0, rows);
}

Wire defineScatterNd(NodeView &node, WireList in) {
  if (node.textAttr("reduction", "none") != "none")
    node.fail("has a reduction");
  const Wire rows = flatRows(node, in[0], in[1], 0);
  const llvm::ArrayRef<Expr> shape = in[0].shape();
  const size_t depth = node.dim(1, -1).offset;
  const Shape written = {product(rows.shape()), product(shape.drop_front(depth))};
  return rows.builder
      ->emit("ScatterElements",
             {in[0].reshape({product(shape.take_front(depth)), written[1]}),
              rows.reshape({written[0], 1}).expand(written), in[2].reshape(written)})
      .reshape(in[0].shape());
}

Wire defineGatherElements(NodeView &node, WireList in) {
  const size_t rank = in[0].rank();
  const size_t along = node.axisIn(node.intAttr("axis", 0), rank);
  Wire flat = in[0].builder->size(0);
  for (size_t axis = 0; axis < rank; ++axis)
    flat = flat * in[0].dim(axis) + (axis == along
                                         ? fromFront(in[1].cast(DType::Int64), in[0].dim(axis))
                                         : flat.builder->iota(in[1].dim(axis)).along(axis, rank));
  return in[0].reshape({product(in[0].shape())}).gather(0, flat);
}

Wire defineTrilu(NodeView &node, WireList in) {
  Builder &builder = *in[0].builder;
  Wire distance = builder.iota(node.dim(0, -1)) - builder.iota(node.dim(0, -2)).along(0, 2);
  if (node.has(1))
    distance = distance - in[1].reshape({});
  return where(node.intAttr("upper", 1) != 0 ? distance > -1 : distance < 1, in[0], 0);
}

Wire defineRange(NodeView &node, WireList in) {
  return in[0].builder->iota(node.resultShape().front()).cast(in[0].dtype()) * in[2].reshape({}) +
         in[0].reshape({});
}

/// A scale or zero point, shaped to broadcast against the first input.
Wire quantizationParameter(NodeView &node, WireList in, size_t input) {
  if (node.intAttr("block_size", 0) != 0 || node.in(1).dtype != DType::Float32)
    node.fail("is blocked, or not in float32");
  if (!node.has(input))
    return in[1].literal(0);
  const Wire parameter = in[input].cast(DType::Float32);
  return node.in(input).count() == 1
             ? parameter.reshape({})
             : parameter.along(node.axisIn(node.intAttr("axis", 1), in[0].rank()), in[0].rank());
}

Wire defineQuantize(NodeView &node, WireList in) {
  const std::optional<IntegerLimits> limits = integerLimits(node.result().dtype);
  if (!limits)
    node.fail("gives no plain integers");
  const Wire steps =
      (in[0].cast(DType::Float32) / quantizationParameter(node, in, 1)).apply("Round") +
      quantizationParameter(node, in, 2);
  return min(max(steps, limits->lowest), limits->highest).cast(node.result().dtype);
}

Wire defineDequantize(NodeView &node, WireList in) {
  return ((in[0].cast(DType::Float32) - quantizationParameter(node, in, 2)) *
          quantizationParameter(node, in, 1))
      .cast(node.result().dtype);
}

Wire defineRuntimeGelu(NodeView &node, WireList in) {
  const Wire x = node.has(1) ? in[0] + in[1] : in[0];
  if (node.source.getOpType() == "QuickGelu")
    return x * (x * node.floatAttr("alpha", 1.702)).apply("Sigmoid");
  const Wire curve =
      node.source.getOpType() == "FastGelu"
          ? ((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)).apply("Tanh")
          : (x / std::numbers::sqrt2).apply("Erf");
  return x * 0.5 * (curve + 1);
}

} // namespace

Definition findDefinition(llvm::StringRef qualifiedType) {
  return llvm::StringSwitch<Definition>(qualifiedType)
      .Case("GatherND", defineGatherNd)
      .Case("GatherElements", defineGatherElements)
      .Case("ScatterND", defineScatterNd)
      .Case("Trilu", defineTrilu)
      .Case("Range", defineRange)
      .Case(
          "Xor", +[](NodeView &, WireList in) { return ~equal(in[0], in[1]); })
      .Case("QuantizeLinear", defineQuantize)
      .Case("DequantizeLinear", defineDequantize)
      .Cases("com.microsoft.Gelu", "com.microsoft.BiasGelu", "com.microsoft.FastGelu",
             "com.microsoft.QuickGelu", defineRuntimeGelu)
      .Default(nullptr);
}

} // namespace tidy
