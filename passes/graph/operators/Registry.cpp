#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {

Registry::Registry() {
  for (auto addFamily : {addAttention, addBranch, addContract, addDecoding, addElementwise,
                         addGenerate, addIndex, addLoop, addNormalize, addRecurrent, addReduce,
                         addRegroup, addResample, addSelect, addSequence, addTabular, addWindow})
    addFamily(*this);
}

const Registry &Registry::get() {
  static const Registry registry;
  return registry;
}

const OperatorRule *Registry::find(llvm::StringRef name) const {
  auto found = rules.find(name);
  return found == rules.end() ? nullptr : &found->second;
}

std::vector<std::string> Registry::names() const {
  std::vector<std::string> all;
  for (const auto &entry : rules)
    all.push_back(entry.first().str());
  llvm::sort(all);
  return all;
}

void Registry::add(llvm::StringRef domain, llvm::StringRef names, const OperatorRule &rule) {
  for (llvm::StringRef name : llvm::split(names, ' '))
    rules[domain.empty() ? name.str() : (domain + "." + name).str()] = rule;
}

void keepShape(Node &node) { node.out().shape = node.shape(0); }

Inference typeIs(DType dtype, size_t output) {
  return [=](Node &node) { node.out(output).dtype = dtype; };
}

Inference typeOfInput(size_t input, size_t output) {
  return [=](Node &node) { node.out(output).dtype = node.in(input).dtype; };
}

Inference typeFromAttr(llvm::StringRef name, DType fallback) {
  return [=](Node &node) {
    if (int64_t code = node.intAttr(name, 0))
      node.out().dtype = dtypeFromCode(code);
    else
      node.out().dtype = fallback == DType::Unknown ? node.in(0).dtype : fallback;
  };
}

} // namespace tidy
