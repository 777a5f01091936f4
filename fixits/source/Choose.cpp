// Which rewrites are tried for an event, and in what order.
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

Fix fixForRead(const Analysis &analysis, const Occurrence &read) {
  Fix refusal;
  for (auto *rewrite : {totalOnDevice, keepScalarOnDevice, readOnlyWhenUsed}) {
    Fix fix = rewrite(analysis, read);
    if (fix.isAutomatic())
      return fix;
    if (refusal.reason.empty())
      refusal = fix;
  }
  return refusal.reason.empty() ? Fix::refused("the code that follows needs the value on the host")
                                : refusal;
}

} // namespace

Fix fixFor(const Analysis &analysis, const Occurrence &event, Purpose /*purpose*/) {
  if (event.framework != Framework::Torch)
    return {};
  switch (event.what) {
  case Event::Read:
    return fixForRead(analysis, event);
  case Event::TensorIndex:
    return indexOnDevice(analysis, event);
  case Event::Branch:
    return selectWithWhere(analysis, event);
  case Event::DataShaped:
  case Event::MaskedRead:
  case Event::MaskedWrite:
  case Event::MaskedFill:
    return maskInPlace(analysis, event);
  default:
    return {};
  }
}

} // namespace tidy::source
