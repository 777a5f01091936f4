// Torch's element types, the numbers that each can hold, and how they promote.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace tidy::source {

using llvm::StringRef;

enum class DType : uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Half,
  BFloat16,
  Float,
  Double,
  /// Whichever of those four the program has made the default.
  DefaultFloat,
  ComplexFloat,
  ComplexDouble,
};

/// The types that a value may have. A host number is a Bool, an Int64, a Float or a Double.
class DTypes {
public:
  DTypes() = default;
  DTypes(DType type) : bits(1U << static_cast<unsigned>(type)) {}
  /// With the booleans.
  static DTypes integers() { return between(DType::Bool, DType::Int64); }
  static DTypes floats() { return between(DType::Half, DType::DefaultFloat); }
  static DTypes complexes() { return between(DType::ComplexFloat, DType::ComplexDouble); }
  static DTypes reals() { return integers() | floats(); }
  static DTypes all() { return reals() | complexes(); }

  bool empty() const { return bits == 0; }
  bool has(DTypes some) const { return (bits & some.bits) != 0; }
  bool isWithin(DTypes others) const { return (bits & ~others.bits) == 0; }
  bool isOne() const { return list().size() == 1; }
  llvm::SmallVector<DType, 16> list() const;

  DTypes operator|(DTypes other) const { return ofBits(bits | other.bits); }
  DTypes operator&(DTypes other) const { return ofBits(bits & other.bits); }
  DTypes operator-(DTypes other) const { return ofBits(bits & ~other.bits); }
  bool operator==(const DTypes &) const = default;

private:
  static DTypes ofBits(unsigned bits);
  static DTypes between(DType first, DType last);

  unsigned bits = 0;
};

/// By a name that `torch` has for it in Python, or `ScalarType` in C++.
std::optional<DType> dtypeNamed(StringRef name);
StringRef nameOf(DType type);

/// Whether the number converts to this type with no overflow, though it may be rounded.
bool isInRange(double number, DType type);
/// Whether a tensor compares with the number as its element would on the host.
bool comparesExactly(DType tensor, double number, bool numberIsFloat);

/// The type of arithmetic between a tensor and a host number.
DTypes promotedByNumber(DTypes tensor, DTypes number);
/// The same for two tensors, either of which may have no axes.
DTypes promoted(DTypes one, DTypes other);

} // namespace tidy::source
