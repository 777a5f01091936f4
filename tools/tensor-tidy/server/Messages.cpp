#include "tools/tensor-tidy/server/Messages.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::messages {
namespace {

/// Reads members that may lie deep, by names such as `change.cells.data`.
class Members {
public:
  Members(const Value &value, Path path) : value(value), path(path) {}

  /// Null also for a member that is `null`, as some editors write what they leave out.
  const Value *find(llvm::StringRef name) const {
    const Value *found = &value;
    for (const llvm::StringRef key : llvm::split(name, '.'))
      found = found && found->getAsObject() ? found->getAsObject()->get(key) : nullptr;
    return found && !found->getAsNull() ? found : nullptr;
  }
  template <typename T>
  bool optional(llvm::StringRef name, T &result) {
    return !find(name) || required(name, result);
  }
  template <typename T>
  bool required(llvm::StringRef name, T &result) {
    if (const Value *found = find(name))
      return fromJSON(*found, result, path.field(name));
    path.field(name).report("missing value");
    return false;
  }

private:
  const Value &value;
  Path path;
};

} // namespace

bool fromJSON(const Value &value, Identifier &result, Path path) {
  Members members(value, path);
  return members.required("uri", result.uri) && members.optional("version", result.version);
}

bool fromJSON(const Value &value, TextItem &result, Path path) {
  Members members(value, path);
  return members.required("uri", result.uri) && members.required("languageId", result.languageId) &&
         members.required("version", result.version) && members.required("text", result.text);
}

bool fromJSON(const Value &value, TextOpening &result, Path path) {
  return Members(value, path).required("textDocument", result.textDocument);
}

bool fromJSON(const Value &value, TextChange &result, Path path) {
  Members members(value, path);
  // A cell's change has other names for the same.
  const bool isCell = members.find("document") != nullptr;
  return members.required(isCell ? "document" : "textDocument", result.document) &&
         members.required(isCell ? "changes" : "contentChanges", result.changes);
}

bool fromJSON(const Value &value, TextClosing &result, Path path) {
  return Members(value, path).required("textDocument", result.textDocument);
}

bool fromJSON(const Value &value, Cell &result, Path path) {
  constexpr int codeKind = 2;
  Members members(value, path);
  int kind = 0;
  const bool isRead =
      members.required("document", result.document) && members.required("kind", kind);
  result.isCode = kind == codeKind;
  return isRead;
}

bool fromJSON(const Value &value, NotebookOpening &result, Path path) {
  Members members(value, path);
  return members.required("notebookDocument.uri", result.uri) &&
         members.required("notebookDocument.cells", result.cells) &&
         members.required("cellTextDocuments", result.texts);
}

bool fromJSON(const Value &value, NotebookChange &result, Path path) {
  Members members(value, path);
  return members.required("notebookDocument", result.notebook) &&
         members.optional("change.cells.structure.array.start", result.start) &&
         members.optional("change.cells.structure.array.deleteCount", result.deleteCount) &&
         members.optional("change.cells.structure.array.cells", result.inserted) &&
         members.optional("change.cells.structure.didOpen", result.opened) &&
         members.optional("change.cells.structure.didClose", result.closed) &&
         members.optional("change.cells.data", result.altered) &&
         members.optional("change.cells.textContent", result.edited);
}

bool fromJSON(const Value &value, NotebookClosing &result, Path path) {
  return Members(value, path).required("notebookDocument", result.notebookDocument);
}

bool fromJSON(const Value &value, ActionRequest &result, Path path) {
  Members members(value, path);
  return members.required("textDocument", result.textDocument) &&
         members.required("range", result.range) && members.optional("context.only", result.only);
}

/// What cannot be read is taken to be absent, since no other message can follow without this one.
bool fromJSON(const Value &value, Client &result, Path path) {
  Members members(value, path);
  members.optional("rootUri", result.root);
  if (std::vector<Identifier> folders;
      members.optional("workspaceFolders", folders) && !folders.empty())
    result.root = folders.front().uri;
  members.optional("capabilities.workspace.didChangeWatchedFiles.dynamicRegistration",
                   result.watchesFiles);
  members.optional("capabilities.textDocument.publishDiagnostics.relatedInformation",
                   result.showsRelated);
  return true;
}

} // namespace tidy::messages
