// Fits a line to made-up data, and learns only from the samples whose target is positive.

#include <torch/torch.h>

#include <iostream>

torch::Tensor positiveLoss(const torch::Tensor &predicted, const torch::Tensor &target) {
  const torch::Tensor errors = (predicted - target).square();
  return errors.masked_select(target > 0).mean();
}

int main(int argc, char *argv[]) {
  const torch::Device device(argc > 1 ? argv[1] : "cpu");
  torch::nn::Linear model(8, 1);
  model->to(device);
  torch::optim::Adam optimizer(model->parameters(), 1e-1);

  float total = 0;
  for (int step = 0; step < 100; ++step) {
    const torch::Tensor x = torch::randn({64, 8}, device);
    const torch::Tensor loss = positiveLoss(model(x), x.sum(1, true));
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    total += loss.item<float>();
    std::cout << "step " << step << ": loss " << loss.item<float>() << '\n';
  }
  std::cout << "mean loss: " << total / 100 << '\n';
}
