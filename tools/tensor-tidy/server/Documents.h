// The scripts and notebooks that an editor has open, as its messages describe them.
#pragma once

#include "passes/source/python/Document.h"
#include "tools/tensor-tidy/server/Messages.h"

#include <map>

namespace tidy {

/// What is checked as one file.
struct OpenFile {
  /// A real path, which no other open file has. It is made up if the URI names no file.
  std::string path;
  python::Provider provider = python::Provider::Editor;
  /// The cells of a notebook, in order. Any other file is its one part.
  std::vector<messages::Cell> parts;
};

class Documents {
public:
  /// A document that names no file is taken to lie in this folder, or else in the working folder.
  void setRoot(llvm::StringRef uri);

  /// Each returns the URI of the file that has changed. It is empty if none has.
  std::string open(const messages::TextItem &item);
  std::string change(const messages::TextChange &change);
  std::string open(const messages::NotebookOpening &notebook);
  std::string change(const messages::NotebookChange &change);
  void close(const std::string &uri);

  /// By their URIs.
  const std::map<std::string, OpenFile> &files() const { return openFiles; }
  /// The URI of the file that has this part; else empty.
  std::string ownerOf(const std::string &part) const;
  /// Null if the editor has not sent it.
  const messages::TextItem *textOf(const std::string &part) const;
  /// In the form that its provider stands for.
  std::string bytesOf(const OpenFile &file) const;

private:
  OpenFile &add(const std::string &uri, llvm::StringRef extension);
  std::string pathFor(llvm::StringRef uri, llvm::StringRef extension) const;

  std::string root = ".";
  std::map<std::string, OpenFile> openFiles;
  /// By its URI, each part's text, and the URI of its file.
  std::map<std::string, std::pair<messages::TextItem, std::string>> texts;
};

} // namespace tidy
