#include "tools/tensor-tidy/server/Results.h"

#include "driver/ProjectRun.h"
#include "lint/report/Report.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {

const OpenFile *Results::fileAt(const std::string &path) const {
  for (const OpenFile &file : llvm::make_second_range(documents.files()))
    if (file.path == path)
      return &file;
  return nullptr;
}

const python::Document *Results::documentAt(const std::string &path) {
  const auto [entry, isNew] = read.try_emplace(path);
  const OpenFile *file = fileAt(path);
  // No URI names a cell of a notebook that is not open, so there is no use in reading one.
  if (isNew && (file || !python::isNotebook(path)))
    llvm::consumeError(
        python::Document::read(path, file ? documents.bytesOf(*file) : readPython(path).bytes,
                               file ? file->provider : python::Provider::File)
            .moveInto(entry->second));
  return entry->second.get();
}

const Lines &Results::linesOf(const std::string &part) {
  const messages::TextItem *item = documents.textOf(part);
  return lines.try_emplace(part, item ? llvm::StringRef(item->text) : "").first->second;
}

Results::Place Results::placeOf(const OpenFile &file, const Edit &edit) {
  const python::Document::Cell whole{.number = 1, .begin = 0};
  const python::Document::Cell &cell = file.provider == python::Provider::NotebookEditor
                                           ? documentAt(file.path)->cellAt(edit.offset)
                                           : whole;
  const std::string &uri = file.parts[cell.number - 1].document;
  return {uri, linesOf(uri).rangeOf(edit.offset - cell.begin, edit.length)};
}

Results::Place Results::placeOf(const Location &at) {
  const python::Document *document = documentAt(at.path);
  const std::optional<unsigned> offset = document ? document->offsetOf(at) : std::nullopt;
  if (const OpenFile *file = fileAt(at.path); file && offset)
    return placeOf(*file, document->inFile({*offset, at.length}));
  const auto file = llvm::expectedToOptional(lsp::URIForFile::fromFile(at.path));
  const std::string uri = file ? file->uri().str() : "";
  if (!offset)
    return {uri};
  return {uri,
          lines.try_emplace(at.path, document->text()).first->second.rangeOf(*offset, at.length)};
}

llvm::json::Object Results::diagnosticOf(const Finding &finding) {
  Finding inPlace = finding;
  // The editor shows which cell it is.
  inPlace.location->cell = 0;
  llvm::json::Object diagnostic{{"range", placeOf(*finding.location).range},
                                {"severity", 3 - static_cast<int>(finding.severity)},
                                {"code", finding.rule},
                                {"source", "tensor-tidy"},
                                {"message", validUtf8(llvm::join(plainLinesOf(inPlace), "\n"))}};
  llvm::json::Array related;
  for (const ChainLink &link : finding.chain)
    if (showsRelated && link.location) {
      const auto [uri, range] = placeOf(*link.location);
      related.push_back(
          llvm::json::Object{{"location", llvm::json::Object{{"uri", uri}, {"range", range}}},
                             {"message", validUtf8(link.role + " " + link.text)}});
    }
  if (!related.empty())
    diagnostic["relatedInformation"] = std::move(related);
  return diagnostic;
}

std::map<std::string, llvm::json::Array> Results::diagnosticsOf(const OpenFile &file,
                                                                const FileReport &report) {
  std::map<std::string, llvm::json::Array> diagnostics;
  // Why the file cannot be checked is said on its first line of code, if the error has no place.
  if (const auto part = llvm::find_if(file.parts, std::mem_fn(&messages::Cell::isCode));
      !report.error.empty() && part != file.parts.end()) {
    const Lines &own = linesOf(part->document);
    const size_t start = own.startOf(report.errorLine);
    diagnostics[part->document].push_back(
        llvm::json::Object{{"range", own.rangeOf(start, own.endOf(report.errorLine) - start)},
                           {"severity", 1},
                           {"source", "tensor-tidy"},
                           {"message", validUtf8(report.error)}});
  }
  for (const Finding &finding : report.findings)
    diagnostics[placeOf(*finding.location).uri].push_back(diagnosticOf(finding));
  return diagnostics;
}

llvm::json::Object Results::editOf(const OpenFile &file, llvm::ArrayRef<Edit> edits) {
  llvm::json::Object changes;
  for (const Edit &edit : edits) {
    const auto [uri, range] = placeOf(file, edit);
    changes.try_emplace(uri, llvm::json::Array())
        .first->second.getAsArray()
        ->push_back(lsp::TextEdit{range, edit.text});
  }
  return llvm::json::Object{{"changes", std::move(changes)}};
}

} // namespace tidy
