// The encoding that a script declares in its coding line (PEP 263).
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tidy::python {

class Encoding {
public:
  /// UTF-8 if the script declares none.
  static llvm::Expected<Encoding> declaredIn(llvm::StringRef bytes);

  bool isUtf8() const { return iconvName.empty(); }
  /// To UTF-8. An error names the line.
  llvm::Expected<std::string> decode(llvm::StringRef bytes) const;
  /// From UTF-8, as far as the encoding has the characters.
  std::string encode(llvm::StringRef text) const;

  /// As the script spells it.
  std::string name;

private:
  std::string iconvName;
};

} // namespace tidy::python
