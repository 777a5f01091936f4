#include "checks/source/Regions.h"

namespace tidy::source {
namespace {

const DataShape &ruleOf(const Examination &file, StringRef name) {
  if (isUnder(name, "keras"))
    return kerasFacts().dataShapes.at(name);
  const auto &shapes = (file.uses(Framework::Jax) ? jaxFacts() : tensorFlowFacts()).dataShapes;
  return name.contains('.') ? shapes.at(name) : *torchFunction(name).dataShape;
}

/// The message and the help.
std::pair<std::string, std::string> describeShape(const Examination &file,
                                                  const Occurrence &event) {
  const std::string mask = quoted(*event.about, "the mask");
  switch (event.what) {
  case Event::Sized:
    return {sizeOf(event) + " depends on tensor values",
            file.uses(Framework::Jax)
                ? "make it a static argument, use `lax.dynamic_slice` for a window of fixed "
                  "length, or keep the largest size and mask"
                : fmt::format("keep the largest size, and mask with {}; a later mean, softmax or "
                              "norm needs that mask too",
                              file.named("arange(size) < n"))};
  case Event::DataShaped:
    return {fmt::format("the size of `{}`'s result depends on {}", lastPartOf(event.name),
                        ruleOf(file, event.name).depends),
            ruleOf(file, event.name).instead};
  case Event::MaskedRead:
    return {fmt::format("the size of this selection depends on how many elements {} selects", mask),
            torchFunction("masked_select").dataShape->instead};
  default:
    return {
        fmt::format("this write lists the elements that {} selects, and their number varies", mask),
        fmt::format("use `masked_fill_` or {}, which build no list", file.named("where"))};
  }
}

} // namespace

void checkDataDependentShape(Examination &file) {
  for (const Occurrence &event : file.occurrences()) {
    if (event.what < Event::DataShaped || event.what > Event::Sized ||
        (event.what == Event::Sized && !event.followsData()))
      continue;
    auto [message, help] = describeShape(file, event);
    BehaviourOn behaviourOn = [&](const Target &target) {
      const Stack &stack = *target.stack;
      return event.what == Event::MaskedFill && stack.onMaskedFill
                 ? *stack.onMaskedFill
                 : stack.on(Situation::DataDependentShape);
    };
    behaviourOn = event.reach.isTraced && file.uses(Framework::Jax)
                      ? onEveryTarget(jaxFacts().faults.at("traced-shape"))
                      : inRegions(file, event, Situation::DataDependentShape, behaviourOn);
    if (file.uses(Framework::TensorFlow) && event.what == Event::DataShaped &&
        ruleOf(file, event.name).isRefused)
      behaviourOn = underJitCompile(event, behaviourOn);
    Diagnosis &diagnosis = file.report("data-dependent-shape", event, std::move(message),
                                       std::move(help), behaviourOn);
    if (event.what == Event::MaskedRead && isLostWrite(*event.at))
      diagnosis.finding.notes.emplace_back(
          "the result is a copy, so this write is lost: the tensor does not change");
    file.offerFix(diagnosis, event);
  }
}

} // namespace tidy::source
