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
  std::string ifGiven;
  /// Of TensorFlow's: that XLA does not compile it, even with a bound.
  bool isRefused = false;
};

/// Why a function that gives tensors makes the host wait.
struct HiddenWait {
  std::string why;
  std::string instead;
  /// The parameter that must be a tensor for that, and its position; else empty.
  std::string ifTensor;
  int position = 0;
};

struct TorchFunction {
  std::bitset<16> traits;
  std::optional<DataShape> dataShape;
  std::vector<std::string> sizeParameters;
  /// The first and the last.
  std::pair<int, int> sizePositions{1, 0};
  std::vector<std::string> aten;
  /// The operators that a backend needs kernels for, where `aten` does not choose among several.
  std::vector<std::string> parts;
  /// Whether other rules recommend it, as the static form of another call.
  bool isRecommended = false;
  std::optional<HiddenWait> wait;
  /// Of a distribution: that it checks its parameters on the host.
  bool validates = false;

  bool has(Trait trait) const { return traits[static_cast<size_t>(trait)]; }
  bool setsSize(llvm::StringRef parameter) const;
};

/// A function that the table does not name has no traits.
const TorchFunction &torchFunction(llvm::StringRef name);
/// The function of a layer in `torch.nn`, such as `max_pool2d` of `MaxPool2d`; empty if none needs
/// a kernel.
llvm::StringRef functionOfLayer(llvm::StringRef layer);

} // namespace tidy
