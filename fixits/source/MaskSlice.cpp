#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {

Fix maskSlice(const Analysis &analysis, const Occurrence &sized) {
  const Node &place = *sized.at;
  const Node &write = place.up();
  const Node &slice = place.last();
  if (analysis.isCxx() || !sized.followsData() || !place.is(Kind::Subscript) ||
      !write.is(Kind::Assign) || &write[0] != &place || !write.up().is(Kind::Statement) ||
      !slice.is(Kind::Slice) || slice[2].exists() || slice[0].exists() == slice[1].exists())
    return {};
  FixBuilder fix(analysis, place);
  const Node &given = slice[slice[0].exists() ? 0 : 1];
  const Node &bound = fix.tensorReadBy(given) ? *fix.tensorReadBy(given) : given;
  if (!fix.guessOf(bound).isOnDevice() || !fix.guessOf(place[0]).isOnDevice())
    return fix.refuse("the bound or the tensor may not be on the device");
  if (!fix.guessOf(write[1]).is(Type::Number) || fix.hasRead(write[1]))
    return fix.refuse("the slice is not filled with one number");
  if (fix.mayBeNegative(bound))
    return fix.refuse("the bound may be negative, and count from the end");
  // Numbers before the slice take their axes away, and whole slices leave theirs.
  std::string tensor = fix.operand(place[0]);
  size_t axis = 0;
  for (const Node &index : place.children().drop_front().drop_back())
    if (index.text() == ":")
      ++axis;
    else if (axis == 0 && fix.guessOf(index).is(Type::Number) && !fix.guessOf(index).isData)
      tensor += fmt::format("[{}]", fix.text(index));
    else
      return fix.refuse("the other indices are not just numbers and whole slices");
  fix.requirePure(place);
  fix.risk("a negative bound no longer counts from the end");
  fix.replace(write,
              fix.spelled("{0}.transpose({1}, -1).masked_fill_($arange({0}.size({1}), "
                          "device={2}.device) {3} {4}, {5})",
                          tensor, axis, fix.operand(place[0]), slice[0].exists() ? ">=" : "<",
                          fix.operand(bound), fix.text(write[1])));
  return fix.finish("write with `masked_fill_`, by a mask of the positions");
}

} // namespace tidy::source
