#include "checks/source/Examination.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

/// In a program with several frameworks, each judges the devices that are named to it.
bool isOwnDevice(const Examination &file, const Node &literal) {
  const bool isJaxOption = literal.is(Kind::String) && literal.up().calleeName() == "update";
  Framework owner = isJaxOption ? Framework::Jax : frameworkOf(file.unit.pathOf(literal[0]));
  if (owner == Framework::None)
    owner = Framework::Torch;
  return file.use.has(owner)
             ? file.uses(owner)
             : file.isMain() && (!literal.is(Kind::String) || setsPlatform(literal));
}

const char *helpForDevice(const Examination &file) {
  if (!file.uses(Framework::Torch))
    return file.uses(Framework::Jax)
               ? "name no backend: `jax.devices()` gives the accelerator that is there"
               : "leave the placement to the strategy";
  return file.movesToXla() ? "set `device = torch_xla.device()` in one place, and pass it on or "
                             "take it from an input"
                           : "choose the device in one place, from a setting, and pass it on or "
                             "take it from an input";
}

} // namespace

void checkHardcodedDevice(Examination &file) {
  llvm::DenseSet<const Scope *> choosers;
  for (const DeviceLiteral &literal : file.analysis.deviceLiterals()) {
    // A function that chooses between CUDA and the CPU has one decision to change.
    if (!isOwnDevice(file, *literal.node) ||
        (literal.guard && (!file.uses(Framework::Torch) ||
                           !choosers.insert(&file.unit.around(*literal.node)).second)))
      continue;
    file.report("hardcoded-device", *literal.node,
                literal.guard ? "CUDA is the only accelerator that this code can choose"
                : file.uses(Framework::Torch) ? "the device is fixed to CUDA"
                                              : "the device is fixed to a GPU",
                helpForDevice(file),
                inSituation(literal.guard ? Situation::CudaOrCpu : Situation::CudaDevice))
        .makeFix = [&, literal] { return useDevice(file.analysis, literal, file.movesToXla()); };
  }
}

} // namespace tidy::source
