#include "checks/source/Examination.h"

namespace tidy::source {
namespace {

bool isCuda(const Node &device) { return device.is(Kind::String) && device.word() == "cuda"; }

/// Whether the backend leaves a scaler idle, so that float16 goes unscaled.
bool lacksScaling(const Examination &file) {
  return file.backend->faults.contains("grad-scaler") ||
         llvm::any_of(file.callsOf({"GradScaler"}),
                      [](const Node *scaler) { return !scaler->argument(0, "device").exists(); });
}

void checkAutocast(Examination &file, const Node &call, bool isLegacy) {
  const Analysis &analysis = file.analysis;
  const Node &device = isLegacy ? absent() : call.argument(0, "device_type");
  const Node &type = call.argument(1, "dtype");
  const bool isOff = call.argument(isLegacy ? 0 : 2, "enabled").word() == "False";
  const bool isHalf = !type.exists() || isOneOf(type.word(), {"float16", "half"});
  // A variable that holds CUDA is reported where it is set.
  const bool isForCuda = isLegacy || isCuda(device);
  Diagnosis *diagnosis = nullptr;
  if (isForCuda)
    diagnosis =
        &file.report("cuda-mixed-precision", call, "this `autocast` is for CUDA",
                     isOff ? "name the device of the `autocast` around it"
                           : fmt::format("use `torch.autocast(\"{}\", dtype=torch.bfloat16)`",
                                         file.backend->device),
                     onBackends(isOff ? "cuda-autocast-off" : "cuda-autocast"));
  else if (isHalf && !isOff && !call.hasSplat() && device.word() != "cpu" && lacksScaling(file) &&
           !file.callsOf({"backward", "GradScaler"}).empty())
    diagnosis = &file.report("cuda-mixed-precision", call,
                             "this `autocast` computes in float16, with no scaler",
                             "pass `dtype=torch.bfloat16`", onBackends("unscaled-float16"));
  if (diagnosis)
    diagnosis->makeFix = [&] { return moveAutocast(analysis, call, *file.backend); };
}

void checkScaler(Examination &file, const Node &call, bool isLegacy) {
  const Node &device = isLegacy ? absent() : call.argument(0, "device");
  if (call.argument(isLegacy ? 4 : 5, "enabled").word() == "False" || device.word() == "cpu")
    return;
  const bool isForCuda = isLegacy || isCuda(device);
  // Unless it is given another device, a scaler is idle on a native backend.
  const bool isActive = file.movesToXla() || (device.exists() && !isForCuda);
  if (isActive || isForCuda)
    file.report("cuda-mixed-precision", call, "`GradScaler` is for float16 on CUDA",
                file.movesToXla()
                    ? "train in bfloat16, which needs no scaling, and pass `enabled=False`"
                    : "train in bfloat16, which needs no scaling; `torch.amp.GradScaler()` "
                      "with no device is on only for CUDA",
                onBackends(isActive ? "grad-scaler" : "idle-scaler"))
        .makeFix = [&] { return moveScaler(file.analysis, call, *file.backend); };
}

} // namespace

void checkCudaMixedPrecision(Examination &file) {
  const Analysis &analysis = file.analysis;
  for (const Node &node : file.unit.nodes) {
    if (!node.is(Kind::Name, Kind::Attribute) || isTarget(node) || node.up().is(Kind::Attribute))
      continue;
    const std::string path = file.unit.pathOf(node);
    const StringRef name = lastPartOf(path);
    if (!isOneOf(name, {"autocast", "GradScaler", "custom_fwd", "custom_bwd"}) ||
        !isUnder(path, "torch") || isUnder(path, "torch.cpu"))
      continue;
    const Node &call = callOf(node);
    const Node &place = call.exists() ? call : node;
    const bool isLegacy = isUnder(path, "torch.cuda");
    if (analysis.isKeptToCuda(place) || hasPathFor(file.unit, place, file.backend->device, false))
      continue;
    if (name.starts_with("custom")) {
      const Node &device = call.argument(-1, "device_type");
      const Occurrence *given = analysis.find(Event::Argument, device);
      if (isLegacy || isCuda(device) || (given && given->name == "cuda"))
        file.report("cuda-mixed-precision", place, fmt::format("this `{}` is for CUDA", name),
                    "use the one of `torch.amp`, with the new `device_type`",
                    onBackends("cuda-autocast-off"))
            .makeFix = [&] { return moveCustomCast(analysis, node, *file.backend); };
    } else if (call.exists()) {
      (name == "autocast" ? checkAutocast : checkScaler)(file, call, isLegacy);
    } else if (isLegacy && name == "autocast") {
      file.report("cuda-mixed-precision", node, "this `autocast` is for CUDA",
                  "hand on `partial(torch.autocast, device.type, dtype=torch.bfloat16)`",
                  onBackends("cuda-autocast"));
    }
  }
}

} // namespace tidy::source
