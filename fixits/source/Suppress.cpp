#include "fixits/source/Suppress.h"

#include "lint/findings/Rule.h"
#include "lint/support/Text.h"
#include "passes/source/ir/Comments.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// flake8's, which is the lowest of the usual limits.
constexpr size_t comfortableWidth = 79;

using RuleNames = SmallVector<std::string>;

/// Whether a comment can end the line at this offset, and leave the program as it is.
bool takesComment(const Unit &unit, unsigned offset) {
  const unsigned end = unit.source->endOfLine(offset);
  const auto next = std::ranges::lower_bound(unit.trivia, end, {}, &Trivia::begin);
  const Trivia *last = next == unit.trivia.begin() ? nullptr : &*std::prev(next);
  const unsigned commentEnd = last && last->sort == Trivia::Comment ? last->end : 0;
  // In Python, a backslash in a comment joins no lines.
  const bool isContinued = unit.source->lineAt(offset).rtrim().ends_with("\\") &&
                           (unit.language == Language::Cxx || commentEnd != end);
  return !isContinued && commentEnd <= end && !spanAt(unit.verbatim, end);
}

Edit replacing(const Unit &unit, const char *begin, const char *end, std::string text) {
  return {unit.offsetOf(begin), static_cast<unsigned>(end - begin), std::move(text)};
}

Edit endingLine(const Unit &unit, StringRef line, std::string text) {
  return replacing(unit, line.rtrim().end(), line.end(), std::move(text));
}

/// One statement's `# tensor-tidy: ignore`.
class IgnoreWriter {
public:
  IgnoreWriter(const Unit &unit, Span statement, RuleNames rules)
      : unit(unit), source(*unit.source), statement(statement), rules(std::move(rules)) {}

  /// `offset` is that of the first finding.
  Fix write(unsigned offset) {
    const std::vector<std::pair<StringRef, NoQa>> noQas = noQasWithRules();
    for (const NoQa &noQa : llvm::make_second_range(noQas))
      for (const StringRef rule : noQa.rules)
        if (!llvm::is_contained(rules, rule.lower()))
          rules.push_back(rule.lower());
    extendExisting();
    for (const auto &[remark, noQa] : noQas)
      takeRulesFrom(remark, noQa);
    if (isWritten)
      return {.safety = Safety::Safe, .edits = std::move(edits)};
    const std::optional<unsigned> line =
        noQas.empty() ? bestLine(offset) : unit.offsetOf(noQas.front().first.begin());
    if (!line)
      return Fix::refused("no comment can stand on the line of a magic; move the code to a line "
                          "of its own");
    addTo(*line);
    return {.safety = Safety::Safe, .edits = std::move(edits)};
  }

private:
  std::vector<std::pair<StringRef, NoQa>> noQasWithRules() const {
    std::vector<std::pair<StringRef, NoQa>> found;
    for (const StringRef comment : commentsIn(unit, statement.begin, statement.end))
      for (const StringRef remark : remarksIn(comment))
        if (const std::optional<NoQa> noQa = NoQa::read(remark);
            noQa && !noQa->rules.empty() && takesComment(unit, unit.offsetOf(remark.begin())))
          found.emplace_back(remark, *noQa);
    return found;
  }

  void extendExisting() {
    std::optional<unsigned> end;
    for (const Silencer &silencer :
         std::ranges::equal_range(unit.silencers, statement.begin, {}, &Silencer::line))
      if (!silencer.rule.empty()) {
        llvm::erase(rules, silencer.rule);
        end = silencer.end;
      }
    isWritten = end.has_value();
    if (end && !rules.empty())
      edits.push_back({*end, 0, ", " + llvm::join(rules, ", ")});
  }

  /// To flake8, a list with only our names in it means every code.
  void takeRulesFrom(StringRef remark, const NoQa &noQa) {
    if (!noQa.otherCodes.empty()) {
      edits.push_back(
          replacing(unit, noQa.list.begin(), noQa.list.end(), llvm::join(noQa.otherCodes, ", ")));
    } else if (!std::exchange(isWritten, true)) {
      edits.push_back(replacing(unit, remark.begin(), noQa.list.end(), ignoreComment(rules)));
    } else if (!noQa.reason.empty()) {
      edits.push_back(replacing(unit, remark.begin(), noQa.reason.begin(), "# "));
    } else {
      const StringRef before = source.text().take_front(unit.offsetOf(remark.begin()));
      edits.push_back(replacing(unit, before.rtrim(" \t").end(), remark.end(), ""));
    }
  }

  /// The nearest line that has room for the comment, or else the shortest.
  std::optional<unsigned> bestLine(unsigned offset) const {
    const size_t added = ignoreComment(rules).size() + 2;
    std::optional<std::tuple<size_t, unsigned, unsigned>> best;
    for (unsigned start = statement.begin; start < statement.end;) {
      const StringRef line = source.lineAt(start);
      const unsigned end = source.endOfLine(start);
      const unsigned distance = offset < start ? start - offset : offset - std::min(offset, end);
      const SmallVector<StringRef> comments = commentsIn(unit, start, end);
      const bool hasCode = line.ltrim().size() > (comments.empty() ? 0 : comments.front().size());
      if (hasCode && takesComment(unit, start)) {
        const std::tuple rank(std::max(line.rtrim().size() + added, comfortableWidth), distance,
                              start);
        best = std::min(best.value_or(rank), rank);
      }
      start = end + (source.text().substr(end).starts_with("\r\n") ? 2 : 1);
    }
    return best ? std::optional(std::get<2>(*best)) : std::nullopt;
  }

