// Trains a tagger on sentences of different lengths, with the faults that such code usually has.

#include <torch/torch.h>

#include <iostream>
#include <vector>

constexpr int64_t vocabulary = 1000;
constexpr int64_t tagCount = 8;
constexpr int64_t maxLength = 64;

struct TaggerImpl : torch::nn::Module {
  torch::nn::Embedding embed = register_module("embed", torch::nn::Embedding(vocabulary, 32));
  torch::nn::Linear head = register_module("head", torch::nn::Linear(32, tagCount));

  torch::Tensor forward(const torch::Tensor &tokens) {
    torch::Tensor hidden = embed(tokens).relu();
    if (hidden.max().item<float>() > 4)
      hidden = hidden * 0.5;
    return head(hidden).log_softmax(-1);
  }
};
TORCH_MODULE(Tagger);

std::vector<torch::Tensor> drawSentences(int count) {
  std::vector<torch::Tensor> sentences;
  for (int index = 0; index < count; ++index) {
    const auto length = torch::randint(4, maxLength, {1}).item<int64_t>();
    sentences.push_back(torch::randint(1, vocabulary, {length}));
  }
  return sentences;
}

torch::Tensor taggingLoss(const torch::Tensor &scores, const torch::Tensor &tokens) {
  const torch::Tensor tags = tokens.remainder(tagCount).unsqueeze(-1);
  const torch::Tensor losses = -scores.gather(-1, tags).squeeze(-1);
  return losses.masked_select(tokens != 0).mean();
}

int main(int argc, char *argv[]) {
  constexpr int steps = 100;
  const torch::Device device(argc > 1 ? argv[1] : "cpu");
  Tagger model;
  model->to(device);
  torch::optim::Adam optimizer(model->parameters(), 1e-2);

  for (int epoch = 0; epoch < 3; ++epoch) {
    float total = 0;
    for (int step = 0; step < steps; ++step) {
      const std::vector<torch::Tensor> sentences = drawSentences(16);
      const torch::Tensor tokens = torch::nn::utils::rnn::pad_sequence(sentences, true).to(device);
      const torch::Tensor loss = taggingLoss(model(tokens), tokens);
      optimizer.zero_grad();
      loss.backward();
      optimizer.step();
      total += loss.item<float>();
    }
    std::cout << "epoch " << epoch << ": loss " << total / steps << '\n';
  }
  torch::save(model, "tagger.pt");
}
