#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"
#include "passes/source/library/Words.h"

namespace tidy::source {
namespace {

constexpr auto noLength = "no length is known; set `pad-length` in tensor-tidy.toml";

/// The setting, or else the one constant in scope that is named like `MAX_TOKENS` or `kMaxSeqLen`.
std::string limitFor(const FixBuilder &fix, int64_t length) {
  if (length > 0)
    return std::to_string(length);
  SmallVector<const Variable *> found = fix.visibleVariables();
  llvm::erase_if(found, [&](const Variable *variable) {
    const Node &binding = variable->first->up();
    const bool isConstant =
        fix.analysis.isCxx()
            ? variable->isConstant && variable->declared == Declared::Integer
            : variable->bindings == 1 && binding.is(Kind::Assign) && literalNumber(binding[1]);
    return !isConstant || !among<"length-limits">(variable->name);
  });
  if (found.size() != 1)
    return "";
  const std::string name = found.front()->name.str();
  return found.front()->first->has(Unsigned) ? "static_cast<int64_t>(" + name + ")" : name;
}

Fix padTokens(FixBuilder &fix, const Occurrence &padding, int64_t length) {
  const Node &call = *padding.at;
  const Node &given = call.argument(-1, "max_length");
  const std::string limit = given.exists() ? given.text().str() : limitFor(fix, length);
  if (limit.empty() || limit == "None")
    return fix.refuse(noLength);
  fix.setArgument(call, -1, "padding", "\"max_length\"");
  if (!given.exists())
    fix.setArgument(call, -1, "max_length", limit);
  fix.risk("a later mean, softmax or norm sees the extra padding unless it is masked");
  if (padding.name != "pad" && !padding.name.starts_with("DataCollator") &&
      !call.argument(-1, "truncation").exists()) {
    fix.setArgument(call, -1, "truncation", "True");
    fix.risk("a longer text is now cut short");
  }
  return fix.finish(fmt::format("pad to the fixed length `{}`", limit));
}

/// The `n` of `padded[:, :n]`, if the call is cut so along this axis.
const Node &cutOf(const Node &call, size_t axis) {
  const Node &cut = call.up();
  const Node &slice = cut[axis + 1];
  const bool isCut = cut.is(Kind::Subscript) && cut.count == axis + 2 && slice.is(Kind::Slice) &&
                     slice.count == 2 && !slice[0].exists() && cut[1].is(Kind::Slice) &&
                     literalNumber(slice[1]).value_or(1) > 0;
  return isCut ? slice[1] : absent();
}

} // namespace

Fix padToFixedLength(const Analysis &analysis, const Occurrence &padding, int64_t length) {
  const Node &call = *padding.at;
  FixBuilder fix(analysis, call);
  if (padding.name != "pad_sequence")
    return padTokens(fix, padding, length);
  const Node &batchFirst = call.argument(1, "batch_first");
  if ((batchFirst.exists() && !batchFirst.is(Kind::Constant)) ||
      call.argument(3, "padding_side").exists() || call.hasSplat())
    return fix.refuse("which axis and which side are padded is not fixed");
  const size_t axis = batchFirst.word() == "True" ? 1 : 0;
  const Node &cut = cutOf(call, axis);
  const std::string limit = cut.exists() ? fix.scalar(cut) : limitFor(fix, length);
  if (limit.empty())
    return fix.refuse(noLength);
  const Node &statement = statementOf(call);
  if (!runsWithItsStatement(call) || statement.count > 1 || statement.up().has(Implicit))
    return fix.refuse("the call cannot be moved to a line of its own");
  const Node &filler = call.argument(2, "padding_value");
  fix.requirePure(analysis.isCxx() ? call : filler);
  fix.requirePure(cut);

  // Two calls in one function are fixed at once, and must not pick one name.
  int earlier = 0;
  forEachWithin(*fix.scope.node, [&](const Node &other) {
    earlier += other.calleeName() == call.calleeName() && other.start < call.start;
  });
  const std::string name =
      fix.freshName("ragged" + (earlier > 0 ? std::to_string(earlier + 1) : ""));
  const Node &whole = cut.exists() ? call.up() : call;
  const Spelling &spelling = fix.spelling;
  fix.insertLineBefore(statement, fix.spelled(spelling.newTensor, name, fix.text(whole)));
  fix.risk("a later mean, softmax or norm sees the extra padding unless it is masked");
  // A negative amount would cut the sequences short without a word.
  if (!cut.exists()) {
    fix.insertLineBefore(statement, fix.spelled(spelling.checkLength, name, axis, limit));
    fix.risk("a longer sequence now raises an error");
  }
  const std::string padded = fix.spelled(
      spelling.pad, name, axis, limit,
      filler.exists() ? fix.spelled(spelling.filler, fix.text(filler)) : spelling.noFiller);
  fix.replace(whole, fmt::format("{}.transpose({}, -1).contiguous()", padded, axis));
  return fix.finish(fmt::format("pad to the fixed length `{}`", limit));
}

} // namespace tidy::source
