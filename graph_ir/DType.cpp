#include "graph_ir/DType.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <bit>

#include <array>

namespace tidy {
namespace {

constexpr auto names = std::to_array<llvm::StringRef>({"?",
                                                       "float32",
                                                       "uint8",
                                                       "int8",
                                                       "uint16",
                                                       "int16",
                                                       "int32",
                                                       "int64",
                                                       "string",
                                                       "bool",
                                                       "float16",
                                                       "float64",
                                                       "uint32",
                                                       "uint64",
                                                       "complex64",
                                                       "complex128",
                                                       "bfloat16",
                                                       "float8e4m3fn",
                                                       "float8e4m3fnuz",
                                                       "float8e5m2",
                                                       "float8e5m2fnuz",
                                                       "uint4",
                                                       "int4",
                                                       "float4e2m1",
                                                       "float8e8m0",
                                                       "uint2",
                                                       "int2",
                                                       "float6e2m3",
                                                       "float6e3m2"});

} // namespace

DType dtypeFromCode(int64_t code) {
  return code > 0 && code < std::ssize(names) ? static_cast<DType>(code) : DType::Unknown;
}

llvm::StringRef nameOf(DType dtype) { return names[static_cast<size_t>(dtype)]; }

std::optional<IntegerLimits> integerLimits(DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return {{0, 1}};
  case DType::UInt8:
    return {{0, UINT8_MAX}};
  case DType::Int8:
    return {{INT8_MIN, INT8_MAX}};
  case DType::UInt16:
    return {{0, UINT16_MAX}};
  case DType::Int16:
    return {{INT16_MIN, INT16_MAX}};
  case DType::UInt32:
    return {{0, UINT32_MAX}};
  case DType::Int32:
    return {{INT32_MIN, INT32_MAX}};
  case DType::UInt64:
    return {{0, INT64_MAX}};
  case DType::Int64:
    return {{INT64_MIN, INT64_MAX}};
  default:
    return std::nullopt;
  }
}

size_t bitsPerElement(DType dtype) {
  // The first number in a name is the width.
  static const auto widths = llvm::map_to_vector(names, [](llvm::StringRef name) {
    size_t bits = 0;
    return name == "bool" ? 8 : name.drop_until(llvm::isDigit).consumeInteger(10, bits) ? 0 : bits;
  });
  return widths[static_cast<size_t>(dtype)];
}

size_t bytesPerElement(DType dtype) { return std::max<size_t>(bitsPerElement(dtype) / 8, 1); }

double realFromBits(uint64_t bits, DType dtype) {
  if (dtype == DType::Float64)
    return std::bit_cast<double>(bits);
  if (dtype == DType::Float16)
    return llvm::APFloat(llvm::APFloat::IEEEhalf(), llvm::APInt(16, bits & 0xFFFF))
        .convertToDouble();
  return std::bit_cast<float>(static_cast<uint32_t>(dtype == DType::BFloat16 ? bits << 16 : bits));
}

uint64_t bitsOfReal(double value, DType dtype) {
  if (dtype == DType::Float64)
    return std::bit_cast<uint64_t>(value);
  if (dtype == DType::Float32)
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  llvm::APFloat real(value);
  bool isInexact = false;
  real.convert(dtype == DType::Float16 ? llvm::APFloat::IEEEhalf() : llvm::APFloat::BFloat(),
               llvm::APFloat::rmNearestTiesToEven, &isInexact);
  return real.bitcastToAPInt().getZExtValue();
}

} // namespace tidy
