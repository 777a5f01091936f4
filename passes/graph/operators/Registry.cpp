#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {

std::string qualifiedName(llvm::StringRef domain, llvm::StringRef name) {
  return domain.empty() ? name.str() : (domain + "." + name).str();
}

Registry::Registry() {
  const CostModel unknown;
  const CostModel moves{CostModel::Move};
  const CostModel computes{CostModel::Vector, CostModel::Inputs};
  const CostModel controls{CostModel::Control};
  const std::initializer_list<std::pair<void (*)(Registry &), const CostModel &>> families = {
      {addAttention, unknown}, {addBranch, controls},         {addContract, unknown},
      {addDecoding, unknown},  {addElementwise, computes},    {addGenerate, moves},
      {addIndex, moves},       {addLoop, controls},           {addNormalize, computes},
      {addRecurrent, unknown}, {addReduce, computes},         {addRegroup, moves},
      {addResample, computes}, {addSelect, computes},         {addSequence, moves},
      {addPacked, computes},   {addSparseAttention, unknown}, {addTabular, unknown},
      {addWindow, computes}};
  for (const auto &[addFamily, work] : families) {
    familyCostModel = work;
    addFamily(*this);
  }
  describeOperands(*this);
  describeWords(*this);
  describeForms(*this);
  describeCosts(*this);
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
    (rules[qualifiedName(domain, name)] = rule).work = familyCostModel;
}

OperatorRule &Registry::added(llvm::StringRef domain, llvm::StringRef name) {
  const auto found = rules.find(qualifiedName(domain, name));
  if (found == rules.end())
    llvm::reportFatalInternalError(name + " has no shape rule");
  return found->second;
}

void Registry::setCostModel(llvm::StringRef domain, llvm::StringRef names, const CostModel &work) {
  for (llvm::StringRef name : llvm::split(names, ' '))
    added(domain, name).work = work;
}

void Registry::setDemands(llvm::StringRef domain, llvm::StringRef names, const Inference &demands) {
  for (llvm::StringRef name : llvm::split(names, ' '))
    added(domain, name).demands = demands;
}

void Registry::addForm(llvm::StringRef domain, llvm::StringRef names, const Inference &check) {
  for (llvm::StringRef name : llvm::split(names, ' '))
    added(domain, name).forms.push_back(check);
}

void keepShape(Node &node) { node.out().shape = node.shape(0); }

Inference typeIs(DType dtype, size_t output) {
  return [=](Node &node) { node.out(output).dtype = dtype; };
}

Inference typeOfInput(size_t input, size_t output) {
  return [=](Node &node) { node.out(output).dtype = node.in(input).dtype; };
}

Inference typesAre(std::vector<std::variant<DType, int>> sources) {
  return [sources = std::move(sources)](Node &node) {
    for (auto [output, source] : llvm::enumerate(sources)) {
      if (const DType *dtype = std::get_if<DType>(&source))
        node.out(output).dtype = *dtype;
      else if (node.has(std::get<int>(source)))
        node.out(output).dtype = node.in(std::get<int>(source)).dtype;
    }
  };
}

Inference typeFromAttr(llvm::StringRef name, DType fallback) {
  return [=](Node &node) {
    const int64_t code = node.intAttr(name, 0);
    if (code != 0 && dtypeFromCode(code) == DType::Unknown)
      throw Unfamiliar{fmt::format("the element type {} in `{}`", code, name)};
    node.out().dtype = code != 0                    ? dtypeFromCode(code)
                       : fallback == DType::Unknown ? node.in(0).dtype
                                                    : fallback;
  };
}

} // namespace tidy
