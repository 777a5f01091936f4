#include "lint/targets/TorchSupport.h"

#include "lint/support/Text.h"
#include "lint/targets/TorchFunctions.h"

namespace tidy {

Behaviour onTorchCall(const Stack &stack, llvm::StringRef name, bool isInPlace) {
  const std::vector<std::string> &operators = torchFunction(name).aten;
  OperatorVerdict verdict =
      operators.empty() ? stack.judgeAten(name.str()) : stack.judgeAten(operators);
  // Some operators exist only in place.
  if (isInPlace && !verdict.list)
    verdict = stack.judgeAten(name.str() + "_");
  // Most of torch's functions are in no list, since they are made of others that are.
  if (verdict.support != Support::Missing)
    return {};
  const bool isItself =
      verdict.via.size() == 1 && llvm::StringRef(verdict.via.front()).rtrim('_') == name;
  return stack.onMissing(verdict,
                         isItself ? "" : fmt::format("it runs as {}; ", listed(verdict.via)));
}

Behaviour onTorchDType(const Stack &stack, llvm::StringRef dtype) {
  const DTypeRule *rule = stack.ruleFor(dtype);
  // Torch demands int64 for indices and labels, and float32 is its default, so advice against them
  // cannot be followed.
  const bool isUnavoidable = dtype == "int64" || dtype == "float32";
  return !rule || (isUnavoidable && rule->behaviour.effect <= Effect::Advises) ? Behaviour()
                                                                               : rule->behaviour;
}

Behaviour onPartialBatch(const Stack &stack) {
  // It costs one more compilation, and dropping the batch loses samples: never more than a note.
  Behaviour behaviour = stack.on(Situation::DynamicBatch);
  behaviour.effect = std::min(behaviour.effect, Effect::Advises);
  return behaviour;
}

} // namespace tidy
