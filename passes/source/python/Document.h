// The code in a script or a notebook, and the way back from it to the file.
#pragma once

#include "passes/source/ir/Unit.h"
#include "passes/source/python/Encoding.h"

namespace tidy::python {

using llvm::StringRef;

bool isNotebook(StringRef path);
/// By its name or, if that has no extension, by the interpreter that its first line names.
bool isPython(StringRef path);

/// An editor's text is UTF-8 already, whatever its coding line says.
enum class Provider : uint8_t { File, Editor, NotebookEditor };

/// A notebook's editor provides the text of each cell, with this byte after it, which UTF-8 never
/// has. A cell that is no Python is left empty.
inline constexpr char cellEnd = '\xFF';

class Document : public source::SourceText {
public:
  struct Cell {
    unsigned number;
    unsigned begin;
    unsigned end;
    /// What stands between two lines in the file.
    std::string lineBreak;
  };

  static llvm::Expected<std::shared_ptr<Document>> read(StringRef path, std::string bytes,
                                                        Provider provider);

  /// A script, or a notebook's code cells one after the other, with their magics and shell lines.
  StringRef text() const override { return isScript && encoding.isUtf8() ? bytes : decoded; }
  Location positionOf(unsigned begin, unsigned length) const override;
  std::optional<unsigned> offsetOf(const Location &at) const override;
  /// For a notebook's editor there is no file, so the offsets stay those of `text`.
  Edit inFile(const Edit &edit) const override;
  StringRef undecodedLine(unsigned line) const override;
  std::string whyReadOnly() const override;

  const Cell &cellAt(unsigned offset) const;

  bool isScript = true;
  Encoding encoding;
  /// A notebook's code cells.
  std::vector<Cell> cells;
  /// The language of a notebook's kernel, if that is not Python.
  std::string otherLanguage;

private:
  llvm::Error decodeScript();
  llvm::Error readCells();
  void splitCells();
  void addCell(unsigned number, llvm::ArrayRef<StringRef> strings, bool lacksLineEnds);

  std::string path;
  std::string bytes;
  std::string decoded;
  std::vector<unsigned> undecodedLineStarts;
  /// In a notebook's file, for each byte of `decoded`.
  std::vector<unsigned> fileOffsets;
};

} // namespace tidy::python
