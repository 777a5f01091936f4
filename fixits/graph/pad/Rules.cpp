#include "fixits/graph/pad/Rules.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {

PadRules::PadRules() {
  for (auto addFamily :
       {addBranchRules, addContractRules, addElementwiseRules, addGatherRules, addGenerateRules,
        addLoopRules, addNormalizeRules, addRecurrentRules, addReduceRules, addRegroupRules,
        addResampleRules, addScanRules, addSelectRules, addSequenceRules, addSliceRules,
        addSuppressRules, addWindowRules})
    addFamily(*this);
}

const PadRules &PadRules::get() {
  static const PadRules rules;
  return rules;
}

const PadRule *PadRules::find(llvm::StringRef qualifiedType) const {
  auto found = rules.find(qualifiedType);
  return found == rules.end() ? nullptr : &found->second;
}

void PadRules::add(llvm::StringRef names, const PadRule &rule, llvm::StringRef domain) {
  for (llvm::StringRef name : llvm::split(names, ' '))
    rules[domain.empty() ? name.str() : (domain + "." + name).str()] = rule;
}

} // namespace tidy
