// The stand-in's Tensor, its indexing and its functions.
#pragma once

#include <c10/Core.h>

#include <tuple>

namespace at {
using namespace c10;

class Tensor;
using TensorList = ArrayRef<Tensor>;
using ITensorListRef = IListRef<Tensor>;
struct Generator {};
namespace indexing {
struct TensorIndex;
}
namespace Reduction {
enum Reduction { None, Mean, Sum };
}

template <typename T, size_t N>
struct TensorAccessor {
  TensorAccessor<T, N - 1> operator[](int64_t i) const;
  int64_t size(int64_t i) const;
};
template <typename T>
struct TensorAccessor<T, 1> {
  T &operator[](int64_t i) const;
  int64_t size(int64_t i) const;
};

class TensorBase {
public:
  TensorBase();
  TensorBase(const TensorBase &);
  ~TensorBase();
  int64_t dim() const;
  int64_t ndimension() const;
  int64_t numel() const;
  int64_t size(int64_t dim) const;
  int64_t stride(int64_t dim) const;
  IntArrayRef sizes() const;
  bool defined() const;
  bool requires_grad() const;
  bool is_cpu() const;
  bool is_cuda() const;
  bool is_floating_point() const;
  bool is_contiguous(MemoryFormat memory_format = MemoryFormat::Contiguous) const;
  ScalarType scalar_type() const;
  caffe2::TypeMeta dtype() const;
  Device device() const;
  TensorOptions options() const;
  void print() const;
  void *data_ptr() const;
  template <typename T>
  T *data_ptr() const;
  template <typename T>
  const T *const_data_ptr() const;
  template <typename T, size_t N>
  TensorAccessor<T, N> accessor() const &;
  template <typename T, size_t N>
  TensorAccessor<T, N> accessor() && = delete;
};

class Tensor : public TensorBase {
public:
  Tensor() = default;
  Tensor(const Tensor &) = default;
  Tensor(Tensor &&) = default;

  // Assigning to a name rebinds it. Assigning to a temporary writes to its elements.
  Tensor &operator=(const Tensor &x) & noexcept;
  Tensor &operator=(Tensor &&x) & noexcept;
  Tensor &operator=(const Scalar &v) &&;
  Tensor &operator=(const Tensor &rhs) &&;
  Tensor &operator=(Tensor &&rhs) &&;

  Tensor operator~() const;
  Tensor operator-() const;
  Tensor &operator+=(const Tensor &other);
  Tensor &operator+=(const Scalar &other);
  Tensor &operator-=(const Tensor &other);
  Tensor &operator-=(const Scalar &other);
  Tensor &operator*=(const Tensor &other);
  Tensor &operator*=(const Scalar &other);
  Tensor &operator/=(const Tensor &other);
  Tensor &operator/=(const Scalar &other);
  Tensor &operator&=(const Tensor &other);
  Tensor &operator|=(const Tensor &other);
  Tensor &operator^=(const Tensor &other);

  Tensor operator[](const Scalar &index) const;
  Tensor operator[](const Tensor &index) const;
  Tensor operator[](int64_t index) const;
  Tensor index(ArrayRef<indexing::TensorIndex> indices) const;
  Tensor &index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor &rhs);
  Tensor &index_put_(ArrayRef<indexing::TensorIndex> indices, const Scalar &v);
  Tensor index(std::initializer_list<indexing::TensorIndex> indices) const;
  Tensor &index_put_(std::initializer_list<indexing::TensorIndex> indices, const Tensor &rhs);
  Tensor &index_put_(std::initializer_list<indexing::TensorIndex> indices, const Scalar &v);

  Scalar item() const;
  template <typename T>
  T item() const;

