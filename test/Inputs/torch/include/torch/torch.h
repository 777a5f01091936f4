// A stand-in for libtorch that parses quickly, for tests that do not link. It has the real
// library's namespaces, overloads, parameter names and defaults, because the checks resolve calls
// by declaration. A test that uses it should compile unchanged against libtorch.
#pragma once

#include <ATen/ATen.h>

#include <memory>

#define TORCH_ARG(T, name)                                                                         \
  auto name(const T &new_##name) -> decltype(*this);                                               \
  const T &name() const noexcept

#define TORCH_MODULE_IMPL(Name, ImplType)                                                          \
  class Name : public torch::nn::ModuleHolder<ImplType> {                                          \
  public:                                                                                          \
    using torch::nn::ModuleHolder<ImplType>::ModuleHolder;                                         \
    using Impl = ImplType;                                                                         \
  }
#define TORCH_MODULE(Name) TORCH_MODULE_IMPL(Name, Name##Impl)

namespace torch {
using namespace at;
using at::Tensor;
using Dtype = at::ScalarType;
using NoGradGuard = at::NoGradGuard;

constexpr auto kUInt8 = at::kByte;
constexpr auto kInt8 = at::kChar;
constexpr auto kInt16 = at::kShort;
constexpr auto kInt32 = at::kInt;
constexpr auto kInt64 = at::kLong;
constexpr auto kFloat16 = at::kHalf;
constexpr auto kFloat32 = at::kFloat;
constexpr auto kFloat64 = at::kDouble;
constexpr auto kU8 = kUInt8;
constexpr auto kI32 = kInt32;
constexpr auto kI64 = kInt64;
constexpr auto kF16 = kFloat16;
constexpr auto kF32 = kFloat32;
constexpr auto kF64 = kFloat64;

#define STANDIN_ENUM(name)                                                                         \
  namespace enumtype {                                                                             \
  struct name {};                                                                                  \
  }                                                                                                \
  extern const enumtype::name name
STANDIN_ENUM(kBilinear);
STANDIN_ENUM(kConstant);
STANDIN_ENUM(kMean);
STANDIN_ENUM(kNearest);
STANDIN_ENUM(kNone);
STANDIN_ENUM(kReflect);
STANDIN_ENUM(kSum);
STANDIN_ENUM(kZeros);
#undef STANDIN_ENUM

namespace detail {
struct TensorDataContainer {
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  TensorDataContainer(T value);
  template <typename T>
  TensorDataContainer(const std::vector<T> &values);
  template <typename T>
  TensorDataContainer(ArrayRef<T> values);
  TensorDataContainer(std::initializer_list<TensorDataContainer> init_list);
};

// Takes the place of the options' std::variant of `enumtype` tags.
struct AnyEnum {
  template <typename T>
  AnyEnum(T tag);
};
} // namespace detail

#include <ATen/Factories.inc>
Tensor tensor(detail::TensorDataContainer tensor_data_container, const TensorOptions &options = {});

template <typename Value, typename... SaveToArgs>
void save(const Value &value, SaveToArgs &&...args);
template <typename Value, typename... LoadFromArgs>
void load(Value &value, LoadFromArgs &&...args);

template <size_t D, typename T = int64_t>
class ExpandingArray {
public:
  ExpandingArray(std::initializer_list<T> list);
  ExpandingArray(T single_size);
};

namespace cuda {
bool is_available();
bool cudnn_is_available();
DeviceIndex device_count();
void synchronize(int64_t device_index = -1);
} // namespace cuda

namespace mps {
bool is_available();
}

namespace fft {
Tensor fft(const Tensor &self, std::optional<SymInt> n = std::nullopt, int64_t dim = -1,
           std::optional<std::string_view> norm = std::nullopt);
Tensor ifft(const Tensor &self, std::optional<SymInt> n = std::nullopt, int64_t dim = -1,
            std::optional<std::string_view> norm = std::nullopt);
Tensor rfft(const Tensor &self, std::optional<SymInt> n = std::nullopt, int64_t dim = -1,
            std::optional<std::string_view> norm = std::nullopt);
} // namespace fft

namespace autograd {
using Variable = at::Tensor;
using variable_list = std::vector<Variable>;
void backward(const variable_list &tensors, const variable_list &grad_tensors = {},
              std::optional<bool> retain_graph = std::nullopt, bool create_graph = false,
              const variable_list &inputs = {});
variable_list grad(const variable_list &outputs, const variable_list &inputs,
                   const variable_list &grad_outputs = {},
                   std::optional<bool> retain_graph = std::nullopt, bool create_graph = false,
                   bool allow_unused = false);

struct AutogradContext {
  void save_for_backward(variable_list to_save);
  variable_list get_saved_variables() const;
};

template <class T>
struct Function {
  template <typename X = T, typename... Args>
  static auto apply(Args &&...args) -> decltype(X::forward(nullptr, std::declval<Args>()...));
};
} // namespace autograd
} // namespace torch

#include <torch/data.h>
#include <torch/nn.h>
#include <torch/optim.h>
