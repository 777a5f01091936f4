#include "checks/source/Examination.h"

namespace tidy::source {

void checkCudaMixedPrecision(Examination &file) {
  const Analysis &analysis = file.analysis;
  for (const Node *call : file.callsOf({"autocast", "GradScaler"})) {
    const std::string path = file.unit.pathOf((*call)[0]);
    const bool isScaler = call->calleeName() == "GradScaler";
    const bool isLegacy = isUnder(path, "torch.cuda");
    const Node &device = call->argument(0, isScaler ? "device" : "device_type");
    const Occurrence *given = analysis.find(Event::Argument, device);
    const int enabledAt = isScaler ? (isLegacy ? 4 : 5) : (isLegacy ? 0 : 2);
    if (!isUnder(path, "torch") || isUnder(path, "torch.cpu") ||
        !(isLegacy || (given && given->name == "cuda") || device.word() == "cuda" ||
          (isScaler && !device.exists())) ||
        call->argument(enabledAt, "enabled").word() == "False" || analysis.isUnderDeviceTest(*call))
      continue;
    if (isScaler)
      file.report("cuda-mixed-precision", *call, "`GradScaler` is for float16 on CUDA",
                  "train in bfloat16, which needs no scaling, and pass `enabled=False`",
                  onXla("grad-scaler"))
          .makeFix = [&, call] { return disableScaler(analysis, *call); };
    else
      file.report("cuda-mixed-precision", *call, "this `autocast` is for CUDA",
                  "use `torch.autocast(\"xla\", dtype=torch.bfloat16)`", onXla("cuda-autocast"))
          .makeFix = [&, call] { return autocastOnXla(analysis, *call); };
  }
}

} // namespace tidy::source
