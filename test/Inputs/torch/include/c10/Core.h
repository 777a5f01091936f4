// The stand-in's value types: devices, element types, options, lists and assertions.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace c10 {
enum class ScalarType : int8_t {
  Byte,
  Char,
  Short,
  Int,
  Long,
  Half,
  Float,
  Double,
  ComplexHalf,
  ComplexFloat,
  ComplexDouble,
  Bool,
  BFloat16 = 15
};
} // namespace c10

namespace caffe2 {
class TypeMeta {
public:
  c10::ScalarType toScalarType() const;
  friend bool operator==(const TypeMeta &lhs, const TypeMeta &rhs) noexcept;
};
std::ostream &operator<<(std::ostream &stream, TypeMeta typeMeta);
} // namespace caffe2

namespace c10 {

using string_view = std::string_view;
using std::nullopt;
using std::optional;

#define STANDIN_DTYPE(name) constexpr ScalarType k##name = ScalarType::name
STANDIN_DTYPE(Byte);
STANDIN_DTYPE(Char);
STANDIN_DTYPE(Short);
STANDIN_DTYPE(Int);
STANDIN_DTYPE(Long);
STANDIN_DTYPE(Half);
STANDIN_DTYPE(Float);
STANDIN_DTYPE(Double);
STANDIN_DTYPE(ComplexHalf);
STANDIN_DTYPE(ComplexFloat);
STANDIN_DTYPE(ComplexDouble);
STANDIN_DTYPE(Bool);
STANDIN_DTYPE(BFloat16);
#undef STANDIN_DTYPE
bool operator==(caffe2::TypeMeta m, ScalarType t);

enum class DeviceType : int8_t {
  CPU = 0,
  CUDA = 1,
  HIP = 6,
  XLA = 9,
  XPU = 12,
  MPS = 13,
  Meta = 14
};
constexpr DeviceType kCPU = DeviceType::CPU;
constexpr DeviceType kCUDA = DeviceType::CUDA;
constexpr DeviceType kHIP = DeviceType::HIP;
constexpr DeviceType kXLA = DeviceType::XLA;
constexpr DeviceType kXPU = DeviceType::XPU;
constexpr DeviceType kMPS = DeviceType::MPS;
constexpr DeviceType kMeta = DeviceType::Meta;
using DeviceIndex = int8_t;

enum class Layout : int8_t { Strided, Sparse };
constexpr auto kStrided = Layout::Strided;
constexpr auto kSparse = Layout::Sparse;
enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast };

struct Device final {
  using Type = DeviceType;
  Device(DeviceType type, DeviceIndex index = -1);
  Device(const std::string &device_string);
  bool operator==(const Device &other) const noexcept;
  bool operator!=(const Device &other) const noexcept;
  DeviceType type() const noexcept;
  DeviceIndex index() const noexcept;
  bool is_cpu() const noexcept;
  bool is_cuda() const noexcept;
  std::string str() const;
};
std::ostream &operator<<(std::ostream &stream, const Device &device);

struct Stream {
  void synchronize() const;
};
struct DeviceGuard {
  explicit DeviceGuard(Device device);
};

struct TensorOptions {
  TensorOptions() noexcept;
  TensorOptions(Layout layout);
  template <typename T, typename = std::enable_if_t<std::is_same_v<std::decay_t<T>, Device>>>
  TensorOptions(T &&device);
  template <typename... Args,
            typename = std::enable_if_t<std::is_constructible_v<Device, Args &&...>>>
  TensorOptions(Args &&...args);
  TensorOptions(caffe2::TypeMeta dtype);
  TensorOptions(ScalarType dtype);
  TensorOptions(MemoryFormat memory_format);
  TensorOptions device(std::optional<Device> device) const noexcept;
  template <typename... Args>
  TensorOptions device(Args &&...args) const noexcept;
  TensorOptions dtype(std::optional<caffe2::TypeMeta> dtype) const noexcept;
  TensorOptions dtype(std::optional<ScalarType> dtype) const noexcept;
  TensorOptions layout(std::optional<Layout> layout) const noexcept;
  TensorOptions requires_grad(std::optional<bool> requires_grad) const noexcept;
  TensorOptions pinned_memory(std::optional<bool> pinned_memory) const noexcept;
  Device device() const noexcept;
  caffe2::TypeMeta dtype() const noexcept;
};
TensorOptions device(Device device);
TensorOptions dtype(caffe2::TypeMeta dtype);
TensorOptions dtype(ScalarType dtype);
TensorOptions requires_grad(bool requires_grad = true);

