#include "passes/source/ir/Storage.h"

#include "lint/support/Archive.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {

// Not in an unnamed namespace, where `Archive` could not find them.
static void fields(Archive &a, Gap &g) { a(g.cause, g.begin, g.end, g.detail); }
static void fields(Archive &a, Silencer &s) { a(s.line, s.rule, s.begin, s.end); }
static void fields(Archive &a, Span &s) { a(s.begin, s.end); }
static void fields(Archive &a, Trivia &t) { a(t.sort, t.begin, t.end); }

/// It reads into an empty unit, and changes nothing as it writes.
static void fields(Archive &a, Unit &unit) {
  const bool isReading = !unit.source;
  auto text = [&](StringRef &word) {
    std::string own = word.str();
    a(own);
    if (isReading)
      word = own.empty() ? StringRef() : unit.strings.save(own);
  };
  auto each = [&](auto &items, auto visit) {
    std::string count(items.size(), ' ');
    a(count);
    items.resize(count.size());
    llvm::for_each(items, visit);
  };
  JoinedFiles::Starts starts;
  std::string all;
  if (!isReading) {
    starts = static_cast<const JoinedFiles &>(*unit.source).starts;
    all = unit.source->text();
  }
  a(starts, all, unit.language, unit.use.main, unit.holdsTests, unit.gaps, unit.silencers,
    unit.trivia, unit.verbatim);
  if (isReading)
    unit.source = std::make_shared<JoinedFiles>(std::move(starts), std::move(all));
  text(unit.torchPrefix);
  each(unit.nodes, [&](Node &node) {
    unsigned offset = isReading ? 0 : unit.offsetOf(node.start);
    StringRef word = node.word();
    a(node.kind, node.declared, node.flags, node.declaredClass, offset, node.length, node.link,
      node.count, node.toParent, node.toChildren);
    text(word);
    node.setWord(word);
    node.start = unit.source->text().data() + offset;
  });
  each(unit.scopes, [&](Scope &scope) {
    text(scope.qualifiedName);
    text(scope.doubt);
    each(scope.symbols, text);
  });
  each(unit.variables, [&](Variable &variable) {
    text(variable.name);
    text(variable.exposure);
    a(variable.scope, variable.declared, variable.isConstant);
  });
  each(unit.symbols, [&](Symbol &symbol) {
    text(symbol.id);
    a(symbol.isVirtual);
  });
}

JoinedFiles::JoinedFiles(Starts starts, std::string all)
    : starts(std::move(starts)), all(std::move(all)) {
  lineStarts = lineStartsIn(this->all);
}

JoinedFiles::Starts::const_iterator JoinedFiles::fileAt(unsigned offset) const {
  return llvm::partition_point(starts, [&](const auto &file) { return file.second <= offset; }) - 1;
}

Location JoinedFiles::positionOf(unsigned begin, unsigned length) const {
  const auto &[path, start] = *fileAt(begin);
  const size_t index = lineIndex(begin);
  return {path, static_cast<unsigned>(index - lineIndex(start) + 1), begin - lineStarts[index] + 1,
          std::min(length, endOfLine(begin) - begin)};
}

std::optional<unsigned> JoinedFiles::offsetOf(const Location &at) const {
  const auto file = std::ranges::find(starts, at.path, &Starts::value_type::first);
  return file == starts.end() ? std::nullopt : offsetFrom(file->second, at);
}

Edit JoinedFiles::inFile(const Edit &edit) const {
  return {edit.offset - fileAt(edit.offset)->second, edit.length, withLineEnds(edit)};
}

std::string encodeUnit(const Unit &unit) { return Archive::write(unit); }

std::unique_ptr<Unit> decodeUnit(StringRef bytes) {
  auto unit = std::make_unique<Unit>();
  return Archive::read(bytes, *unit) ? std::move(unit) : nullptr;
}

} // namespace tidy::source
