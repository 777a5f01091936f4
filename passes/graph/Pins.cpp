#include "passes/graph/Pins.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <array>

namespace tidy {
namespace {

constexpr std::array flags = {"--dim", "--input-shape", "--input-value", "--pad"};
constexpr std::array examples = {"seq=128", "image=1x3x224x224", "sample_rate=16000", "seq=128"};

/// Such as `s77`.
bool isNamedByPyTorch(llvm::StringRef id) {
  return id.consume_front("s") && !id.empty() && llvm::all_of(id, llvm::isDigit);
}

} // namespace

std::string Pins::Pin::spelling() const {
  return fmt::format("{} {}", flags[kind], shellWord(name + "=" + value));
}

llvm::Error Pins::add(Kind kind, llvm::StringRef argument) {
  auto [name, value] = argument.rsplit('=');
  if (!argument.contains('=') || name.empty())
    return makeError("`{} {}` needs a name and a value, as in `{} {}`", flags[kind],
                     shellWord(argument), flags[kind], examples[kind]);
  pins.push_back({kind, name.str(), value.trim().str()});
  return llvm::Error::success();
}

void Pins::addUses(const Pins &copy) {
  for (size_t index = 0; index < pins.size(); ++index)
    pins[index].isUsed |= copy.pins[index].isUsed;
  dimensionIds.insert(copy.dimensionIds.begin(), copy.dimensionIds.end());
  inputNames.insert(copy.inputNames.begin(), copy.inputNames.end());
}

llvm::Error Pins::requireAllUsed() const {
  for (const Pin &pin : pins) {
    if (pin.isUsed || pin.isDefault)
      continue;
    const bool isDimension = pin.kind == Dim || pin.kind == Pad;
    const std::set<std::string> &valid = isDimension ? dimensionIds : inputNames;
    if (pin.kind == Dim && !valid.empty() && llvm::all_of(valid, isNamedByPyTorch) &&
        !isNamedByPyTorch(pin.name))
      return makeError("{}: unknown dimension `{}`; PyTorch renames dimensions when it exports, "
                       "here to {}, so use those names, or give each input's shape with "
                       "`--input-shape`",
                       pin.spelling(), pin.name, listed(std::vector(valid.begin(), valid.end())));
    return makeError("{}: {}", pin.spelling(),
                     llvm::toString(unknownName(isDimension ? "dimension" : "input", pin.name,
                                                std::vector(valid.begin(), valid.end()))));
  }
  return llvm::Error::success();
}

} // namespace tidy
