#include "passes/python/FrameworkUse.h"

#include "llvm/ADT/SmallSet.h"

namespace tidy::python {
namespace {

/// The dotted name of what is taken from an import, with one attribute. A name that nothing binds
/// comes from `import *`, and stands for itself.
std::string pathUsedBy(const Scopes &scopes, const Node &name) {
  const Scope *binder = scopes.around(name).binderOf(name.word);
  const std::string path =
      binder ? binder->variables.find(name.word)->second.imported : name.word.str();
  return name.up().is(Kind::Attribute) && !path.empty() ? path + "." + name.up().word.str() : path;
}

std::optional<Gap> findOtherFramework(const Scopes &scopes) {
  const auto other = llvm::find_if(
      scopes.imported, [](const Import &import) { return isInOtherFramework(import.path); });
  if (other == scopes.imported.end() || llvm::any_of(scopes.imported, [](const Import &import) {
        return frameworkOf(import.path) != Framework::None;
      }))
    return std::nullopt;
  return Gap{Gap::OtherFramework, other->node->begin, other->node->end(),
             StringRef(other->path).split('.').first.str()};
}

struct FrameworkSigns {
  explicit FrameworkSigns(const Scopes &scopes) {
    for (const Import &import : scopes.imported)
      present.insert(frameworkOf(import.path));
    forEachWithin(*scopes.module().node, [&](const Node &node) { add(scopes, node); });
    if (hasTorchModel)
      present.insert(Framework::Torch);
  }

  void add(const Scopes &scopes, const Node &node) {
    hasTorchModel |= node.calleeName() == "backward" && node.children.size() == 1;
    if (!node.is(Kind::Name) || isTarget(node) ||
        !node.up().is(Kind::Attribute, Kind::Call, Kind::Class, Kind::Decorated))
      return;
    const std::string path = pathUsedBy(scopes, node);
    const Framework framework = frameworkOf(path);
    if (isOneOf(StringRef(path).split('.').first, {"torch", "jax"}))
      present.insert(framework);
    usesJax |= framework == Framework::Jax;
    // Loaders and transforms may serve any framework.
    hasTorchModel |= isUnder(path, "torch.nn") || isUnder(path, "torch.optim") ||
                     isUnder(path, "torch_xla") || path == "torch.compile";
    if (const Node &heir = node.up().is(Kind::Attribute) ? node.up().up() : node.up();
        heir.is(Kind::Class) && !path.empty() && path != "object" && !isUnder(path, "abc") &&
        !isUnder(path, "typing"))
      mayHaveModel |= scopes.openedBy(heir).variables.contains("forward");
    // Another of the user's files may pass `nn` on.
    if (framework == Framework::None && node.up().text == "nn.Module" &&
        node.up().up().is(Kind::Class))
      hasTorchModel |= scopes.openedBy(node.up().up()).variables.contains("forward");
  }

  llvm::SmallSet<Framework, 4> present;
  bool hasTorchModel = false;
  bool mayHaveModel = false;
  bool usesJax = false;
};

} // namespace

FrameworkUse::FrameworkUse(const Scopes &scopes) {
  gap = findOtherFramework(scopes);
  if (gap)
    return;
  const FrameworkSigns signs(scopes);
  auto isPresent = [&](Framework framework) { return signs.present.contains(framework); };
  const bool importsTorch = scopes.imports("torch") || scopes.imports("torchvision");
  const bool hasTensorFlow = isPresent(Framework::TensorFlow) &&
                             (scopes.imports("tensorflow") || scopes.imports("tf_keras") ||
                              !(importsTorch || isPresent(Framework::Jax)));
  llvm::SmallVector<Framework, 3> all;
  auto add = [&](bool holds, Framework framework) {
    if (holds && !llvm::is_contained(all, framework))
      all.push_back(framework);
  };
  add(signs.hasTorchModel || scopes.imports("torch_xla"), Framework::Torch);
  add(signs.usesJax, Framework::Jax);
  add(importsTorch, Framework::Torch);
  add(hasTensorFlow, Framework::TensorFlow);
  add(isPresent(Framework::Jax), Framework::Jax);
  add(isPresent(Framework::Torch), Framework::Torch);
  isAssumed = all.empty() && signs.mayHaveModel;
  add(isAssumed, Framework::Torch);
  if (all.empty())
    return;
  main = all.front();
  others.assign(all.begin() + 1, all.end());
  keras = hasTensorFlow ? Framework::TensorFlow : main;
}

} // namespace tidy::python