class Scalar {
public:
  Scalar();
  Scalar(uint8_t vv);
  Scalar(int vv);
  Scalar(unsigned vv);
  Scalar(long vv);
  Scalar(long long vv);
  Scalar(unsigned long vv);
  Scalar(float vv);
  Scalar(double vv);
  template <typename T, std::enable_if_t<std::is_same_v<T, bool>, bool> * = nullptr>
  Scalar(T vv);
  ~Scalar();
  bool toBool() const;
  int toInt() const;
  int64_t toLong() const;
  float toFloat() const;
  double toDouble() const;
  template <typename T>
  T to() const;
};
std::ostream &operator<<(std::ostream &out, const Scalar &s);

class SymInt {
public:
  SymInt(int64_t d);
  ~SymInt();
};

template <typename T>
class HeaderOnlyArrayRef {
public:
  HeaderOnlyArrayRef();
  HeaderOnlyArrayRef(const T &OneElt);
  HeaderOnlyArrayRef(const T *data, size_t length);
  template <typename A>
  HeaderOnlyArrayRef(const std::vector<T, A> &Vec);
  HeaderOnlyArrayRef(const std::initializer_list<T> &Vec);
  const T *begin() const;
  const T *end() const;
  bool empty() const;
  size_t size() const;
  const T &operator[](size_t Index) const;
  std::vector<T> vec() const;
};

template <typename T>
class ArrayRef : public HeaderOnlyArrayRef<T> {
public:
  using HeaderOnlyArrayRef<T>::HeaderOnlyArrayRef;
  const T &front() const;
  const T &back() const;
  const T &at(size_t Index) const;
  ArrayRef<T> slice(size_t N) const;
};
template <typename T>
bool operator==(ArrayRef<T> a1, ArrayRef<T> a2);
template <typename T>
std::ostream &operator<<(std::ostream &out, ArrayRef<T> list);
using IntArrayRef = ArrayRef<int64_t>;

template <typename T>
class OptionalArrayRef final {
public:
  OptionalArrayRef(std::nullopt_t) noexcept;
  OptionalArrayRef(const T &value) noexcept;
  OptionalArrayRef(ArrayRef<T> value) noexcept;
  OptionalArrayRef(const std::vector<T> &value) noexcept;
  OptionalArrayRef(const std::initializer_list<T> &Vec);
};
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

template <typename T>
class IListRef {
public:
  IListRef(const std::initializer_list<T> &list);
  template <
      typename... UnboxedConstructorArgs,
      typename = std::enable_if_t<std::is_constructible_v<ArrayRef<T>, UnboxedConstructorArgs...>>>
  IListRef(UnboxedConstructorArgs &&...args);
};

template <typename T>
class List final {
public:
  List();
  List(std::initializer_list<T> initial_values);
  void push_back(const T &value) const;
};

struct NoGradGuard {
  NoGradGuard();
  ~NoGradGuard();
};
struct InferenceMode {
  InferenceMode(bool enabled = true);
  ~InferenceMode();
};

namespace WarningUtils {
bool get_warnAlways() noexcept;
} // namespace WarningUtils

template <typename... Args>
std::string str(const Args &...args);
template <class Container>
std::string Join(const std::string &delimiter, const Container &v);

namespace detail {
template <typename... Args>
const char *torchCheckMsgImpl(const char *, const Args &...args);
[[noreturn]] void torchCheckFail(const char *func, const char *file, uint32_t line,
                                 const char *msg);
} // namespace detail
} // namespace c10

#define TORCH_WARN(...) ::c10::str(__VA_ARGS__);
#define TORCH_WARN_ONCE(...)                                                                       \
  if (::c10::WarningUtils::get_warnAlways()) {                                                     \
    TORCH_WARN(__VA_ARGS__);                                                                       \
  } else {                                                                                         \
    [[maybe_unused]] static const auto warned = [&] {                                              \
      TORCH_WARN(__VA_ARGS__);                                                                     \
      return true;                                                                                 \
    }();                                                                                           \
  }

#define C10_UNLIKELY(expr) (__builtin_expect(static_cast<bool>(expr), 0))
#define TORCH_CHECK(cond, ...)                                                                     \
  if (C10_UNLIKELY(!(cond))) {                                                                     \
    ::c10::detail::torchCheckFail(__func__, __FILE__, __LINE__,                                    \
                                  ::c10::detail::torchCheckMsgImpl(#cond, ##__VA_ARGS__));         \
  }
