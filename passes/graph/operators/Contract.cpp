// Operators that sum over an axis that two inputs share.

#include "passes/graph/operators/Demands.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace tidy {
namespace {

/// As NumPy's `matmul`.
Shape matrixProduct(Node &node, llvm::ArrayRef<Expr> a, llvm::ArrayRef<Expr> b) {
  node.same(a.back(), b[b.size() == 1 ? 0 : b.size() - 2], "the axis to sum over");
  auto batchOf = [](llvm::ArrayRef<Expr> shape) {
    return shape.drop_back(std::min<size_t>(shape.size(), 2));
  };
  Shape shape = node.broadcast(batchOf(a), batchOf(b));
  if (a.size() > 1)
    shape.push_back(a[a.size() - 2]);
  if (b.size() > 1)
    shape.push_back(b.back());
  return shape;
}

Inference matMul(size_t right = 1) {
  return [=](Node &node) {
    node.out().shape =
        matrixProduct(node, node.shapeOfAtLeast(0, 1), node.shapeOfAtLeast(right, 1));
  };
}

Shape transposedIf(const Node &node, Shape shape, llvm::StringRef side) {
  if (shape.size() > 2 && node.intAttr("transBatch" + side.str(), 0) != 0)
    std::rotate(shape.begin(), shape.begin() + 1, shape.end() - 1);
  if (shape.size() > 1 && node.intAttr("trans" + side.str(), 0) != 0)
    std::swap(shape.back(), shape[shape.size() - 2]);
  return shape;
}

void inferFusedMatMul(Node &node) {
  node.out().shape = matrixProduct(node, transposedIf(node, node.shapeOfAtLeast(0, 1), "A"),
                                   transposedIf(node, node.shapeOfAtLeast(1, 1), "B"));
}

Inference gemm(size_t right = 1) {
  return [=](Node &node) {
    // ONNX Runtime takes a vector as a single row.
    Shape left = node.shape(0).size() == 1 ? Shape{1, node.dim(0, 0)} : node.shapeOfRank(0, 2);
    node.out().shape = matrixProduct(node, transposedIf(node, left, "A"),
                                     transposedIf(node, node.shapeOfRank(right, 2), "B"));
    if (right == 1 && !hasNothingToCompute(node))
      expectStretch(node, 2, *node.out().shape);
  };
}

/// From opset 29 on, the left side may have any rank.
void inferGemm(Node &node) {
  if (node.opset() < 29)
    return gemm()(node);
  node.out().shape = matrixProduct(node, transposedIf(node, node.shapeOfAtLeast(0, 1), "A"),
                                   transposedIf(node, node.shapeOfRank(1, 2), "B"));
  expectStretch(node, 2, *node.out().shape);
}

void inferGroupedMatMul(Node &node) {
  relate(node, node.intAttr("transB", 0) != 0 ? "m k, g n k, m s, g n -> m s n"
                                              : "m k, g k n, m s, g n -> m s n");
}

/// The weights are a run of bytes, and a further input gives their shape.
void inferBlobMatMul(Node &node) {
  const std::optional<Shape> right = node.sizes(2);
  if (right && !right->empty())
    node.out().shape = matrixProduct(node, node.shapeOfAtLeast(0, 1), *right);
  else
    node.rankFromValues(2);
}

/// One product gives the router's scores, and the two halves of a gated activation.
void inferRouterProjection(Node &node) {
  relate(node, "... k, k _ -> ... @router_size");
  node.out(1).shape = node.out().shape;
  node.out(1).shape->back() = floorDiv(node.dim(1, 1) - node.intAttr("router_size"), 2);
}

void inferGroupRouter(Node &node) {
  const Expr tokens = product(llvm::ArrayRef(node.shapeOfAtLeast(0, 1)).drop_back());
  node.out(0).shape = node.out(1).shape = node.out(2).shape = {tokens, product(node.shape(1))};
}

/// The streams are the last axis but one, unless `num_branches` says that they share the last.
void inferStreamMix(Node &node) {
  const bool isFlat = node.intAttr("num_branches", 0) != 0;
  Shape &shape = node.out().shape.emplace(node.shapeOfAtLeast(0, isFlat ? 1 : 2));
  if (isFlat)
    shape.back() = floorDiv(shape.back(), node.positiveAttr("num_branches"));
  else
    shape.erase(shape.end() - 2);
}

void inferLowRankMix(Node &node) {
  relate(node, "... w -> *, ... @num_branches, ... w");
  inferStreamMix(node);
}

class Einsum {
public:
  explicit Einsum(Node &node) : node(node) {}

  void bind(size_t input, llvm::StringRef term) {
    auto [before, after] = term.split("...");
    const size_t labelled = before.size() + after.size();
    llvm::ArrayRef<Expr> shape = term.contains("...") ? node.shapeOfAtLeast(input, labelled)
                                                      : node.shapeOfRank(input, labelled);
    bindLabels(before, shape.take_front(before.size()));
    bindLabels(after, shape.take_back(after.size()));
    batch = node.broadcast(batch, shape.drop_front(before.size()).drop_back(after.size()));
  }

  /// With no arrow, the result has the labels that occur once, in alphabetical order.
  std::string implicitResult() const {
    std::string term = "...";
    for (const auto &[label, use] : labels)
      if (use.count == 1)
        term += label;
    return term;
  }

