// ONNX's element types.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>

namespace tidy {

/// Numbered as in `TensorProto.DataType`. Those that no code singles out have only a name.
enum class DType : int32_t {
  Unknown = 0,
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
};

/// `Unknown` for a number that this version of ONNX does not define.
DType dtypeFromCode(int64_t code);

/// NumPy's name where it has one, else ONNX's in lower case.
llvm::StringRef nameOf(DType dtype);

struct IntegerLimits {
  int64_t lowest;
  int64_t highest;
};

/// The values of an integer or boolean type that also fit `int64_t`; empty for other types.
std::optional<IntegerLimits> integerLimits(DType dtype);

/// 0 for strings, and for a type that is not known.
size_t bitsPerElement(DType dtype);

/// For the integer, boolean and real types that have a name here.
size_t bytesPerElement(DType dtype);

/// Between a number and its encoding in a real type.
double realFromBits(uint64_t bits, DType dtype);
uint64_t bitsOfReal(double value, DType dtype);

/// The largest finite float16.
inline constexpr double largestHalf = 65504;

inline bool isIntegral(DType dtype) { return integerLimits(dtype).has_value(); }

inline bool isReal(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Float64 || dtype == DType::Float16 ||
         dtype == DType::BFloat16;
}

} // namespace tidy
