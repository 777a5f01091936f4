#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

#include <cmath>

namespace tidy::source {
namespace {

/// The slice that picks the same positions in the same order; empty if there is none.
std::string sliceOf(const Node &list) {
  SmallVector<int64_t> positions;
  for (const Node &item : list.children()) {
    const std::optional<double> number = literalNumber(item);
    if (!number || item.text().contains('.') || std::abs(*number) > 1e9)
      return "";
    positions.push_back(static_cast<int64_t>(*number));
  }
  if (positions.empty() || (positions.front() < 0) != (positions.back() < 0))
    return "";
  const int64_t step = positions.size() > 1 ? positions[1] - positions[0] : 1;
  for (size_t next = 1; next < positions.size(); ++next)
    if (step <= 0 || positions[next] - positions[next - 1] != step)
      return "";
  return fmt::format("{}:{}{}", positions.front(),
                     positions.back() == -1 ? "" : std::to_string(positions.back() + 1),
                     step == 1 ? "" : fmt::format(":{}", step));
}

} // namespace

Fix sliceForList(const Analysis &analysis, const Occurrence &upload) {
  const Node &place = *upload.at;
  const Node &list = *upload.about;
  if (upload.name != "index" || analysis.isCxx() || !list.is(Kind::List) || &list.up() != &place)
    return {};
  const std::string slice = sliceOf(list);
  // Two lists pick pairs, and two slices a block.
  if (slice.empty() || !llvm::all_of(place.children().drop_front(), [&](const Node &index) {
        return &index == &list || index.is(Kind::Slice) || index.word() == "...";
      }))
    return {};
  FixBuilder fix(analysis, place);
  fix.risk("a position that is out of range is now left out, and raises no error");
  fix.replace(list, slice);
  // A list gave a copy. Even arithmetic may keep its operand for `backward`.
  const Node &user = place.up();
  if (!isTarget(place) && !(user.is(Kind::Binary) && isOneOf(user.word(), {"+", "-"})))
    fix.insert(place.end(), fix.spelled(".clone(memory_format=$contiguous_format)"));
  else if (isTarget(place) && mentions(user.last(), place[0]))
    fix.risk("the write throws if its value shares memory with it");
  return fix.finish("index with a slice");
}

} // namespace tidy::source
