#include "passes/source/certain/ElementTypes.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <array>
#include <cmath>

namespace tidy::source {
namespace {

/// A type of a later category wins a promotion.
std::array<DTypes, 4> categories() {
  return {DType::Bool, DTypes::integers() - DType::Bool, DTypes::floats(), DTypes::complexes()};
}

size_t categoryOf(DType type) {
  const std::array all = categories();
  return llvm::find_if(all, [&](DTypes each) { return each.has(type); }) - all.begin();
}

llvm::APFloat::opStatus convert(double number, DType type) {
  using llvm::APFloat;
  if (type == DType::DefaultFloat) {
    const APFloat::opStatus half = convert(number, DType::Half);
    return half == APFloat::opOK ? convert(number, DType::BFloat16) : half;
  }
  const bool isDouble = type == DType::Double || type == DType::ComplexDouble;
  bool losesBits = false;
  return APFloat(number).convert(type == DType::Half       ? APFloat::IEEEhalf()
                                 : type == DType::BFloat16 ? APFloat::BFloat()
                                 : isDouble                ? APFloat::IEEEdouble()
                                                           : APFloat::IEEEsingle(),
                                 number < 0 ? APFloat::rmTowardNegative : APFloat::rmTowardPositive,
                                 &losesBits);
}

} // namespace

DTypes DTypes::ofBits(unsigned bits) {
  DTypes types;
  types.bits = bits;
  return types;
}

DTypes DTypes::between(DType first, DType last) {
  return ofBits((DTypes(last).bits << 1) - DTypes(first).bits);
}

llvm::SmallVector<DType, 16> DTypes::list() const {
  llvm::SmallVector<DType, 16> types;
  for (unsigned index = 0; bits >> index != 0; ++index)
    if ((bits >> index & 1) != 0)
      types.push_back(static_cast<DType>(index));
  return types;
}

std::optional<DType> dtypeNamed(StringRef name) {
  return llvm::StringSwitch<std::optional<DType>>(name.lower())
      .Case("bool", DType::Bool)
      .Cases("uint8", "byte", DType::UInt8)
      .Cases("int8", "char", DType::Int8)
      .Cases("int16", "short", DType::Int16)
      .Cases("int32", "int", DType::Int32)
      .Cases("int64", "long", DType::Int64)
      .Cases("float16", "half", DType::Half)
      .Case("bfloat16", DType::BFloat16)
      .Cases("float32", "float", DType::Float)
      .Cases("float64", "double", DType::Double)
      .Cases("complex64", "cfloat", "complexfloat", DType::ComplexFloat)
      .Cases("complex128", "cdouble", "complexdouble", DType::ComplexDouble)
      .Default(std::nullopt);
}

StringRef nameOf(DType type) {
  constexpr std::array names = {"bool",
                                "uint8",
                                "int8",
                                "int16",
                                "int32",
                                "int64",
                                "float16",
                                "bfloat16",
                                "float32",
                                "float64",
                                "the default float type",
                                "complex64",
                                "complex128"};
  return names[static_cast<size_t>(type)];
}

bool isInRange(double number, DType type) {
  auto isBetween = [&](double low, double high) { return number >= low && number <= high; };
  switch (type) {
  case DType::Bool:
    return true;
  case DType::UInt8:
    return isBetween(0, UINT8_MAX);
  case DType::Int8:
    return isBetween(INT8_MIN, INT8_MAX);
  case DType::Int16:
    return isBetween(INT16_MIN, INT16_MAX);
  case DType::Int32:
    return isBetween(INT32_MIN, INT32_MAX);
  case DType::Int64:
    return std::abs(number) < 0x1p63;
  default:
    return (convert(number, type) & llvm::APFloat::opOverflow) == 0;
  }
}

bool comparesExactly(DType tensor, double number, bool numberIsFloat) {
  if (!DTypes::integers().has(tensor))
    return convert(number, tensor) == llvm::APFloat::opOK;
  // Beside a float the integers become floats, and bfloat16 holds each of them only up to 256.
  if (numberIsFloat)
    return std::abs(number) < 256 && convert(number, DType::DefaultFloat) == llvm::APFloat::opOK;
  return isInRange(number, tensor);
}

DTypes promotedByNumber(DTypes tensor, DTypes number) {
  const std::array<DTypes, 4> defaults = {DType::Bool, DType::Int64, DType::DefaultFloat,
                                          DTypes::complexes()};
  DTypes result;
  for (DType own : tensor.list())
    for (DType other : number.list())
      result = result | (categoryOf(own) >= categoryOf(other) ? own : defaults[categoryOf(other)]);
  return result;
}

DTypes promoted(DTypes one, DTypes other) {
  DTypes result;
  for (DType first : one.list())
    for (DType second : other.list()) {
      const DType later = std::max(first, second);
      const bool isLater = first == second || (categoryOf(first) != categoryOf(second) &&
                                               !DTypes::complexes().has(later));
      result = result | (isLater ? later : categories()[categoryOf(later)]);
    }
  return result;
}

} // namespace tidy::source