  Shape build(llvm::StringRef term) const {
    Shape shape;
    while (!term.empty()) {
      if (term.consume_front("...")) {
        shape.append(batch);
        continue;
      }
      auto found = labels.find(term.front());
      if (found == labels.end())
        node.fail("has `{}` in its result but in no input", term.take_front());
      if (term.drop_front().contains(term.front()))
        node.failAtAnySize("name each axis of the result once", "has `{}` twice in its result",
                           term.take_front());
      shape.push_back(found->second.size);
      term = term.drop_front();
    }
    return shape;
  }

private:
  void bindLabels(llvm::StringRef names, llvm::ArrayRef<Expr> sizes) {
    for (auto [label, size] : llvm::zip(names, sizes)) {
      if (!llvm::isAlpha(label))
        node.failAtAnySize("name each axis with one letter",
                           "has a label that is no letter in `{}`", names);
      Use &use = labels[label];
      use = {node.broadcast(use.size, size).front(), use.count + 1};
    }
  }

  struct Use {
    Expr size = 1;
    int count = 0;
  };
  Node &node;
  std::map<char, Use> labels;
  Shape batch;
};

void inferEinsum(Node &node) {
  std::string equation = node.textAttr("equation").str();
  llvm::erase(equation, ' ');
  auto [terms, result] = llvm::StringRef(equation).split("->");
  if (terms.count(',') + 1 != node.inputCount())
    node.fail("has {}, but its equation has {}", counted(node.inputCount(), "input"),
              terms.count(',') + 1);
  Einsum einsum(node);
  for (size_t input = 0; input < node.inputCount(); ++input) {
    einsum.bind(input, terms.split(',').first);
    terms = terms.split(',').second;
  }
  node.out().shape = einsum.build(
      llvm::StringRef(equation).contains("->") ? result.str() : einsum.implicitResult());
}

void typeQuantizedGemm(Node &node) {
  node.out().dtype = node.has(8) ? node.in(8).dtype : DType::Float32;
}

void inferBnb4(Node &node) {
  relate(node, node.intAttr("transB", 1) != 0 ? "... @K -> ... @N" : "... @N -> ... @K");
}

} // namespace

void addContract(Registry &registry) {
  registry.add(onnxDomain, "MatMul MatMulInteger", {matMul()});
  registry.add(onnxDomain, "QLinearMatMul", {matMul(3)});
  registry.add(onnxDomain, "Gemm", {inferGemm});
  registry.add(onnxDomain, "GroupedMatMul", {inferGroupedMatMul});
  registry.add(onnxDomain, "Einsum", {inferEinsum});

  registry.add(ortDomain, "DynamicQuantizeMatMul GemmFastGelu", {matMul()});
  registry.add(ortDomain, "MatMulIntegerToFloat", {matMul(), typeOfInput(2)});
  registry.add(ortDomain, "MatMulInteger16",
               {matMul(), [](Node &node) {
                  bool isUnsigned =
                      node.in(0).dtype == DType::UInt16 && node.in(1).dtype == DType::UInt16;
                  node.out().dtype = isUnsigned ? DType::UInt32 : DType::Int32;
                }});
  registry.add(ortDomain, "FusedMatMul FusedMatMulActivation TransposeMatMul", {inferFusedMatMul});
  registry.add(ortDomain, "FusedGemm", {gemm()});
  registry.add(ortDomain, "GemmFloat8", {gemm(), typeFromAttr("dtype", DType::Float32)});
  registry.add(ortDomain, "QGemm", {gemm(3), typeQuantizedGemm});
  registry.add(ortDomain, "MatMulNBits MatMulNBitsQLoRA MatMulPacked",
               {signature("... @K -> ... @N")});
  registry.add(ortDomain, "MatMulBnb4", {inferBnb4});
  registry.add(ortDomain, "MatMulNBitsMlp", {signature("... k -> ... @N, ... k")});
  registry.add(ortDomain, "MatMulNBitsQkv",
               {signature("... k -> ... @Nq, ... @Nkv, ... @Nkv, ... k")});
  registry.add(ortDomain, "CDist", {signature("m k, n k -> m n")});
  registry.add(ortDomain, "MatMulBlockQuantizedFp4Weight", {signature("... _, n _ -> ... n")});
  registry.add(ortDomain, "MatMulBlockQuantizedFp8Weight", {signature("... k, n k -> ... n")});
  registry.add(ortDomain, "MatMulFpQ4", {inferBlobMatMul});
  registry.add(ortDomain, "QOrderedMatMul", {matMul(2)});
  registry.add(ortDomain, "SparseToDenseMatMul", {inferFusedMatMul, typeOfInput(1)});
  registry.add(ortDomain, "RouterGateUpProj", {inferRouterProjection});
  registry.add(ortDomain, "MoEGroupRouter",
               {inferGroupRouter, typesAre({0, DType::Float32, DType::Float32})});
  registry.add(ortDomain, "HyperConnectionPreMix", {inferStreamMix});
  registry.add(ortDomain, "HyperConnectionLowRankMix", {inferLowRankMix});
  registry.add(ortDomain, "HyperConnectionPostMix Inverse MoE MoEPacked QMoE", {keepShape});
}

} // namespace tidy
