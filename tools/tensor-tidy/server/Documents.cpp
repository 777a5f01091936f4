#include "tools/tensor-tidy/server/Documents.h"

#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "tools/tensor-tidy/server/Lines.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

/// The absolute path in a URI of any scheme; else empty.
std::string pathIn(llvm::StringRef uri) {
  const llvm::StringRef rest = uri.split(':').second;
  const std::optional<lsp::URIForFile> file = llvm::expectedToOptional(
      lsp::URIForFile::fromURI("file:" + rest.take_front(rest.find_first_of("?#")).str()));
  return file && file->file().starts_with("/") ? file->file().str() : "";
}

/// Some editors show a notebook's JSON, and some turn it into a script.
bool isNotebookJson(llvm::StringRef name, llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  return python::isNotebook(name) && text.ltrim().starts_with("{");
}

} // namespace

void Documents::setRoot(llvm::StringRef uri) {
  if (std::string path = pathIn(uri); !path.empty())
    root = std::move(path);
}

std::string Documents::pathFor(llvm::StringRef uri, llvm::StringRef extension) const {
  auto isFree = [&](const std::string &path) {
    return llvm::none_of(openFiles, [&](const auto &file) { return file.second.path == path; });
  };
  const std::string named = pathIn(uri);
  if (uri.starts_with("file:") && !named.empty() && !llvm::sys::fs::is_directory(named) &&
      isFree(realPath(named)))
    return realPath(named);
  // No import can spell a name with a colon, so it hides no module.
  const llvm::StringRef folder = llvm::sys::path::parent_path(named);
  const std::string stem = fmt::format(
      "{}/{}:{}",
      llvm::StringRef(
          realPath(folder.size() > 1 && llvm::sys::fs::is_directory(folder) ? folder.str() : root))
          .rtrim('/'),
      llvm::sys::path::filename(uri.split(':').first),
      llvm::sys::path::stem(named.empty() ? uri.split(':').second.rtrim('/') : named));
  std::string path = realPath(stem + extension.str());
  for (int number = 2; !isFree(path); ++number)
    path = realPath(fmt::format("{}-{}{}", stem, number, extension));
  return path;
}

OpenFile &Documents::add(const std::string &uri, llvm::StringRef extension) {
  std::string path = pathFor(uri, extension);
  return openFiles[uri] = {std::move(path)};
}

std::string Documents::open(const messages::TextItem &item) {
  const bool isJson = isNotebookJson(item.uri, item.text);
  if (item.languageId != "python" && !isJson)
    return "";
  OpenFile &file = add(item.uri, isJson ? ".ipynb" : ".py");
  file.provider = isJson ? python::Provider::File : python::Provider::Editor;
  file.parts = {{item.uri}};
  texts[item.uri] = {item, item.uri};
  return item.uri;
}

std::string Documents::change(const messages::TextChange &change) {
  const auto found = texts.find(change.document.uri);
  if (found == texts.end() || change.changes.empty())
    return "";
  auto &[item, owner] = found->second;
  // The server asks for whole texts, but an editor may send a part all the same.
  for (const lsp::TextDocumentContentChangeEvent &each : change.changes) {
    const Lines lines(item.text);
    const size_t begin = each.range ? lines.offsetOf(each.range->start) : 0;
    const size_t end = each.range ? lines.offsetOf(each.range->end) : item.text.size();
    item.text.replace(begin, std::max(begin, end) - begin, each.text);
  }
  item.version = change.document.version;
  return owner;
}

std::string Documents::open(const messages::NotebookOpening &notebook) {
  OpenFile &file = add(notebook.uri, ".ipynb");
  file.provider = python::Provider::NotebookEditor;
  file.parts = notebook.cells;
  for (const messages::TextItem &item : notebook.texts)
    texts[item.uri] = {item, notebook.uri};
  return notebook.uri;
}

std::string Documents::change(const messages::NotebookChange &news) {
  const auto found = openFiles.find(news.notebook.uri);
  if (found == openFiles.end() || found->second.provider != python::Provider::NotebookEditor)
    return "";
  std::vector<messages::Cell> &cells = found->second.parts;
  const auto start = cells.begin() + std::min<uint64_t>(news.start, cells.size());
  cells.insert(
      cells.erase(start, start + std::min<uint64_t>(news.deleteCount, cells.end() - start)),
      news.inserted.begin(), news.inserted.end());
  // A cell that moves keeps its text. One that gets another language is closed and opened.
  for (const messages::Identifier &cell : news.closed)
    if (ownerOf(cell.uri) == found->first)
      texts.erase(cell.uri);
  for (const messages::TextItem &item : news.opened)
    texts[item.uri] = {item, found->first};
  for (const messages::Cell &altered : news.altered)
    for (messages::Cell &cell : cells)
      if (cell.document == altered.document)
        cell = altered;
  for (const messages::TextChange &edit : news.edited)
    if (ownerOf(edit.document.uri) == found->first)
      change(edit);
  return found->first;
}

void Documents::close(const std::string &uri) {
  std::erase_if(texts, [&](const auto &entry) { return entry.second.second == uri; });
  openFiles.erase(uri);
}

std::string Documents::ownerOf(const std::string &part) const {
  const auto found = texts.find(part);
  return found == texts.end() ? "" : found->second.second;
}

const messages::TextItem *Documents::textOf(const std::string &part) const {
  const auto found = texts.find(part);
  return found == texts.end() ? nullptr : &found->second.first;
}

std::string Documents::bytesOf(const OpenFile &file) const {
  const bool hasCells = file.provider == python::Provider::NotebookEditor;
  std::string bytes;
  for (const messages::Cell &part : file.parts) {
    if (const messages::TextItem *item = textOf(part.document);
        item && (!hasCells || (part.isCode && item->languageId == "python")))
      bytes += item->text;
    if (hasCells)
      bytes += python::cellEnd;
  }
  return bytes;
}

} // namespace tidy
