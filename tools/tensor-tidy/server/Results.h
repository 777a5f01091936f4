// Findings and edits, in the documents and positions that the editor knows.
#pragma once

#include "lint/findings/Finding.h"
#include "tools/tensor-tidy/server/Documents.h"
#include "tools/tensor-tidy/server/Lines.h"

namespace tidy {

/// It holds until a document changes.
class Results {
public:
  struct Place {
    std::string uri;
    lsp::Range range;
  };

  Results(const Documents &documents, bool showsRelated)
      : documents(documents), showsRelated(showsRelated) {}

  Place placeOf(const Location &at);
  llvm::json::Object diagnosticOf(const Finding &finding);
  /// By the URI of each part that has some.
  std::map<std::string, llvm::json::Array> diagnosticsOf(const OpenFile &file,
                                                         const FileReport &report);
  /// A `WorkspaceEdit`.
  llvm::json::Object editOf(const OpenFile &file, llvm::ArrayRef<Edit> edits);

private:
  const python::Document *documentAt(const std::string &path);
  const OpenFile *fileAt(const std::string &path) const;
  const Lines &linesOf(const std::string &part);
  Place placeOf(const OpenFile &file, const Edit &edit);

  const Documents &documents;
  const bool showsRelated;
  /// By path. Null for one that cannot be read.
  std::map<std::string, std::shared_ptr<python::Document>> read;
  /// By URI.
  std::map<std::string, Lines> lines;
};

} // namespace tidy