  Tensor cpu() const;
  Tensor cuda() const;
  Tensor to(TensorOptions options = {}, bool non_blocking = false, bool copy = false,
            std::optional<MemoryFormat> memory_format = std::nullopt) const;
  Tensor to(Device device, ScalarType dtype, bool non_blocking = false, bool copy = false,
            std::optional<MemoryFormat> memory_format = std::nullopt) const;
  Tensor to(ScalarType dtype, bool non_blocking = false, bool copy = false,
            std::optional<MemoryFormat> memory_format = std::nullopt) const;
  Tensor to(const Tensor &other, bool non_blocking = false, bool copy = false,
            std::optional<MemoryFormat> memory_format = std::nullopt) const;
  Tensor to(caffe2::TypeMeta type_meta, bool non_blocking = false, bool copy = false) const;
  Tensor to(Device device, caffe2::TypeMeta type_meta, bool non_blocking = false,
            bool copy = false) const;
  Tensor toType(ScalarType t) const;
  Tensor type_as(const Tensor &other) const;
  Tensor pin_memory(std::optional<Device> device = std::nullopt) const;
  Tensor to_sparse(int64_t sparse_dim) const;
  Tensor to_sparse(std::optional<Layout> layout = std::nullopt,
                   OptionalIntArrayRef blocksize = std::nullopt,
                   std::optional<int64_t> dense_dim = std::nullopt) const;
  Tensor to_dense(std::optional<ScalarType> dtype = std::nullopt,
                  std::optional<bool> masked_grad = std::nullopt) const;

  void backward(const Tensor &gradient = {}, std::optional<bool> retain_graph = std::nullopt,
                bool create_graph = false, std::optional<TensorList> inputs = std::nullopt) const;
  const Tensor &grad() const;
  Tensor &mutable_grad() const;
  Tensor data() const;
  const Tensor &requires_grad_(bool _requires_grad = true) const;
  const Tensor &set_requires_grad(bool requires_grad) const;

  Tensor contiguous(MemoryFormat memory_format = MemoryFormat::Contiguous) const;
  Tensor view(IntArrayRef size) const;
  Tensor view_as(const Tensor &other) const;
  Tensor reshape_as(const Tensor &other) const;
  Tensor expand(IntArrayRef size, bool implicit = false) const;
  Tensor expand_as(const Tensor &other) const;
  Tensor repeat(IntArrayRef repeats) const;
  Tensor where(const Tensor &condition, const Tensor &other) const;
  Tensor where(const Tensor &condition, const Scalar &other) const;
  Tensor new_empty(IntArrayRef size, TensorOptions options = {}) const;
  Tensor new_zeros(IntArrayRef size, TensorOptions options = {}) const;
  Tensor new_ones(IntArrayRef size, TensorOptions options = {}) const;
  Tensor new_full(IntArrayRef size, const Scalar &fill_value, TensorOptions options = {}) const;
  Tensor &copy_(const Tensor &src, bool non_blocking = false) const;
  Tensor &fill_(const Scalar &value) const;
  Tensor &fill_(const Tensor &value) const;
  Tensor &zero_() const;
  Tensor &normal_(double mean = 0, double std = 1,
                  std::optional<Generator> generator = std::nullopt) const;
  Tensor &uniform_(double from = 0, double to = 1,
                   std::optional<Generator> generator = std::nullopt) const;

#define STANDIN_OP(result, name, ...) result name(__VA_ARGS__) const
#define STANDIN_IN_PLACE(name, ...) Tensor &name(__VA_ARGS__) const
#include <ATen/Operators.inc>
};

#define STANDIN_OP(result, name, ...) result name(const Tensor &self __VA_OPT__(, ) __VA_ARGS__)
#define STANDIN_IN_PLACE(name, ...) static_assert(true)
#include <ATen/Operators.inc>

#include <ATen/Factories.inc>

#define STANDIN_INFIX(op)                                                                          \
  Tensor operator op(const Tensor &x, const Tensor &y);                                            \
  Tensor operator op(const Tensor &x, const Scalar &y);                                            \
  Tensor operator op(const Scalar &x, const Tensor &y)
