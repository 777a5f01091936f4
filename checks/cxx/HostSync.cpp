#include "checks/cxx/Explain.h"

namespace tidy::cxx {
namespace {

struct Wording {
  std::string message;
  std::string help;
};

Wording wordingOf(const Program &program, const Occurrence &wait) {
  const std::optional<TorchCall> call = TorchCall::of(wait.stmt);
  const StringRef name = call ? call->name : "";
  const std::string tensor = quoted(program, wait.event.subject, "a tensor");
  switch (wait.event.kind) {
  case Event::Copy:
    return {fmt::format("copying {} to the host waits for the device", tensor),
            "collect the results on the device, and copy them once after the loop"};
  case Event::Print:
    return {fmt::format("printing {} waits for the device", tensor),
            "print only every so many steps"};
  case Event::TensorIndex:
    return {fmt::format("the index {} is a tensor, which the host must wait for and read", tensor),
            "use `index_select`, which takes its index on the device"};
  case Event::NormClip:
    return {"`clip_grad_norm_` returns the norm as a `double`, and so waits for the device",
            "compute the norm as a tensor, and multiply each gradient by "
            "`(limit / (norm + 1e-6)).clamp_max(1)`"};
  case Event::ErrorCheck:
    return {fmt::format("`{}` waits for the device, to see whether it has failed", name),
            "use the `_ex` form in `linalg`, which returns its status as a tensor"};
  case Event::Synchronize:
    return {"`synchronize` waits for the device",
            "remove it: work on one stream already runs in order"};
  default:
    break;
  }
  const std::string message = fmt::format("`{}` waits for the device, to read {}", name, tensor);
  if (program.isInAssertion(wait))
    return {message,
            "check with `at::_assert_async`, which fails later and cannot be caught on CUDA, "
            "or check only every so many steps"};
  if (isOneOf(name, {"equal", "allclose"}))
    return {message, "keep the answer as a tensor: `eq` or `isclose`, then `all`"};
  return {message,
          "keep the value as a tensor, and read it after the loop or only every so many steps"};
}

Fix fixFor(const Program &program, const Occurrence &wait) {
  if (wait.event.kind == Event::TensorIndex)
    return indexOnDevice(program, wait);
  Fix refusal;
  if (wait.event.kind != Event::Read)
    return refusal;
  for (auto *rewrite : {totalOnDevice, keepScalarOnDevice, readOnlyWhenUsed}) {
    Fix fix = rewrite(program, wait);
    if (fix.isAutomatic())
      return fix;
    if (refusal.reason.empty())
      refusal = fix;
  }
  return refusal.reason.empty() ? Fix::refused("the code that follows needs the value on the host")
                                : refusal;
}

} // namespace

void checkHostSync(const Program &program, const Settings & /*settings*/, Diagnoses &found) {
  for (const Occurrence &wait : program.occurrences) {
    if (!wait.event.waits() || program.isPartOfUse(wait.stmt))
      continue;
    Wording wording = wordingOf(program, wait);
    Diagnosis &diagnosis = found.emplace_back(diagnosisAt(program, wait, wording.message));
    diagnosis.finding.help = std::move(wording.help);
    diagnosis.finding.fix = fixFor(program, wait);
    diagnosis.behaviourOn = inSituation(Situation::HostSync);
  }
}

} // namespace tidy::cxx
