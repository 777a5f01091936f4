// ONNX Runtime's text generation operators: the searches, which repeat a decoder until the data
// stops it, and those that work on the tokens between its steps.

#include "passes/graph/operators/Registry.h"

namespace tidy {
namespace {

void repeatDecoder(Node &node) {
  node.steer({Steering::Decoding, {.onData = true}, 0, node.in(1).uniform().integer()});
  node.runAsDeclared(node.cause(Cause::Iteration));
}

Expr vocabularySize(const Node &node) {
  int64_t size = node.intAttr("vocab_size", -1);
  if (size > 0)
    return size;
  const Fact logits = node.declaredOutput("decoder", 0);
  return logits.shape && !logits.shape->empty() ? logits.shape->back() : Expr::unknown();
}

void inferBeamSearch(Node &node) {
  repeatDecoder(node);
  const Expr batch = node.dim(0, 0);
  const Expr maxLength = node.size(1);
  node.out(0).shape = {batch, node.size(4), maxLength};
  node.out(1).shape = {batch, node.size(4)};
  // With an encoder, the decoder's prompt is not the first input.
  const Expr prompt = node.intAttr("model_type", 0) == 0 ? node.dim(0, 1) : Expr::unknown();
  node.out(2).shape = {maxLength - prompt, batch, node.size(3), vocabularySize(node)};
  node.out(4).shape = Shape{batch};
}

void inferGreedySearch(Node &node) {
  repeatDecoder(node);
  node.out(0).shape = {node.dim(0, 0), node.size(1)};
  node.out(1).shape = {node.dim(0, 0), vocabularySize(node)};
}

void typeSearch(Node &node) {
  for (size_t output = 1; output < node.outputCount(); ++output)
    node.out(output).dtype = DType::Unknown;
  node.out(0).dtype = DType::Int32;
}

void typeBeamSearch(Node &node) {
  typeSearch(node);
  if (node.has(5))
    node.out(1).dtype = node.out(2).dtype = node.in(5).dtype;
}

/// The hashes of the n-grams that end at each token, and the last tokens of each of `batch` texts.
void hashNGrams(Node &node, Expr batch) {
  const Expr earlier = node.positiveAttr("max_ngram_size") - 1;
  node.out()
      .shape.emplace(node.shape(0))
      .push_back(earlier * node.positiveAttr("n_head_per_ngram"));
  node.out(1).shape = node.out(2).shape = {batch, earlier};
  node.out(3).shape = {batch, node.intAttr("state_update_capacity", 0), earlier};
}

/// The predicted tokens are kept up to the first that differs from the source.
void inferBifurcation(Node &node) {
  const Expr current = node.dim(1, 0);
  node.out(0).shape =
      Shape{node.has(3) ? node.sizeFromValues(3, current + node.dim(3, 0)) : current};
  node.out(1).shape = node.shape(2);
}

void inferPrefixCommit(Node &node) {
  constexpr int64_t controlWords = 16;
  node.out(0).shape = Shape{floorDiv(product(node.shape(3)), controlWords)};
  node.out(1).shape = node.shape(3);
  node.out(2).shape = node.shape(4);
}

} // namespace

void addDecoding(Registry &registry) {
  registry.add(ortDomain, "BeamSearch WhisperBeamSearch", {inferBeamSearch, typeBeamSearch});
  registry.add(ortDomain, "GreedySearch Sampling", {inferGreedySearch, typeSearch});
  registry.add(ortDomain, "NGramRepeatBlock", {signature("b _, b v -> b v"), typeOfInput(1)});
  registry.add(ortDomain, "NGramHashMapping",
               {[](Node &node) { hashNGrams(node, node.shapeOfRank(0, 2)[0]); }});
  registry.add(ortDomain, "VarlenNGramHashMapping",
               {[](Node &node) { hashNGrams(node, node.dim(3, 0) - 1); }, typeIs(DType::Int32, 2)});
  registry.add(ortDomain, "BifurcationDetector", {inferBifurcation});
  registry.add(ortDomain, "SpeculativePrefixCommit", {inferPrefixCommit, typeIs(DType::Int32)});
}

} // namespace tidy
