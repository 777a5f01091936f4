// The stand-in's optimizers. Include <torch/torch.h>, not this.
#pragma once

namespace torch::optim {

class Optimizer {
public:
  // Takes the place of std::function<Tensor()>.
  struct LossClosure {
    template <typename Callable>
    LossClosure(Callable callable);
  };
  virtual ~Optimizer();
  virtual Tensor step(LossClosure closure = nullptr) = 0;
  void zero_grad(bool set_to_none = true);
};

struct SGDOptions {
  SGDOptions(double lr);
  TORCH_ARG(double, lr);
  TORCH_ARG(double, weight_decay);
  TORCH_ARG(double, momentum);
};

class SGD : public Optimizer {
public:
  explicit SGD(std::vector<Tensor> params, SGDOptions defaults);
  Tensor step(LossClosure closure = nullptr) override;
};

struct AdamOptions {
  AdamOptions(double lr = 1e-3);
  TORCH_ARG(double, lr);
  TORCH_ARG(double, weight_decay);
};

class Adam : public Optimizer {
public:
  explicit Adam(std::vector<Tensor> params, AdamOptions defaults = {});
  Tensor step(LossClosure closure = nullptr) override;
};

struct AdamWOptions {
  AdamWOptions(double lr = 1e-3);
  TORCH_ARG(double, lr);
  TORCH_ARG(double, weight_decay);
};

class AdamW : public Optimizer {
public:
  explicit AdamW(std::vector<Tensor> params, AdamWOptions defaults = {});
  Tensor step(LossClosure closure = nullptr) override;
};

class LRScheduler {
public:
  void step();
};

class StepLR : public LRScheduler {
public:
  StepLR(Optimizer &optimizer, unsigned step_size, double gamma = 0.1);
};

} // namespace torch::optim