STANDIN_INFIX(+);
STANDIN_INFIX(-);
STANDIN_INFIX(*);
STANDIN_INFIX(/);
STANDIN_INFIX(%);
STANDIN_INFIX(&);
STANDIN_INFIX(|);
STANDIN_INFIX(^);
STANDIN_INFIX(<);
STANDIN_INFIX(<=);
STANDIN_INFIX(>);
STANDIN_INFIX(>=);
STANDIN_INFIX(==);
STANDIN_INFIX(!=);
#undef STANDIN_INFIX

std::ostream &operator<<(std::ostream &out, const Tensor &t);
void print(const Tensor &t, int64_t linesize = 80);
void manual_seed(uint64_t seed);
void _assert_async(const Tensor &self);
void _assert_async(const Tensor &self, c10::string_view assert_msg);

Tensor where(const Tensor &condition, const Tensor &self, const Tensor &other);
Tensor where(const Tensor &condition, const Scalar &self, const Tensor &other);
Tensor where(const Tensor &condition, const Tensor &self, const Scalar &other);
Tensor where(const Tensor &condition, const Scalar &self, const Scalar &other);
std::vector<Tensor> where(const Tensor &condition);
std::tuple<Tensor, Tensor> _unique(const Tensor &self, bool sorted = true,
                                   bool return_inverse = false);
std::tuple<Tensor, Tensor, Tensor> _unique2(const Tensor &self, bool sorted = true,
                                            bool return_inverse = false,
                                            bool return_counts = false);
std::tuple<Tensor, Tensor, Tensor> unique_dim(const Tensor &self, int64_t dim, bool sorted = true,
                                              bool return_inverse = false,
                                              bool return_counts = false);
std::tuple<Tensor, Tensor, Tensor> unique_consecutive(const Tensor &self,
                                                      bool return_inverse = false,
                                                      bool return_counts = false,
                                                      std::optional<int64_t> dim = std::nullopt);
Tensor one_hot(const Tensor &self, int64_t num_classes = -1);
Tensor repeat_interleave(const Tensor &repeats, std::optional<int64_t> output_size = std::nullopt);
Tensor isin(const Tensor &elements, const Tensor &test_elements, bool assume_unique = false,
            bool invert = false);
Tensor searchsorted(const Tensor &sorted_sequence, const Tensor &self, bool out_int32 = false,
                    bool right = false, std::optional<c10::string_view> side = std::nullopt,
                    const std::optional<Tensor> &sorter = {});
Tensor cat(const ITensorListRef &tensors, int64_t dim = 0);
Tensor stack(TensorList tensors, int64_t dim = 0);
Tensor pad_sequence(TensorList sequences, bool batch_first = false, double padding_value = 0.0,
                    c10::string_view padding_side = "right");
std::vector<Tensor> broadcast_tensors(TensorList tensors);
Tensor einsum(c10::string_view equation, TensorList tensors,
              OptionalIntArrayRef path = std::nullopt);
Tensor pow(const Scalar &self, const Tensor &exponent);

Tensor &relu_(Tensor &self);
Tensor silu(const Tensor &self);
Tensor gelu(const Tensor &self, c10::string_view approximate = "none");
Tensor leaky_relu(const Tensor &self, const Scalar &negative_slope = 0.01);
Tensor dropout(const Tensor &input, double p, bool train);
Tensor linear(const Tensor &input, const Tensor &weight, const std::optional<Tensor> &bias = {});
Tensor conv2d(const Tensor &input, const Tensor &weight, const std::optional<Tensor> &bias = {},
              IntArrayRef stride = 1, IntArrayRef padding = 0, IntArrayRef dilation = 1,
              int64_t groups = 1);
Tensor max_pool2d(const Tensor &self, IntArrayRef kernel_size, IntArrayRef stride = {},
                  IntArrayRef padding = 0, IntArrayRef dilation = 1, bool ceil_mode = false);
