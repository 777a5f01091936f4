// ONNX Runtime's text generation operators, which repeat a decoder until the data stops it.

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

} // namespace

void addDecoding(Registry &registry) {
  registry.add(ortDomain, "BeamSearch WhisperBeamSearch", {inferBeamSearch, typeBeamSearch});
  registry.add(ortDomain, "GreedySearch Sampling", {inferGreedySearch, typeSearch});
  registry.add(ortDomain, "NGramRepeatBlock", {signature("b _, b v -> b v"), typeOfInput(1)});
}

} // namespace tidy
