#include "checks/source/Examination.h"
#include "passes/source/library/Words.h"

namespace tidy::source {
namespace {

bool isUnended(const Examination &file, const Occurrence &loop) {
  const Unit &unit = file.unit;
  // A loader that a library made may end the steps, as may a library that drives the device.
  const bool isForeign =
      loop.at->is(Kind::For) && loop.place != Place::Host && unit.imports("torch_xla");
  if (loop.endsStep || loop.place == Place::Device || isForeign || !file.analysis.choosesDevice() ||
      llvm::any_of(unit.imported,
                   [](StringRef path) { return among<"trainer-packages">(path.split('.').first); }))
    return false;
  return loop.subject || (!loop.name.empty() && file.analysis.movesToDevice(*loop.at));
}

} // namespace

void checkUnendedStep(Examination &file) {
  for (const Occurrence &loop : file.occurrences()) {
    if (loop.what != Event::StepLoop || !isUnended(file, loop))
      continue;
    Diagnosis &diagnosis = file.report(
        "unended-step", loop.at->contains(*loop.about) ? *loop.about : (*loop.at)[0],
        "nothing in this loop tells PyTorch/XLA where a step ends",
        "call `torch_xla.sync()` once in each step, or iterate over an `MpDeviceLoader`",
        onXla("unended-step"));
    if (loop.about->calleeName() == "optimizer_step")
      diagnosis.finding.notes.emplace_back(
          "`optimizer_step` ends the step only with `barrier=True`");
    diagnosis.makeFix = [&] { return endStep(file.analysis, loop); };
  }
}

} // namespace tidy::source
