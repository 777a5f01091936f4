#include "checks/source/Examination.h"

namespace tidy::source {

void checkSlowLoader(Examination &file) {
  for (const Batching &batching : batchingsOf(file)) {
    const Node &call = *batching.call;
    const Node &workers = call.argument(5, "num_workers");
    // Tensors that are in memory need no preparing.
    const Occurrence *data = file.analysis.find(Event::Argument, call.argument(0, "dataset"));
    if (!call.hasSplat() && (!workers.exists() || workers.word() == "0") &&
        !(data && data->name.ends_with("TensorDataset")))
      file.report("slow-loader", call, "this loader has no workers, so it prepares no batch ahead",
                  "pass `num_workers`, and `prefetch_factor` if batches still come late",
                  onXla("no-prefetch"));
  }
  for (const Occurrence &loop : file.occurrences())
    if (loop.what == Event::StepLoop && loop.reach.trains && !loop.name.empty() &&
        loop.place == Place::Host)
      file.report("slow-loader", (*loop.at)[1], "this loader is not wrapped for the device",
                  "iterate over `MpDeviceLoader(loader, device)`, which uploads ahead and ends "
                  "each step",
                  onXla("unwrapped-loader"))
          .makeFix = [&] { return wrapLoader(file.analysis, loop); };
}

} // namespace tidy::source
