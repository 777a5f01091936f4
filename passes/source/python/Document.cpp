#include "passes/source/python/Document.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <fstream>

namespace tidy::python {
namespace {

constexpr size_t maxCodeBytes = 8'000'000;
/// Most of a notebook is pictures.
constexpr size_t maxNotebookBytes = 500'000'000;

bool hasPythonShebang(StringRef path) {
  static const llvm::Regex interpreter(
      "^#!(.*[/ \t])?((i?python|pypy)[0-9.]*[dtw]?|(uv|pipx) +run)([ \t\r]|$)");
  // Reading from a pipe would take what it holds.
  if (!llvm::sys::fs::is_regular_file(path))
    return false;
  std::array<char, 256> line{};
  std::ifstream(path.str()).getline(line.data(), line.size());
  return interpreter.match(line.data());
}

} // namespace

bool isNotebook(StringRef path) { return path.ends_with_insensitive(".ipynb"); }

bool isPython(StringRef path) {
  if (!llvm::sys::path::has_extension(path))
    return hasPythonShebang(path);
  return path.ends_with_insensitive(".py") || path.ends_with_insensitive(".pyw") ||
         isNotebook(path);
}

llvm::Expected<std::shared_ptr<Document>> Document::read(StringRef path, std::string bytes,
                                                         Provider provider) {
  if (bytes.size() > maxNotebookBytes)
    return makeError("it is larger than {} MB", maxNotebookBytes / 1'000'000);
  if (StringRef(bytes).contains('\0'))
    return makeError("it holds zero bytes, as UTF-16 does; save it as UTF-8");
  auto document = std::make_shared<Document>();
  document->path = path;
  document->bytes = std::move(bytes);
  document->isScript =
      provider == Provider::File ? !isNotebook(path) : provider == Provider::Editor;
  if (provider == Provider::NotebookEditor)
    document->splitCells();
  if (provider == Provider::File)
    if (llvm::Error error = document->isScript ? document->decodeScript() : document->readCells())
      return error;
  if (document->text().size() > maxCodeBytes)
    return makeError("it holds more than {} MB of code; exclude it", maxCodeBytes / 1'000'000);
  document->lineStarts = lineStartsIn(document->text());
  return document;
}

/// The encoding may have two spellings of some character, so that an edit would change others.
std::string Document::whyReadOnly() const {
  return encoding.isUtf8() || encoding.encode(decoded) == bytes
             ? ""
             : fmt::format("written back as `{}`, the rest of the file would not keep its bytes",
                           encoding.name);
}

llvm::Error Document::decodeScript() {
  // It is refused anyway.
  if (bytes.size() > maxCodeBytes)
    return llvm::Error::success();
  if (llvm::Error error = Encoding::declaredIn(bytes).moveInto(encoding))
    return error;
  if (encoding.isUtf8())
    return llvm::Error::success();
  undecodedLineStarts = lineStartsIn(bytes);
  return encoding.decode(bytes).moveInto(decoded);
}

StringRef Document::undecodedLine(unsigned line) const {
  if (line > undecodedLineStarts.size())
    return "";
  const unsigned start = undecodedLineStarts[line - 1];
  return StringRef(bytes).slice(start, bytes.find_first_of("\r\n", start));
}

const Document::Cell &Document::cellAt(unsigned offset) const {
  return *std::prev(
      llvm::partition_point(cells, [&](const Cell &cell) { return cell.begin <= offset; }));
}

Location Document::positionOf(unsigned begin, unsigned length) const {
  const size_t index = lineIndex(begin);
  const unsigned start = lineStarts[index];
  Location location{path, static_cast<unsigned>(index + 1), begin - start + 1,
                    std::min(length, endOfLine(begin) - begin)};
  if (!cells.empty()) {
    location.cell = cellAt(begin).number;
    location.line -= lineIndex(cellAt(begin).begin);
  }
  return location;
}

std::optional<unsigned> Document::offsetOf(const Location &at) const {
  const auto cell = std::ranges::lower_bound(cells, at.cell, {}, &Cell::number);
  if (at.path != path || (!isScript && (cell == cells.end() || cell->number != at.cell)))
    return std::nullopt;
  return offsetFrom(isScript ? 0 : cell->begin, at);
}

Edit Document::inFile(const Edit &edit) const {
  if (encoding.isUtf8() && fileOffsets.empty())
    return {edit.offset, edit.length, withLineEnds(edit)};
  if (isScript) {
    const unsigned begin = encoding.encode(text().take_front(edit.offset)).size();
    const unsigned end = encoding.encode(text().take_front(edit.offset + edit.length)).size();
    return {begin, end - begin, encoding.encode(withLineEnds(edit))};
  }
  llvm::SmallVector<std::string> lines;
  for (const StringRef line : llvm::split(edit.text, '\n')) {
    std::string quoted;
    llvm::raw_string_ostream(quoted) << llvm::json::Value(line.rtrim('\r'));
    lines.emplace_back(StringRef(quoted).drop_front().drop_back());
  }
  const unsigned begin = fileOffsets[edit.offset];
  return {begin, fileOffsets[edit.offset + edit.length] - begin,
          llvm::join(lines, cellAt(edit.offset).lineBreak)};
}

} // namespace tidy::python
