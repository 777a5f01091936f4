// Operators that sum over an axis that two inputs share. Both get zeros there: 0 times NaN is NaN.

#include "fixits/graph/pad/Relation.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

/// With `gap` inputs between the two matrices.
std::string matrixRelation(const PadStep &step, size_t gap) {
  const bool hasRows = step.shape(0).size() > 1;
  const bool hasColumns = step.shape(1 + gap).size() > 1;
  return fmt::format("{}, {}{} -> ... {} {}", hasRows ? "... m k" : "k", gap > 0 ? "*, *, " : "",
                     hasColumns ? "... k n" : "k", hasRows ? "m" : "", hasColumns ? "n" : "");
}

void padMatMul(PadStep &step) { relateAndFinish(step, matrixRelation(step, 0)); }

/// Integers have no NaN, so one operand at its zero point is enough.
Rewrite quantizedMatMul(size_t gap) {
  return [=](PadStep &step) {
    Relation relation(step, matrixRelation(step, gap));
    if (step.has(2) && step.in(2).count() != 1)
      step.requireUnpadded(relation.operands[0], relation.operands[0].allAxes());
    else
      relation.fillSummed(0, step.has(2) ? Operand(step.exact(2).reshape({})) : Operand(0));
    relation.finish();
  };
}

void padGemm(PadStep &step) {
  constexpr std::array biases = {"", "n", "m n"};
  relateAndFinish(step,
                  fmt::format("{}, {}, {} -> m n", step.intAttr("transA", 0) ? "k m" : "m k",
                              step.intAttr("transB", 0) ? "n k" : "k n",
                              biases[step.has(2) ? std::min<size_t>(step.shape(2).size(), 2) : 0]));
}

void padFusedMatMul(PadStep &step) {
  if (step.intAttr("transBatchA", 0) != 0 || step.intAttr("transBatchB", 0) != 0)
    step.fail("transposes its batch axes, for which there is no rule for padding");
  relateAndFinish(step, fmt::format("... {}, ... {} -> ... m n",
                                    step.intAttr("transA", 0) ? "k m" : "m k",
                                    step.intAttr("transB", 0) ? "n k" : "k n"));
}

void padEinsum(PadStep &step) {
  std::string equation = step.textAttr("equation").str();
  llvm::erase(equation, ' ');
  if (!llvm::StringRef(equation).contains("->")) {
    std::string once(llvm::StringRef(equation).contains('.') ? "..." : "");
    for (char letter = 'A'; letter <= 'z'; ++letter)
      if (llvm::isAlpha(letter) && llvm::count(equation, letter) == 1)
        once += letter;
    equation += "->" + once;
  }
  // A prefix keeps capitals from meaning anything.
  std::string text;
  for (char c : equation)
    text += llvm::isAlpha(c) ? std::string{' ', 'e', c, ' '} : std::string{c};
  relateAndFinish(step, text);
}

} // namespace

void addContractRules(PadRules &rules) {
  rules.add("MatMul", {padMatMul});
  rules.add("MatMulInteger", {quantizedMatMul(0)});
  rules.add("QLinearMatMul", {quantizedMatMul(2)});
  rules.add("Gemm", {padGemm});
  rules.add("Einsum", {padEinsum});

  rules.add("FusedMatMul", {padFusedMatMul}, runtimeDomain);
  rules.add("FusedGemm", {padGemm}, runtimeDomain);
  rules.add("MatMulBnb4 MatMulIntegerToFloat MatMulNBits", {related("... _ -> ... _")},
            runtimeDomain);
  rules.add("CDist", {related("m _, n _ -> m n")}, runtimeDomain);
  // One scale spans the whole input, and always covers 0.
  rules.add("DynamicQuantizeMatMul", {[](PadStep &step) {
              Relation relation(step, "... _ -> ... _");
              relation.operands[0] = step.defused(relation.operands[0], 0);
              relation.finish();
            }},
            runtimeDomain);
}

} // namespace tidy
