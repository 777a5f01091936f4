#include "checks/source/Examination.h"
#include "lint/targets/TorchSupport.h"

namespace tidy::source {

void checkUnsupportedDType(Examination &file) {
  for (const Occurrence &event : file.occurrences())
    if (event.what == Event::Typed)
      file.report("unsupported-dtype", event,
                  fmt::format("this puts {} tensors on the device", event.name),
                  "use a type that the target computes in; `tensor-tidy targets NAME` lists those "
                  "that it treats specially",
                  [&](const Target &target) { return onTorchDType(*target.stack, event.name); })
          .finding.subject = event.name;
}

} // namespace tidy::source
