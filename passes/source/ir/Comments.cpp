#include "passes/source/ir/Comments.h"

#include "lint/findings/Rule.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace tidy::source {
namespace {

constexpr StringRef codeSeparators = ", \t";

/// A slip in the name or the colon must not pass for prose.
bool isMeantForUs(StringRef remark) {
  static const llvm::Regex start("^#[ \t]*tensor[-_]?tidy[ \t]*(:|ignore[ \t]*([[(]|$))",
                                 llvm::Regex::IgnoreCase);
  return remark.contains_insensitive("tidy") && start.match(remark);
}

/// Empty if the remark is malformed. A reason may follow the list.
SmallVector<StringRef> namesIgnoredBy(StringRef remark) {
  for (const StringRef word : {"#", "tensor-tidy", ":", "ignore", "["})
    if (remark = remark.ltrim(); !remark.consume_front(word))
      return {};
  SmallVector<StringRef> names;
  if (remark.contains(']'))
    llvm::SplitString(remark.split(']').first, names, codeSeparators);
  return names;
}

/// As in `E501`.
bool isLinterCode(StringRef word) {
  const StringRef digits = word.drop_while(llvm::isAlpha);
  return !digits.empty() && digits.size() < word.size() && llvm::all_of(digits, llvm::isDigit);
}

} // namespace

SmallVector<StringRef> commentsIn(const Unit &unit, unsigned begin, unsigned end) {
  SmallVector<StringRef> comments;
  for (auto each = std::ranges::lower_bound(unit.trivia, begin, {}, &Trivia::begin);
       each != unit.trivia.end() && each->begin < end; ++each)
    if (each->sort == Trivia::Comment)
      comments.push_back(unit.source->text().slice(each->begin, each->end));
  return comments;
}

SmallVector<StringRef> remarksIn(StringRef comment) {
  SmallVector<StringRef> remarks;
  for (; !comment.empty(); comment = comment.substr(comment.find('#', 1)))
    remarks.push_back(comment.take_front(comment.find('#', 1)).rtrim());
  return remarks;
}

std::string ignoreComment(ArrayRef<std::string> rules) {
  return fmt::format("# tensor-tidy: ignore[{}]", llvm::join(rules, ", "));
}

void readIgnoreComments(Unit &unit) {
  for (const StringRef comment : commentsIn(unit, 0, unit.source->text().size()))
    for (const StringRef remark : remarksIn(comment)) {
      if (!isMeantForUs(remark))
        continue;
      const unsigned begin = unit.offsetOf(remark.begin());
      const Span *statement = spanAt(unit.logicalLines, begin);
      const unsigned line = statement ? statement->begin : begin;
      const SmallVector<StringRef> names = namesIgnoredBy(remark);
      if (names.empty())
        unit.silencers.push_back({line, "", begin, unit.offsetOf(remark.end())});
      for (const StringRef name : names)
        unit.silencers.push_back(
            {line, name.str(), unit.offsetOf(name.begin()), unit.offsetOf(name.end())});
    }
}

std::optional<NoQa> NoQa::read(StringRef remark) {
  StringRef rest = remark.drop_front().ltrim();
  if (!rest.consume_front_insensitive("noqa") || (!rest.empty() && llvm::isAlnum(rest.front())))
    return std::nullopt;
  if (rest = rest.ltrim(); !rest.consume_front(":"))
    return NoQa{.reason = rest};
  rest = rest.ltrim();
  NoQa noQa{.afterColon = rest, .list = rest.take_front(0)};
  for (;; rest = rest.ltrim(codeSeparators)) {
    const StringRef word = rest.take_front(rest.find_first_of(codeSeparators));
    if (!isLinterCode(word) && !isRule(word.lower()))
      break;
    (isLinterCode(word) ? noQa.otherCodes : noQa.rules).push_back(word);
    noQa.list = {noQa.list.begin(), static_cast<size_t>(word.end() - noQa.list.begin())};
    rest = rest.substr(word.size());
  }
  noQa.reason = rest;
  return noQa;
}

bool NoQa::speaksOf(StringRef rule) const {
  SmallVector<StringRef> words;
  llvm::SplitString(afterColon.value_or(rule), words, codeSeparators);
  return llvm::any_of(words, [&](StringRef word) { return word.equals_insensitive(rule); });
}

} // namespace tidy::source
