#include "checks/source/Examination.h"
#include "lint/targets/TorchSupport.h"

namespace tidy::source {

void checkUnsupportedOp(Examination &file) {
  const Occurrence *first = nullptr;
  for (const Occurrence &event : file.occurrences()) {
    if (event.what != Event::Operator)
      continue;
    if (!first || std::pair(static_cast<bool>(event.reach.doubt), event.at->start) <
                      std::pair(static_cast<bool>(first->reach.doubt), first->at->start))
      first = &event;
    const StringRef name = StringRef(event.name).rtrim('_');
    for (const bool isUnknown : {false, true}) {
      Finding &finding =
          file.report(
                  "unsupported-op", event,
                  fmt::format("`{}` is not {}supported", name, isUnknown ? "known to be " : ""),
                  isUnknown
                      ? "try it on the chip, and list it in a target file of your own"
                      : "express it in operators that the target has, or take it out of the step",
                  [name, isUnknown](const Target &target) {
                    const Behaviour behaviour = onTorchCall(*target.stack, name);
                    return (behaviour.effect == Effect::Unknown) == isUnknown ? behaviour
                                                                              : Behaviour();
                  })
              .finding;
      finding.op = name;
      finding.subject = isUnknown ? "unlisted " + name.str() : name.str();
    }
  }
  if (first)
    file.report("unsupported-op", *first, "this file's operators cannot be checked",
                "ask the vendor; if you have their list, put it in a target file of your own",
                [](const Target &target) { return target.stack->onUnpublished(); });
}

} // namespace tidy::source
