// The edits that take a statement or an argument out.
#include "fixits/source/FixBuilder.h"

namespace tidy::source {

/// It must not be the last of its block. A comment after it stays.
void FixBuilder::remove(const Node &statement) {
  newLineAt(statement);
  text(statement);
  const unsigned begin = unit.offsetOf(statement.start);
  const size_t next = source.text().find_first_not_of(" \t\r\n", unit.offsetOf(statement.end()));
  edits.push_back({begin, static_cast<unsigned>(next - begin), ""});
  if (source.positionOf(next, 0).cell != source.positionOf(begin, 0).cell)
    refuse("the statements are in different cells");
}

void FixBuilder::removeLine(const Node &statement) {
  const Node &block = statement.up();
  if (const Node &branch = block.up(); block.count == 1)
    return branch.is(Kind::If) && !branch[2].exists() && branch.up().is(Kind::Block) &&
                   !branch.text().contains('#') && !effectIn(branch[0])
               ? removeLine(branch)
               : replace(statement, "pass");
  newLineAt(statement);
  const StringRef all = source.text();
  const unsigned begin = unit.offsetOf(statement.start);
  const unsigned end = unit.offsetOf(statement.end());
  const StringRef comment = all.slice(end, source.endOfLine(end)).ltrim();
  const Node &before = &statement == &block[0] ? absent() : neighbourOf(statement, -1);
  auto sharesCell = [&](const Node &other) {
    return other.exists() && source.positionOf(unit.offsetOf(other.start), 0).cell ==
                                 source.positionOf(begin, 0).cell;
  };
  if (&statement == &block.last() || !sharesCell(neighbourOf(statement, 1))) {
    if (!sharesCell(before))
      return replace(statement, "pass");
    // It overlaps the removal of the statement before it, so that no round empties a block.
    const StringRef between(before.end(), statement.start - before.end());
    return replaceText(all.slice(unit.offsetOf(before.end()), source.endOfLine(end)),
                       comment.empty() ? between.rtrim().str() : (between + comment).str());
  }
  if (!comment.empty())
    return replaceText(all.slice(begin, unit.offsetOf(comment.begin())), "");
  const size_t next =
      source.endOfLine(end) + (all.substr(source.endOfLine(end)).starts_with("\r\n") ? 2 : 1);
  replaceText(all.slice(source.startOfLine(begin), next), "");
}

void FixBuilder::removeArguments(const Node &list, ArrayRef<const Node *> values) {
  const ArrayRef<Node> items = list.children().drop_front();
  auto goes = [&](const Node &item) {
    return llvm::any_of(values, [&](const Node *value) { return item.contains(*value); });
  };
  bool isAfterKept = false;
  for (const auto &[index, item] : llvm::enumerate(items)) {
    if (!goes(item)) {
      if (list.is(Kind::Call) && !item.is(Kind::Keyword) &&
          llvm::any_of(items.take_front(index), goes))
        refuse("the arguments after it count by their places");
      isAfterKept = true;
      continue;
    }
    // With the comma before it or, at the start of the list, the one after.
    const char *begin = isAfterKept ? items[index - 1].end() : item.start;
    const char *end = isAfterKept                ? item.end()
                      : index + 1 < items.size() ? items[index + 1].start
                                                 : list.end() - 1;
    const StringRef gap = isAfterKept ? StringRef(begin, item.start - begin)
                                      : StringRef(item.end(), end - item.end());
    if (gap.find_first_of("#()") != StringRef::npos)
      refuse("a comment or a bracket is in the way");
    replaceText({begin, static_cast<size_t>(end - begin)}, "");
  }
}

} // namespace tidy::source
