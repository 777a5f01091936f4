// The code in a script or a notebook, and the way back from it to the file.
#pragma once

#include "lint/findings/Finding.h"
#include "passes/python/Encoding.h"

namespace tidy::python {

using llvm::StringRef;

bool isNotebook(StringRef path);
/// By its name or, if that has no extension, by the interpreter that its first line names.
bool isPython(StringRef path);

/// An editor's text is UTF-8 already, whatever its coding line says.
enum class Provider : uint8_t { File, Editor };

class Document {
public:
  struct Cell {
    unsigned number;
    unsigned begin;
    unsigned end;
    /// What stands between two lines in the file.
    std::string lineBreak;
  };

  /// `bytes` must outlive the result.
  static llvm::Expected<Document> read(StringRef path, StringRef bytes, Provider provider);

  /// A script, or a notebook's code cells one after the other, with their magics and shell lines.
  /// All offsets refer to it.
  StringRef text() const { return isScript && encoding.isUtf8() ? bytes : StringRef(decoded); }

  /// With no text, since a line may be as long as the file.
  Location positionOf(unsigned begin, unsigned length = 0) const;
  StringRef lineAt(unsigned offset) const;
  Location locate(unsigned begin, unsigned end) const;
  /// "line 12", or "cell 3, line 2".
  std::string placeOf(unsigned offset) const;
  unsigned startOfLine(unsigned offset) const;
  /// Before the line end.
  unsigned endOfLine(unsigned offset) const;
  /// A line, from 1, as the file has it. Empty unless `text` was decoded from another encoding.
  StringRef undecodedLine(unsigned line) const;
  /// The same change to the file. It may use `\n`, whatever ends the file's lines.
  Edit inFile(const Edit &edit) const;
  /// False if the encoding has two spellings of some character, so that an edit may change others.
  bool isEditable() const { return encoding.isUtf8() || encoding.encode(decoded) == bytes; }

  bool isScript = true;
  Encoding encoding;
  /// A notebook's code cells.
  std::vector<Cell> cells;
  /// The language of a notebook's kernel, if that is not Python.
  std::string otherLanguage;

private:
  llvm::Error decodeScript();
  llvm::Error readCells();
  void addCell(unsigned number, llvm::ArrayRef<StringRef> strings, bool lacksLineEnds);
  const Cell &cellAt(unsigned offset) const;
  size_t lineIndex(unsigned offset) const;

  std::string path;
  StringRef bytes;
  std::vector<unsigned> lineStarts;
  std::string decoded;
  std::vector<unsigned> undecodedLineStarts;
  /// In a notebook, for each byte of `decoded`.
  std::vector<unsigned> fileOffsets;
};

} // namespace tidy::python