Tensor adaptive_avg_pool2d(const Tensor &self, IntArrayRef output_size);
Tensor upsample_nearest2d(const Tensor &self, IntArrayRef output_size,
                          std::optional<double> scales_h = std::nullopt,
                          std::optional<double> scales_w = std::nullopt);
Tensor constant_pad_nd(const Tensor &self, IntArrayRef pad, const Scalar &value = 0);
Tensor pad(const Tensor &self, IntArrayRef pad, c10::string_view mode = "constant",
           std::optional<double> value = std::nullopt);
Tensor grid_sampler(const Tensor &input, const Tensor &grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners);
Tensor mse_loss(const Tensor &self, const Tensor &target, int64_t reduction = Reduction::Mean);
Tensor nll_loss(const Tensor &self, const Tensor &target, const std::optional<Tensor> &weight = {},
                int64_t reduction = Reduction::Mean, int64_t ignore_index = -100);

Tensor fft_fft(const Tensor &self, std::optional<int64_t> n = std::nullopt, int64_t dim = -1,
               std::optional<c10::string_view> norm = std::nullopt);
Tensor fft_ifft(const Tensor &self, std::optional<int64_t> n = std::nullopt, int64_t dim = -1,
                std::optional<c10::string_view> norm = std::nullopt);
Tensor fft_rfft(const Tensor &self, std::optional<int64_t> n = std::nullopt, int64_t dim = -1,
                std::optional<c10::string_view> norm = std::nullopt);
Tensor linalg_det(const Tensor &A);
std::tuple<Tensor, Tensor> linalg_slogdet(const Tensor &A);
Tensor linalg_inv(const Tensor &A);
std::tuple<Tensor, Tensor> linalg_inv_ex(const Tensor &A, bool check_errors = false);
Tensor linalg_cholesky(const Tensor &self, bool upper = false);
std::tuple<Tensor, Tensor> linalg_cholesky_ex(const Tensor &self, bool upper = false,
                                              bool check_errors = false);
Tensor linalg_solve(const Tensor &A, const Tensor &B, bool left = true);
std::tuple<Tensor, Tensor> linalg_solve_ex(const Tensor &A, const Tensor &B, bool left = true,
                                           bool check_errors = false);
std::tuple<Tensor, Tensor> linalg_eigh(const Tensor &self, c10::string_view UPLO = "L");
std::tuple<Tensor, Tensor, Tensor>
linalg_svd(const Tensor &A, bool full_matrices = true,
           std::optional<c10::string_view> driver = std::nullopt);

namespace indexing {
constexpr std::nullopt_t None = std::nullopt;
struct EllipsisIndexType final {};
extern const EllipsisIndexType Ellipsis;

struct Slice final {
  Slice(std::optional<SymInt> start_index = std::nullopt,
        std::optional<SymInt> stop_index = std::nullopt,
        std::optional<SymInt> step_index = std::nullopt);
  ~Slice();
};

struct TensorIndex final {
  TensorIndex(std::nullopt_t);
  TensorIndex(EllipsisIndexType);
  TensorIndex(const char *str);
  TensorIndex(SymInt integer);
  TensorIndex(int64_t integer);
  TensorIndex(int integer);
  template <class T, class = std::enable_if_t<std::is_same_v<bool, T>>>
  TensorIndex(T boolean);
  TensorIndex(Slice slice);
  TensorIndex(Tensor tensor);
  ~TensorIndex();
};
} // namespace indexing
} // namespace at

namespace at::accelerator {
std::optional<c10::DeviceType> getAccelerator(bool checked = false);
c10::DeviceIndex deviceCount();
c10::DeviceIndex getDeviceIndex();
c10::Stream getCurrentStream(c10::DeviceIndex device_index);
void synchronizeDevice(c10::DeviceIndex device_index);
} // namespace at::accelerator
namespace at {
using accelerator::getAccelerator;
}
