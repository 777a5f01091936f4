// Operators that keep the elements that pass a test, so that the values decide a size.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

#include <set>

namespace tidy {
namespace {

using Positions = std::vector<Integers>;

/// The indices of the elements that are not zero, if every element is known to be one or the other.
std::optional<Positions> nonZeroPositions(Node &node, size_t input) {
  const Fact &fact = node.in(input);
  if (!fact.values || !fact.count() || !node.mayFold(*fact.count()))
    return std::nullopt;
  Positions positions;
  bool isKnown = true;
  forEachIndex(*constantsOf(*fact.shape), [&](llvm::ArrayRef<int64_t> index) {
    Expr isSet = fact.at(index).truth();
    isKnown &= isSet.isConstant();
    if (isSet == 1)
      positions.emplace_back(index);
  });
  return isKnown ? std::optional(std::move(positions)) : std::nullopt;
}

/// How many of the first `limit` elements are not zero, where they cannot be listed.
Expr countNonZero(Node &node, size_t input, Expr limit) {
  // Old exports write `arange(n)` as the positions of n ones.
  Expr isSet = node.in(input).uniform().truth();
  return isSet.isConstant() ? isSet * limit : node.sizeFromValues(input, limit);
}

void inferNonZero(Node &node) {
  const Shape &input = node.shape(0);
  // ONNX Runtime treats a scalar as a vector of one.
  const int64_t rows = std::max<int64_t>(std::ssize(input), 1);
  std::optional<Positions> positions = nonZeroPositions(node, 0);
  node.out().shape = {rows,
                      positions ? std::ssize(*positions) : countNonZero(node, 0, product(input))};
  if (positions && !input.empty())
    node.fold([&](llvm::ArrayRef<int64_t> index) -> Scalar {
      return Expr((*positions)[index[1]][index[0]]);
    });
}

void inferCompress(Node &node) {
  const bool hasAxis = node.hasAttr("axis");
  Shape shape = hasAxis ? node.shape(0) : Shape{product(node.shape(0))};
  const size_t axis = node.axisIn(node.intAttr("axis", 0), shape.size());
  const Expr length = shape[axis];
  std::optional<Positions> kept =
      node.shape(1).size() == 1 && length.isConstant() ? nonZeroPositions(node, 1) : std::nullopt;
  if (kept)
    llvm::erase_if(*kept, [&](const Integers &position) { return position[0] >= length.offset; });
  shape[axis] =
      kept ? std::ssize(*kept) : countNonZero(node, 1, min(length, product(node.shape(1))));
  node.out().shape = shape;
  if (kept && shape.size() == node.shape(0).size())
    node.fold([&](llvm::ArrayRef<int64_t> index) {
      Integers source(index);
      source[axis] = (*kept)[index[axis]][0];
      return node.in(0).at(source);
    });
}

Expr countDistinct(Node &node, Expr length) {
  std::optional<Integers> known =
      node.hasAttr("axis") && node.shape(0).size() > 1 ? std::nullopt : node.integers(0);
  if (known)
    return std::ssize(std::set(known->begin(), known->end()));
  return provablyAtMost(length, 1) ? length : node.sizeFromValues(0, length);
}

void inferUnique(Node &node) {
  Shape shape = node.hasAttr("axis") ? node.shape(0) : Shape{product(node.shape(0))};
  Expr &dim = shape[node.axisIn(node.intAttr("axis", 0), shape.size())];
  node.out(2).shape = Shape{dim};
  dim = countDistinct(node, dim);
  node.out(0).shape = shape;
  node.out(1).shape = node.out(3).shape = Shape{dim};
}

void inferUnsortedUnique(Node &node) {
  node.out(1).shape = node.shapeOfRank(0, 1);
  node.out(0).shape = node.out(2).shape = Shape{countDistinct(node, node.dim(0, 0))};
}

void inferNonMaxSuppression(Node &node) {
  const Shape &scores = node.shapeOfRank(1, 3);
  Expr limit = node.has(2) ? node.in(2).uniform().integer() : 0;
  Expr perClass = limit.isValid() ? min(scores[2], max(limit, 0)) : scores[2];
  Expr bound = scores[0] * scores[1] * perClass;
  size_t decisive = node.in(1).dependence.onData || !node.in(0).dependence.onData ? 1 : 0;
  node.out().shape = {bound == 0 ? 0 : node.sizeFromValues(decisive, bound), 3};
}

void inferTopK(Node &node) {
  Shape shape = node.shape(0);
  Expr &dim = shape[node.axisIn(node.intAttr("axis", -1), shape.size())];
  Expr k = node.has(1) ? node.size(1) : node.intAttr("k");
  if (k.isConstant() && dim.isConstant() && k.offset > dim.offset)
    node.fail("takes {} from an axis of size {}", counted(k.offset, "element"), dim.offset);
  node.wantAtMost(k, dim);
  dim = node.symbols().isExpressible(k) ? k : min(k, dim);
  node.out(0).shape = node.out(1).shape = shape;
}

void inferStringNormalizer(Node &node) {
  Shape shape = node.shapeOfAtLeast(0, 1);
  // If no word is left, the result is one empty string.
  if (node.lengthOfAttr("stopwords") > 0)
    shape.back() = node.sizeFromValues(0, max(shape.back(), 1));
  node.out().shape = shape;
}

void inferStringSplit(Node &node) {
  std::optional<Expr> bound;
  if (node.intAttr("maxsplit", -1) >= 0)
    bound = Expr(node.intAttr("maxsplit")) + 1;
  node.out(0).shape = node.out(1).shape = node.shape(0);
  node.out(0).shape->push_back(node.sizeFromValues(0, bound));
}

void inferTokenizer(Node &node) {
  // With no strings, there is no axis of tokens.
  if (node.in(0).count() == 0)
    return keepShape(node);
  inferStringSplit(node);
}

/// The cheapest path from one corner of a matrix to the other.
void inferTimeWarping(Node &node) {
  node.out().shape = {2, node.sizeFromValues(0, node.dim(0, -2) + node.dim(0, -1) - 1)};
}

} // namespace

void addSelect(Registry &registry) {
  registry.add(onnxDomain, "NonZero", {.shapes = inferNonZero, .sizeInputs = {0}});
  registry.add(onnxDomain, "Compress", {.shapes = inferCompress, .sizeInputs = {1}});
  registry.add(onnxDomain, "Unique", {.shapes = inferUnique, .sizeInputs = {0}});
  registry.add(onnxDomain, "NonMaxSuppression",
               {.shapes = inferNonMaxSuppression, .sizeInputs = {1}});
  registry.add(onnxDomain, "TopK", {.shapes = inferTopK, .sizeInputs = {1}});
  registry.add(onnxDomain, "StringNormalizer", {inferStringNormalizer});
  registry.add(onnxDomain, "StringSplit", {inferStringSplit});
  registry.add(ortDomain, "Tokenizer", {inferTokenizer});
  registry.add(ortDomain, "DynamicTimeWarping", {inferTimeWarping, typeIs(DType::Int32)});
  registry.add(ortDomain, "Unique",
               {inferUnsortedUnique, typesAre({0, DType::Int64, DType::Int64})});
}

} // namespace tidy
