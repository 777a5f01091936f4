#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {

Fix indexOnDevice(const Analysis &analysis, const Occurrence &index) {
  const Node &place = *index.at;
  if (!place.is(Kind::Subscript) || index.about != &place.last())
    return {};
  FixBuilder fix(analysis, place);
  // Numbers before it take their axes away, and whole slices leave theirs.
  const ArrayRef<Node> leading = place.children().drop_front().drop_back();
  const bool areWhole = llvm::all_of(leading, [](const Node &each) { return each.text() == ":"; });
  if (!leading.empty() &&
      (analysis.isCxx() || !(areWhole || llvm::all_of(leading, [&](const Node &each) {
                               return fix.guessOf(each).is(Type::Number);
                             }))))
    return {};
  const Node &user = place.up();
  if (isTarget(place) || isLostWrite(place) || (user.is(Kind::Subscript) && isTarget(user)) ||
      (user.is(Kind::Attribute) && user.word().ends_with("_")))
    return fix.refuse("the result is written to, and `index_select` gives a copy");
  if (fix.guessOf(place[0]).place == Place::Host)
    return fix.refuse("the indexed tensor is on the host");
  if (!fix.guessOf(place[0]).isOnDevice())
    return fix.refuse("what is indexed may be no tensor on the device");
  std::string tensor = fix.operand(place[0]);
  for (const Node &each : areWhole ? ArrayRef<Node>() : leading)
    tensor += fmt::format("[{}]", fix.text(each));
  const size_t axis = areWhole ? leading.size() : 0;
  std::string position = fix.operand(place.last());
  const bool wraps = fix.mayBeNegative(place.last());
  if (wraps) {
    fix.requirePure(place[0]);
    position += fmt::format(".remainder({}.size({}))", tensor, axis);
  }
  fix.risk(fmt::format("the result is a copy where it was a view, and {}",
                       wraps ? "an index out of range now wraps" : "a negative index now fails"));
  fix.replace(place, fmt::format("{0}.index_select({1}, {2}).squeeze({1})", tensor, axis,
                                 fix.spelled(fix.spelling.asList, position)));
  return fix.finish("index on the device with `index_select`");
}

} // namespace tidy::source
