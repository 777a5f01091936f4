#include "checks/source/Examination.h"

namespace tidy::source {

void checkCudaBackend(Examination &file) {
  const Analysis &analysis = file.analysis;
  for (const Node *call : file.callsOf({"init_process_group", "new_group"})) {
    const Node &backend = call->argument(call->calleeName() == "new_group" ? 2 : 0, "backend");
    const Occurrence *given = analysis.find(Event::Argument, backend);
    if (given && (given->name == "nccl" || given->name.ends_with("Backend.NCCL")) &&
        isUnder(file.unit.pathOf((*call)[0]), "torch") &&
        !(analysis.isUnderDeviceTest(*call) && file.unit.imports("torch_xla")))
      file.report("cuda-backend", backend, "NCCL connects only GPUs",
                  "import `torch_xla.distributed.xla_backend`, and use "
                  "`init_process_group(\"xla\", init_method=\"xla://\")`",
                  onXla("nccl"))
          .makeFix = [&, call] { return useXlaBackend(analysis, *call); };
  }
}

} // namespace tidy::source
