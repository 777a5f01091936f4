#include "checks/source/Examination.h"

namespace tidy::source {

void checkOutsideStrategy(Examination &file) {
  for (const Occurrence &event : file.occurrences())
    if (event.what == Event::OutsideStrategy)
      file.report("outside-strategy", event,
                  fmt::format("`{}` is built outside the strategy's scope", event.name),
                  "build the model, its optimizer and its metrics under `with strategy.scope():`",
                  onEveryTarget(tensorFlowFacts().faults.at("outside-strategy")));
}

} // namespace tidy::source
