#include "checks/source/Regions.h"

namespace tidy::source {
namespace {

BehaviourOn underDynamo(const Examination &file, const Occurrence &event) {
  return [&](const Target &target) {
    return worstOver(file, event, target, [](Mode mode) {
      return mode == Mode::Compiled ? regionFault("recompiles")
             : mode == Mode::Whole  ? regionFault("fatal-recompiles")
                                    : Behaviour();
    });
  };
}

} // namespace

void checkRecompilation(Examination &file) {
  for (const Occurrence &event : file.occurrences()) {
    if (event.what != Event::Recompile)
      continue;
    auto report = [&](const char *message, const char *otherwise, const char *help,
                      BehaviourOn behaviourOn) {
      file.report("recompilation", event,
                  fmt::format(fmt::runtime(message), quoted(*event.about, otherwise)), help,
                  std::move(behaviourOn));
    };
    if (event.name == "counter")
      report("{} changes with every call, and is compiled in as a constant", "this counter",
             "keep it in a buffer and add to that in place, or count outside the compiled function",
             underDynamo(file, event));
    else if (event.name == "list")
      report("{} grows with every call, and its length is compiled in", "this list",
             "write into a buffer of fixed size, or return the value and collect it outside",
             underDynamo(file, event));
    else if (event.name == "position" && !file.analysis.isCxx())
      report("{} is a Python number that changes with every step, and is compiled in",
             "this position",
             "keep the position in a tensor on the device, and use `index_select` or `index_copy_`",
             onXla("constant-position"));
    else if (event.name == "length" && !file.analysis.isCxx())
      report("the length of {} changes from step to step, and is compiled in", "this index",
             "keep all the entries, and mask those that are done", onXla("constant-position"));
    else if (event.name == "static")
      report("{} changes with every step, and is compiled in as a constant", "this argument",
             "pass it as an array, so that it is traced", onTracer(file, "static-counter"));
    else if (event.name == "closure")
      report("{} is wrapped anew on every step, so nothing that was compiled for it is found",
             "this function",
             "define and wrap the function once, outside the loop, and pass it what changes",
             onTracer(file, "fresh-function"));
  }
}

} // namespace tidy::source
