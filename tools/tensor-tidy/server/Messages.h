// The parameters that the server reads. MLIR's own types have no notebooks, and take only the URIs
// of files.
#pragma once

#include "mlir/Tools/lsp-server-support/Protocol.h"

namespace tidy::messages {

/// Any of the protocol's ways to name a text document or a notebook.
struct Identifier {
  std::string uri;
  int64_t version = 0;
};

struct TextItem {
  std::string uri;
  std::string languageId;
  int64_t version = 0;
  std::string text;
};

struct TextOpening {
  TextItem textDocument;
};

struct TextChange {
  Identifier document;
  std::vector<mlir::lsp::TextDocumentContentChangeEvent> changes;
};

struct TextClosing {
  Identifier textDocument;
};

struct Cell {
  /// The URI of its text.
  std::string document;
  bool isCode = true;
};

struct NotebookOpening {
  std::string uri;
  std::vector<Cell> cells;
  std::vector<TextItem> texts;
};

struct NotebookChange {
  Identifier notebook;
  /// From `start` on, that many cells give way to these.
  uint64_t start = 0;
  uint64_t deleteCount = 0;
  std::vector<Cell> inserted;
  std::vector<TextItem> opened;
  std::vector<Identifier> closed;
  /// Cells whose kind may have changed.
  std::vector<Cell> altered;
  std::vector<TextChange> edited;
};

struct NotebookClosing {
  Identifier notebookDocument;
};

struct ActionRequest {
  Identifier textDocument;
  mlir::lsp::Range range;
  /// The kinds that are wanted; all if there is none.
  std::vector<std::string> only;
};

/// What `initialize` says of the editor.
struct Client {
  /// The URI of its first folder. It may be empty.
  std::string root;
  bool watchesFiles = false;
  bool showsRelated = false;
};

using llvm::json::Path;
using llvm::json::Value;

bool fromJSON(const Value &value, Identifier &result, Path path);
bool fromJSON(const Value &value, TextItem &result, Path path);
bool fromJSON(const Value &value, TextOpening &result, Path path);
bool fromJSON(const Value &value, TextChange &result, Path path);
bool fromJSON(const Value &value, TextClosing &result, Path path);
bool fromJSON(const Value &value, Cell &result, Path path);
bool fromJSON(const Value &value, NotebookOpening &result, Path path);
bool fromJSON(const Value &value, NotebookChange &result, Path path);
bool fromJSON(const Value &value, NotebookClosing &result, Path path);
bool fromJSON(const Value &value, ActionRequest &result, Path path);
bool fromJSON(const Value &value, Client &result, Path path);

} // namespace tidy::messages
