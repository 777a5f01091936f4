// The stand-in's modules, nn::functional and nn::utils. Include <torch/torch.h>, not this.
#pragma once

namespace torch::nn {

// Some members have bodies because, as in libtorch, they instantiate the contained module's code.
template <typename Contained>
class ModuleHolder {
protected:
  std::shared_ptr<Contained> impl_;

public:
  using ContainedType = Contained;
  ModuleHolder();
  ModuleHolder(std::nullptr_t);
  template <typename Head, typename... Tail,
            typename = std::enable_if_t<sizeof...(Tail) != 0 ||
                                        !std::is_base_of_v<ModuleHolder, std::decay_t<Head>>>>
  explicit ModuleHolder(Head &&head, Tail &&...tail)
      : impl_(new Contained(std::forward<Head>(head), std::forward<Tail>(tail)...)) {}
  ModuleHolder(std::shared_ptr<Contained> module);
  explicit operator bool() const noexcept;
  Contained *operator->();
  const Contained *operator->() const;
  Contained &operator*();
  const Contained &operator*() const;
  Contained *get();
  const std::shared_ptr<Contained> &ptr() const;
  bool is_empty() const noexcept;
  template <typename... Args>
  auto operator()(Args &&...args) {
    return impl_->forward(std::forward<Args>(args)...);
  }
  template <typename Arg>
  auto operator[](Arg &&arg) {
    return (*impl_)[std::forward<Arg>(arg)];
  }
};

class Module {
public:
  Module();
  explicit Module(std::string name);
  virtual ~Module();
  std::vector<Tensor> parameters(bool recurse = true) const;
  std::vector<Tensor> buffers(bool recurse = true) const;
  std::vector<std::shared_ptr<Module>> modules(bool include_self = true) const;
  std::vector<std::shared_ptr<Module>> children() const;
  virtual void train(bool on = true);
  void eval();
  virtual bool is_training() const noexcept;
  virtual void to(Device device, Dtype dtype, bool non_blocking = false);
  virtual void to(Dtype dtype, bool non_blocking = false);
  virtual void to(Device device, bool non_blocking = false);
  virtual void zero_grad(bool set_to_none = true);
  template <typename ModuleType>
  typename ModuleType::ContainedType *as() noexcept;
  template <typename ModuleType, typename = std::enable_if_t<std::is_base_of_v<Module, ModuleType>>>
  ModuleType *as() noexcept;
  Tensor &register_parameter(std::string name, Tensor tensor, bool requires_grad = true);
  Tensor &register_buffer(std::string name, Tensor tensor);
  template <typename ModuleType>
  std::shared_ptr<ModuleType> register_module(std::string name, std::shared_ptr<ModuleType> module);
  template <typename ModuleType>
  std::shared_ptr<ModuleType> register_module(std::string name,
                                              ModuleHolder<ModuleType> module_holder);
};

template <typename Derived>
class Cloneable : public Module {
public:
  using Module::Module;
  virtual void reset();
};

namespace utils {
double clip_grad_norm_(const std::vector<Tensor> &parameters, double max_norm,
                       double norm_type = 2.0, bool error_if_nonfinite = false);
void clip_grad_value_(const std::vector<Tensor> &parameters, double clip_value);
double clip_grad_norm_(std::initializer_list<Tensor> parameters, double max_norm,
                       double norm_type = 2.0, bool error_if_nonfinite = false);
void clip_grad_value_(std::initializer_list<Tensor> parameters, double clip_value);
double clip_grad_norm_(Tensor parameter, double max_norm, double norm_type = 2.0,
                       bool error_if_nonfinite = false);
void clip_grad_value_(Tensor parameter, double clip_value);

namespace rnn {
class PackedSequence {
public:
  const Tensor &data() const;
  const Tensor &batch_sizes() const;
};
PackedSequence pack_padded_sequence(Tensor input, Tensor lengths, bool batch_first = false,
                                    bool enforce_sorted = true);
PackedSequence pack_sequence(ArrayRef<Tensor> sequences, bool enforce_sorted = true);
std::tuple<Tensor, Tensor> pad_packed_sequence(const PackedSequence &sequence,
                                               bool batch_first = false, double padding_value = 0.0,
                                               std::optional<int64_t> total_length = std::nullopt);
Tensor pad_sequence(ArrayRef<Tensor> sequences, bool batch_first = false, double padding_value = 0,
                    std::string_view padding_side = "right");
} // namespace rnn
} // namespace utils

struct LinearOptions {
  LinearOptions(int64_t in_features, int64_t out_features);
  TORCH_ARG(bool, bias);
};

template <size_t D>
struct ConvOptions {
  ConvOptions(int64_t in_channels, int64_t out_channels, ExpandingArray<D> kernel_size);
  TORCH_ARG(ExpandingArray<D>, stride);
  TORCH_ARG(ExpandingArray<D>, padding);
  TORCH_ARG(int64_t, groups);
  TORCH_ARG(bool, bias);
};
using Conv2dOptions = ConvOptions<2>;

struct LSTMOptions {
  LSTMOptions(int64_t input_size, int64_t hidden_size);
  TORCH_ARG(int64_t, num_layers);
  TORCH_ARG(bool, batch_first);
  TORCH_ARG(bool, bidirectional);
};

struct DropoutOptions {
  DropoutOptions(double p = 0.5);
  TORCH_ARG(double, p);
  TORCH_ARG(bool, inplace);
};

struct ReLUOptions {
  ReLUOptions(bool inplace = false);
  TORCH_ARG(bool, inplace);
};

struct MSELossOptions {
  TORCH_ARG(torch::detail::AnyEnum, reduction);
};

struct CrossEntropyLossOptions {
  TORCH_ARG(Tensor, weight);
  TORCH_ARG(int64_t, ignore_index);
  TORCH_ARG(torch::detail::AnyEnum, reduction);
};

struct BCEWithLogitsLossOptions {
  TORCH_ARG(Tensor, weight);
  TORCH_ARG(torch::detail::AnyEnum, reduction);
};

class LinearImpl : public Cloneable<LinearImpl> {
public:
  LinearImpl(int64_t in_features, int64_t out_features);
  explicit LinearImpl(const LinearOptions &options_);
  Tensor forward(const Tensor &input);
  Tensor weight, bias;
};
TORCH_MODULE(Linear);

class Conv2dImpl : public Cloneable<Conv2dImpl> {
public:
  Conv2dImpl(int64_t input_channels, int64_t output_channels, ExpandingArray<2> kernel_size);
  explicit Conv2dImpl(const Conv2dOptions &options_);
  Tensor forward(const Tensor &input);
  Tensor weight, bias;
};
TORCH_MODULE(Conv2d);

class BatchNorm2dImpl : public Cloneable<BatchNorm2dImpl> {
public:
  BatchNorm2dImpl(int64_t num_features);
  Tensor forward(const Tensor &input);
  Tensor weight, bias;
};
TORCH_MODULE(BatchNorm2d);

class EmbeddingImpl : public Cloneable<EmbeddingImpl> {
public:
  EmbeddingImpl(int64_t num_embeddings, int64_t embedding_dim);
  Tensor forward(const Tensor &indices);
  Tensor weight;
};
TORCH_MODULE(Embedding);

class DropoutImpl : public Cloneable<DropoutImpl> {
public:
  DropoutImpl(const DropoutOptions &options_ = {});
  Tensor forward(Tensor input);
};
TORCH_MODULE(Dropout);

class ReLUImpl : public Cloneable<ReLUImpl> {
public:
  ReLUImpl(const ReLUOptions &options_ = {});
  Tensor forward(Tensor input);
};
TORCH_MODULE(ReLU);

class MSELossImpl : public Cloneable<MSELossImpl> {
public:
  MSELossImpl(MSELossOptions options_ = {});
  Tensor forward(const Tensor &input, const Tensor &target);
};
TORCH_MODULE(MSELoss);

class CrossEntropyLossImpl : public Cloneable<CrossEntropyLossImpl> {
public:
  CrossEntropyLossImpl(CrossEntropyLossOptions options_ = {});
  Tensor forward(const Tensor &input, const Tensor &target);
};
TORCH_MODULE(CrossEntropyLoss);

class LSTMImpl : public Cloneable<LSTMImpl> {
public:
  LSTMImpl(int64_t input_size, int64_t hidden_size);
  explicit LSTMImpl(const LSTMOptions &options_);
  std::tuple<Tensor, std::tuple<Tensor, Tensor>>
  forward(const Tensor &input, std::optional<std::tuple<Tensor, Tensor>> hx_opt = {});
  std::tuple<utils::rnn::PackedSequence, std::tuple<Tensor, Tensor>>
  forward_with_packed_input(const utils::rnn::PackedSequence &packed_input,
                            std::optional<std::tuple<Tensor, Tensor>> hx_opt = {});
};
TORCH_MODULE(LSTM);

class SequentialImpl : public Cloneable<SequentialImpl> {
public:
  SequentialImpl();
  template <typename... Modules>
  explicit SequentialImpl(Modules &&...modules);
  template <typename M>
  void push_back(const ModuleHolder<M> &module_holder);
  template <typename M>
  void push_back(std::shared_ptr<M> module_ptr);
  size_t size() const noexcept;
  std::shared_ptr<Module> operator[](size_t index) const;
  template <typename T>
  T &at(size_t index);
  template <typename ReturnType = Tensor, typename... InputTypes>
  ReturnType forward(InputTypes &&...inputs);
};
TORCH_MODULE(Sequential);

class ModuleListImpl : public Cloneable<ModuleListImpl> {
public:
  ModuleListImpl();
  template <typename... Modules>
  explicit ModuleListImpl(Modules &&...modules);
  template <typename M>
  void push_back(const ModuleHolder<M> &module_holder);
  template <typename M>
  void push_back(std::shared_ptr<M> module_ptr);
  size_t size() const noexcept;
  std::shared_ptr<Module> operator[](size_t index) const;
  template <typename T>
  T &at(size_t index);
  std::vector<std::shared_ptr<Module>>::iterator begin();
  std::vector<std::shared_ptr<Module>>::iterator end();
};
TORCH_MODULE(ModuleList);

namespace init {
Tensor normal_(Tensor tensor, double mean = 0, double std = 1);
Tensor xavier_uniform_(Tensor tensor, double gain = 1.0);
Tensor zeros_(Tensor tensor);
} // namespace init

namespace functional {
using ReLUFuncOptions = ReLUOptions;
using MSELossFuncOptions = MSELossOptions;
using CrossEntropyFuncOptions = CrossEntropyLossOptions;
using BinaryCrossEntropyWithLogitsFuncOptions = BCEWithLogitsLossOptions;

struct SoftmaxFuncOptions {
  SoftmaxFuncOptions(int64_t dim);
  TORCH_ARG(int64_t, dim);
};

struct DropoutFuncOptions {
  TORCH_ARG(double, p);
  TORCH_ARG(bool, training);
  TORCH_ARG(bool, inplace);
};

struct NormalizeFuncOptions {
  TORCH_ARG(double, p);
  TORCH_ARG(int64_t, dim);
};

struct PadFuncOptions {
  PadFuncOptions(std::vector<int64_t> pad);
  TORCH_ARG(std::vector<int64_t>, pad);
  TORCH_ARG(torch::detail::AnyEnum, mode);
  TORCH_ARG(double, value);
};

struct InterpolateFuncOptions {
  TORCH_ARG(std::optional<std::vector<int64_t>>, size);
  TORCH_ARG(std::optional<std::vector<double>>, scale_factor);
  TORCH_ARG(torch::detail::AnyEnum, mode);
  TORCH_ARG(std::optional<bool>, align_corners);
};

struct GridSampleFuncOptions {
  TORCH_ARG(torch::detail::AnyEnum, mode);
  TORCH_ARG(torch::detail::AnyEnum, padding_mode);
  TORCH_ARG(std::optional<bool>, align_corners);
};

Tensor relu(Tensor input, const ReLUFuncOptions &options = {});
Tensor softmax(const Tensor &input, const SoftmaxFuncOptions &options);
Tensor dropout(Tensor input, const DropoutFuncOptions &options = {});
Tensor normalize(const Tensor &input, NormalizeFuncOptions options = {});
Tensor one_hot(const Tensor &tensor, int64_t num_classes = -1);
Tensor pad(const Tensor &input, const PadFuncOptions &options);
Tensor interpolate(const Tensor &input, const InterpolateFuncOptions &options = {});
Tensor grid_sample(const Tensor &input, const Tensor &grid,
                   const GridSampleFuncOptions &options = {});
Tensor mse_loss(const Tensor &input, const Tensor &target, const MSELossFuncOptions &options = {});
Tensor cross_entropy(const Tensor &input, const Tensor &target,
                     const CrossEntropyFuncOptions &options = {});
Tensor
binary_cross_entropy_with_logits(const Tensor &input, const Tensor &target,
                                 const BinaryCrossEntropyWithLogitsFuncOptions &options = {});
} // namespace functional
} // namespace torch::nn
