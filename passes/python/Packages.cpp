#include "passes/python/Packages.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy::python {
namespace {

using llvm::StringRef;

constexpr std::array<std::pair<StringRef, Framework>, 15> knownPackages = {{
    {"accelerate", Framework::Torch},
    {"diffusers", Framework::Torch},
    {"fastai", Framework::Torch},
    {"lightning", Framework::Torch},
    {"timm", Framework::Torch},
    {"transformers", Framework::Torch},
    {"chex", Framework::Jax},
    {"equinox", Framework::Jax},
    {"flax", Framework::Jax},
    {"haiku", Framework::Jax},
    {"jax", Framework::Jax},
    {"optax", Framework::Jax},
    {"keras", Framework::TensorFlow},
    {"tensorflow", Framework::TensorFlow},
    {"tf_keras", Framework::TensorFlow},
}};
constexpr std::array<StringRef, 10> packagesWithoutRules = {
    "chainer", "jittor",  "megengine", "mindspore", "mlx",
    "mxnet",   "oneflow", "paddle",    "theano",    "tinygrad"};

/// Some of the names are also plain words.
bool mayImport(StringRef bytes, StringRef package) {
  for (size_t start = bytes.find(package); start != StringRef::npos;
       start = bytes.find(package, start + 1))
    if (const StringRef before = bytes.take_front(start).rtrim(' ');
        before.ends_with("import") || before.ends_with("from") || before.ends_with(","))
      return true;
  return false;
}

} // namespace

Framework frameworkOf(StringRef path) {
  const StringRef package = path.split('.').first;
  if (package.contains("torch"))
    return Framework::Torch;
  const auto *found =
      llvm::find_if(knownPackages, [&](const auto &known) { return known.first == package; });
  return found == knownPackages.end() ? Framework::None : found->second;
}

bool isInOtherFramework(StringRef path) {
  return llvm::is_contained(packagesWithoutRules, path.split('.').first);
}

bool mayUseFramework(StringRef bytes) {
  auto isImported = [&](StringRef package) { return mayImport(bytes, package); };
  // UTF-16 hides the names, and gets an error of its own.
  return llvm::any_of(std::initializer_list<StringRef>{"torch", "jax", "flax", "tensorflow",
                                                       "keras", "transformers", "nn.Module",
                                                       ".backward()", "def forward("},
                      [&](StringRef sign) { return bytes.contains(sign); }) ||
         bytes.contains('\0') || llvm::any_of(llvm::make_first_range(knownPackages), isImported) ||
         llvm::any_of(packagesWithoutRules, isImported);
}

} // namespace tidy::python