  /// It goes last, since mypy reads `# type: ignore` only at the start of a comment. But where
  /// Ruff removes a `# noqa` that has a reason, it takes the rest of the line too.
  void addTo(unsigned line) {
    for (const StringRef comment :
         commentsIn(unit, source.startOfLine(line), source.endOfLine(line)))
      for (const StringRef remark : remarksIn(comment))
        if (const std::optional<NoQa> noQa = NoQa::read(remark); noQa && !noQa->reason.empty()) {
          edits.push_back({unit.offsetOf(remark.begin()), 0, ignoreComment(rules) + "  "});
          return;
        }
    edits.push_back(endingLine(unit, source.lineAt(line), "  " + ignoreComment(rules)));
  }

  const Unit &unit;
  const SourceText &source;
  const Span statement;
  RuleNames rules;
  std::vector<Edit> edits;
  bool isWritten = false;
};

/// The `)` of a list that `opener` starts in a comment on this line; else null.
const char *endOfNoLintList(const Unit &unit, unsigned line, StringRef opener) {
  for (const StringRef comment :
       commentsIn(unit, unit.source->startOfLine(line), unit.source->endOfLine(line)))
    if (const StringRef list = comment.split('\n').first.split(opener).second.drop_until(
            [](char c) { return c == ')'; });
        !list.empty())
      return list.begin();
  return nullptr;
}

Fix writeNoLint(const Unit &unit, unsigned start, const RuleNames &rules) {
  const SourceText &source = *unit.source;
  const std::string names = llvm::join(llvm::map_range(rules, checkName), ", ");
  auto fixWith = [](Edit edit) { return Fix{.safety = Safety::Safe, .edits = {std::move(edit)}}; };
  const bool isFirst = source.positionOf(start, 0).line == 1;
  const unsigned above = isFirst ? start : source.startOfLine(start - 1);
  if (!isFirst && source.lineAt(above).rtrim().ends_with("\\"))
    return Fix::refused(
        "the line continues a macro; suppress it with `NOLINTBEGIN` and `NOLINTEND`");
  const char *ownList = endOfNoLintList(unit, start, "NOLINT(");
  const char *listAbove = endOfNoLintList(unit, above, "NOLINTNEXTLINE(");
  // clang-format would wrap a list that grows too long, and so undo what it suppressed before.
  const bool hasNoOtherPlace = (ownList || !takesComment(unit, start)) &&
                               (listAbove || isFirst || !takesComment(unit, above));
  for (const auto &[line, end] : {std::pair(start, ownList), {above, listAbove}})
    if (end && (hasNoOtherPlace ||
                source.lineAt(line).rtrim().size() + names.size() + 2 <= comfortableWidth))
      return fixWith({unit.offsetOf(end), 0, (end[-1] == '(' ? "" : ", ") + names});
  const StringRef line = source.lineAt(start);
  const std::string comment = fmt::format(" // NOLINT({})", names);
  const bool fitsAbove = !isFirst && !listAbove && takesComment(unit, above);
  // clang-format would break a line that is too long, and so part the finding from its comment.
  if (!ownList && takesComment(unit, start) &&
      (!fitsAbove || line.rtrim().size() + comment.size() <= comfortableWidth))
    return fixWith(endingLine(unit, line, comment));
  if (fitsAbove)
    return fixWith(
        {start, 0,
         fmt::format("{}// NOLINTNEXTLINE({})\n", line.take_while(llvm::isSpace), names)});
  return Fix::refused("no comment can stand on the line, or above it; suppress it with "
                      "`NOLINTBEGIN` and `NOLINTEND`");
}

} // namespace

void offerSuppressions(const Unit &unit, llvm::MutableArrayRef<Finding> findings) {
  const SourceText &source = *unit.source;
  const bool isCxx = unit.language == Language::Cxx;
  struct Group {
    unsigned offset;
    RuleNames rules;
    std::vector<Finding *> findings;
  };
  // By the start of the line, or of the statement.
  std::map<unsigned, Group> groups;
  for (Finding &finding : findings) {
    const std::optional<unsigned> offset = source.offsetOf(*finding.location);
    const Span *statement = offset ? spanAt(unit.logicalLines, *offset) : nullptr;
    if (!offset || (!isCxx && !statement))
      continue;
    Group &group =
        groups.try_emplace(isCxx ? source.startOfLine(*offset) : statement->begin, *offset)
            .first->second;
    if (!llvm::is_contained(group.rules, finding.rule))
      group.rules.push_back(finding.rule);
    group.findings.push_back(&finding);
  }
  const std::string whyReadOnly = groups.empty() ? "" : source.whyReadOnly();
  for (const auto &[start, group] : groups) {
    Fix fix = !whyReadOnly.empty() ? Fix::refused(whyReadOnly)
              : isCxx              ? writeNoLint(unit, start, group.rules)
                      : IgnoreWriter(unit, *spanAt(unit.logicalLines, start), group.rules)
                            .write(group.offset);
    for (Edit &edit : fix.edits)
      edit = source.inFile(edit);
    for (Finding *finding : group.findings) {
      finding->fix = fix;
      finding->fix.title = isCxx ? fmt::format("suppress with NOLINT({})", checkName(finding->rule))
                                 : fmt::format("suppress `{}` on this statement", finding->rule);
    }
  }
}

} // namespace tidy::source
