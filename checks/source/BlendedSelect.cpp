#include "checks/source/Examination.h"

namespace tidy::source {

void checkBlendedSelect(Examination &file) {
  for (const Occurrence &blend : file.occurrences())
    if (blend.what == Event::Blend)
      file.report("blended-select", blend,
                  fmt::format("this multiplies by {} to choose between two values",
                              quoted(*blend.about, "a mask")),
                  "select with `where`",
                  [](const Target &) {
                    return Behaviour{Effect::Advises,
                                     "a NaN or Inf on the side that is not chosen makes the result "
                                     "NaN, as 0 times either is",
                                     {"IEEE 754-2019, sections 6.2 and 7.2", "definition"}};
                  })
          .makeFix = [&] { return unblend(file.analysis, blend); };
}

} // namespace tidy::source
