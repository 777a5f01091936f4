#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {

Fix indexOnDevice(const Analysis &analysis, const Occurrence &index) {
  const Node &place = *index.at;
  if (place.count != 2 || index.about != &place[1])
    return {};
  FixBuilder fix(analysis, place);
  const Node &user = place.up();
  if (isTarget(place) || isLostWrite(place) || (user.is(Kind::Subscript) && isTarget(user)) ||
      (user.is(Kind::Attribute) && user.word().ends_with("_")))
    return fix.refuse("the result is written to, and `index_select` gives a copy");
  if (fix.guessOf(place[0]).place == Place::Host)
    return fix.refuse("the indexed tensor is on the host");
  if (!fix.guessOf(place[0]).isOnDevice())
    return fix.refuse("what is indexed may be no tensor on the device");
  fix.risk("the result is a copy where it was a view, and a negative index now fails");
  fix.replace(place, fmt::format("{}.index_select(0, {}).squeeze(0)", fix.operand(place[0]),
                                 fix.spelled(fix.spelling.asList, fix.operand(place[1]))));
  return fix.finish("index on the device with `index_select`");
}

} // namespace tidy::source
