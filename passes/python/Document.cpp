#include "passes/python/Document.h"

#include "lint/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace tidy::python {
namespace {

constexpr size_t maxCodeBytes = 8'000'000;
/// Most of a notebook is pictures.
constexpr size_t maxNotebookBytes = 500'000'000;

} // namespace

bool isNotebook(StringRef path) { return path.ends_with_insensitive(".ipynb"); }
bool isPython(StringRef path) { return path.ends_with_insensitive(".py") || isNotebook(path); }

llvm::Expected<Document> Document::read(StringRef path, StringRef bytes, Provider provider) {
  Document document;
  document.path = path;
  document.bytes = bytes;
  document.isScript = provider == Provider::Editor || !isNotebook(path);
  if (bytes.size() > maxNotebookBytes)
    return makeError("it is larger than {} MB", maxNotebookBytes / 1'000'000);
  if (bytes.contains('\0'))
    return makeError("it holds zero bytes, as UTF-16 does; save it as UTF-8");
  if (provider == Provider::File)
    if (llvm::Error error = document.isScript ? document.decodeScript() : document.readCells())
      return error;
  const StringRef text = document.text();
  if (text.size() > maxCodeBytes)
    return makeError("it holds more than {} MB of code; exclude it", maxCodeBytes / 1'000'000);
  document.lineStarts = {0};
  for (size_t index = 0; index < text.size(); ++index)
    if (text[index] == '\n' || (text[index] == '\r' && !text.substr(index).starts_with("\r\n")))
      document.lineStarts.push_back(index + 1);
  return document;
}

llvm::Error Document::decodeScript() {
  // It is refused anyway.
  if (bytes.size() > maxCodeBytes)
    return llvm::Error::success();
  if (llvm::Error error = Encoding::declaredIn(bytes).moveInto(encoding))
    return error;
  return encoding.isUtf8() ? llvm::Error::success() : encoding.decode(bytes).moveInto(decoded);
}

size_t Document::lineIndex(unsigned offset) const {
  return llvm::upper_bound(lineStarts, offset) - lineStarts.begin() - 1;
}

unsigned Document::startOfLine(unsigned offset) const {
  const unsigned start = lineStarts[lineIndex(offset)];
  return start == 0 && text().starts_with("\xEF\xBB\xBF") ? 3 : start;
}

unsigned Document::endOfLine(unsigned offset) const {
  return std::min(text().find_first_of("\r\n", offset), text().size());
}

const Document::Cell &Document::cellAt(unsigned offset) const {
  return *std::prev(
      llvm::partition_point(cells, [&](const Cell &cell) { return cell.begin <= offset; }));
}

Location Document::locate(unsigned begin, unsigned end) const {
  const size_t index = lineIndex(begin);
  const unsigned start = lineStarts[index];
  Location location{path, static_cast<unsigned>(index + 1), begin - start + 1,
                    std::min(end, endOfLine(begin)) - begin,
                    text().slice(start, endOfLine(begin)).str()};
  if (!cells.empty()) {
    location.cell = cellAt(begin).number;
    location.line -= lineIndex(cellAt(begin).begin);
  }
  return location;
}

std::string Document::placeOf(unsigned offset) const {
  const Location at = locate(offset, offset);
  return at.cell > 0 ? fmt::format("cell {}, line {}", at.cell, at.line)
                     : fmt::format("line {}", at.line);
}

Edit Document::inFile(const Edit &edit) const {
  const StringRef rest = text().substr(endOfLine(0));
  const StringRef lineEnd = rest.starts_with("\r\n") ? "\r\n"
                            : rest.starts_with("\r") ? "\r"
                                                     : "\n";
  llvm::SmallVector<std::string> lines;
  for (StringRef line : llvm::split(edit.text, '\n'))
    lines.push_back(line.rtrim('\r').str());
  if (isScript && encoding.isUtf8())
    return {edit.offset, edit.length, llvm::join(lines, lineEnd)};
  if (isScript) {
    const unsigned begin = encoding.encode(text().take_front(edit.offset)).size();
    const unsigned end = encoding.encode(text().take_front(edit.offset + edit.length)).size();
    return {begin, end - begin, encoding.encode(llvm::join(lines, lineEnd))};
  }
  for (std::string &line : lines) {
    std::string quoted;
    llvm::raw_string_ostream(quoted) << llvm::json::Value(line);
    line = StringRef(quoted).drop_front().drop_back();
  }
  const unsigned begin = fileOffsets[edit.offset];
  return {begin, fileOffsets[edit.offset + edit.length] - begin,
          llvm::join(lines, cellAt(edit.offset).lineBreak)};
}

} // namespace tidy::python
