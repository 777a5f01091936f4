#include "lint/targets/TorchSupport.h"

#include "lint/support/Text.h"
#include "lint/targets/TorchFunctions.h"

namespace tidy {

namespace {

/// Some operators exist only in place, and a list may name one for both.
OperatorVerdict judgeEitherForm(const Stack &stack, const std::string &name) {
  const OperatorVerdict plain = stack.judgeAten(name);
  return plain.list || !stack.listOf(name + "_") ? plain : stack.judgeAten(name + "_");
}

OperatorVerdict judgeFunction(const Stack &stack, llvm::StringRef name) {
  const TorchFunction &function = torchFunction(name);
  OperatorVerdict own =
      function.aten.empty() ? judgeEitherForm(stack, name.str()) : stack.judgeAten(function.aten);
  if (own.list || stack.vocabulary != Vocabulary::Aten)
    return own;
  if (stack.listOf(name))
    return stack.judgeAten(name.str());
  // A function with no parts needs no kernel. Of several, the worst decides.
  OperatorVerdict worst;
  for (const std::string &part : function.parts)
    if (OperatorVerdict verdict = judgeEitherForm(stack, part);
        verdict.support != Support::Supported && worst.support != Support::Missing)
      worst = std::move(verdict);
  return function.isRecommended && !worst.list ? OperatorVerdict() : worst;
}

} // namespace

Behaviour onTorchCall(const Stack &stack, llvm::StringRef name) {
  const OperatorVerdict verdict = judgeFunction(stack, name);
  // For a stack that takes ONNX, only what the bridge has is known to become any operator.
  if (verdict.support == Support::Supported ||
      (verdict.via.empty() && stack.vocabulary != Vocabulary::Aten))
    return {};
  const bool isItself =
      verdict.via.empty() ||
      (verdict.via.size() == 1 && llvm::StringRef(verdict.via.front()).rtrim('_') == name);
  const std::string prefix = isItself ? "" : fmt::format("it runs as {}; ", listed(verdict.via));
  if (verdict.support == Support::Missing)
    return stack.onMissing(verdict, prefix);
  return {Effect::Unknown,
          fmt::format("{}no list of {} says whether it runs{}", prefix, stack.release(),
                      verdict.note()),
          verdict.list ? verdict.list->source : stack.unlistedSource};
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
