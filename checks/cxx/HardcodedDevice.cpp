#include "checks/cxx/Explain.h"

namespace tidy::cxx {

void checkHardcodedDevice(const Program &program, const Settings & /*settings*/, Diagnoses &found) {
  llvm::DenseSet<const Function *> choosers;
  for (const DeviceLiteral &literal : program.deviceLiterals) {
    // A function that chooses between CUDA and the CPU has one decision to change.
    if (literal.hasFallback && literal.function && !choosers.insert(literal.function).second)
      continue;
    const std::optional<TorchCall> call = TorchCall::of(literal.literal);
    Diagnosis &diagnosis = found.emplace_back(
        diagnosisAt(program, call ? call->location() : literal.literal->getSourceRange(),
                    literal.hasFallback ? "CUDA is the only accelerator that this code can choose"
                                        : "the device is fixed to CUDA"));
    diagnosis.finding.help = "choose the device in one place, from a setting such as "
                             "`torch::Device(argv[1])`, and pass it on or take it from an input";
    diagnosis.finding.fix = useDeviceInScope(program, literal);
    diagnosis.behaviourOn =
        inSituation(literal.hasFallback ? Situation::CudaOrCpu : Situation::CudaDevice);
  }
}

} // namespace tidy::cxx
