// What PyTorch's functions do: targets/frameworks/torch.toml, which explains each trait.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <bitset>
#include <optional>
#include <string>
#include <vector>

namespace tidy {

enum class Trait {
  Reads,
  ChecksErrors,
  Elementwise,
  KeepsShape,
  Reduces,
  KeepsType,
  Promotes,
  GivesBool,
  GivesInteger,
  GivesFloat,
  Random,
  Singular,
  Partial
};

/// When and why the size of a function's result depends on its operands' contents.
struct DataShape {
  std::string depends;
  std::string instead;
  std::string unless;
  std::string ifTensor;
  std::optional<size_t> arity;
};

struct TorchFunction {
  std::bitset<16> traits;
  std::optional<DataShape> dataShape;
  std::vector<std::string> sizeParameters;
  std::vector<std::string> aten;

  bool has(Trait trait) const { return traits[static_cast<size_t>(trait)]; }
  bool setsSize(llvm::StringRef parameter) const;
};

/// A function that the table does not name has no traits.
const TorchFunction &torchFunction(llvm::StringRef name);

} // namespace tidy
