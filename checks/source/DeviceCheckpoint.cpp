#include "checks/source/Examination.h"

namespace tidy::source {

void checkDeviceCheckpoint(Examination &file) {
  const Analysis &analysis = file.analysis;
  // A model from elsewhere is on the device if this file trains one.
  const bool trains = llvm::any_of(file.occurrences(), [](const Event &loop) {
    return loop.what == Event::StepLoop && loop.reach.trains;
  });
  for (const Node *call : file.callsOf({"save"}))
    if (const Occurrence *data = analysis.find(Event::Argument, call->argument(0, "obj"));
        data && data->place >= (trains ? Place::Unknown : Place::Device) &&
        file.unit.pathOf((*call)[0]) == "torch.save" && analysis.choosesDevice() &&
        !analysis.isUnderDeviceTest(*call))
      file.report(
              "device-checkpoint", *call, "`torch.save` is given tensors that are on the device",
              "use `xm.save`, which copies them all to the host first", onXla("device-checkpoint"))
          .makeFix = [&, call] { return saveThroughHost(analysis, *call); };
}

} // namespace tidy::source
