// Operators that pack codes of a few bits into words, and take them out again.

#include "passes/graph/operators/Registry.h"

#include <bit>

namespace tidy {
namespace {

/// The words that hold `count` codes. Codes go in groups, each a number in base `radix`.
Expr wordsFor(const Node &node, Expr count, DType word) {
  int64_t group = 1;
  int64_t width = node.hasAttr("bits") ? node.positiveAttr("bits") : 0;
  if (width == 0) {
    group = node.positiveAttr("group_size");
    const int64_t radix = node.intAttr("radix");
    Expr values = radix;
    for (int64_t digit = 1; digit < group && radix > 1 && values.isValid(); ++digit)
      values = values * radix;
    if (radix < 2 || !values.isValid())
      node.fail("needs a `radix` of 2 or more, and groups that fit 63 bits");
    width = std::bit_width(static_cast<uint64_t>(values.offset - 1));
  }
  return ceilDiv(ceilDiv(count, group) * width, static_cast<int64_t>(bitsPerElement(word)));
}

void inferPack(Node &node) {
  Shape &shape = node.out().shape.emplace(node.shape(0));
  Expr &size = shape[node.axisIn(node.intAttr("axis", -1), shape.size())];
  size = wordsFor(node, size, node.out().dtype);
}

void inferUnpack(Node &node) {
  Shape &shape = node.out().shape.emplace(node.shape(0));
  Expr &size = shape[node.axisIn(node.intAttr("axis", -1), shape.size())];
  const Expr count = node.size(1);
  node.same(size, wordsFor(node, count, node.in(0).dtype), "the number of words");
  size = count;
}

/// The length of the data depends on a format that ONNX Runtime leaves to the hardware.
void inferQuantizeBfp(Node &node) {
  node.out(0).shape = Shape{Expr::unknown()};
  node.out(1).shape = node.out(2).shape = Shape{std::ssize(node.shape(0))};
  node.out(1).setValues({node.shape(0).begin(), node.shape(0).end()});
}

void inferDequantizeBfp(Node &node) {
  node.out().shape = node.sizes(1);
  if (!node.out().shape)
    node.rankFromValues(1);
}

} // namespace

void addPacked(Registry &registry) {
  registry.add(onnxDomain, "Pack", {inferPack, typeFromAttr("output_type", DType::UInt8)});
  registry.add(onnxDomain, "Unpack", {.shapes = inferUnpack, .sizeInputs = {1}});
  registry.add(onnxDomain, "DequantizePacked",
               {[](Node &node) { node.out().shape = node.sizesOrAttr(1, "shape"); },
                typeFromAttr("output_dtype", DType::Float32)});
  registry.add(ortDomain, "GatherPacked",
               {signature("_ _, ... -> ... @K"), typeFromAttr("output_dtype", DType::BFloat16)});
  registry.add(ortDomain, "QuantizeBFP",
               {inferQuantizeBfp, typesAre({DType::UInt8, DType::Int64, DType::Int64})});
  registry.add(ortDomain, "DequantizeBFP",
               {inferDequantizeBfp, typeFromAttr("dtype", DType::Float32)});
}

} // namespace tidy
