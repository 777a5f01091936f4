#include "lint/report/TextStyle.h"

#include "lint/support/Text.h"

namespace tidy {

Colour colourOf(Severity severity) {
  constexpr std::array colours = {Colour::CYAN, Colour::YELLOW, Colour::RED};
  return colours[static_cast<size_t>(severity)];
}

Colour colourOf(Verdict verdict) {
  constexpr std::array colours = {Colour::GREEN, Colour::YELLOW, Colour::YELLOW, Colour::RED};
  return colours[static_cast<size_t>(verdict)];
}

void paint(llvm::raw_ostream &out, Colour colour, llvm::StringRef text) {
  out.changeColor(colour, /*Bold=*/true) << printable(text);
  out.resetColor();
}

std::string asLineStart(llvm::StringRef path) {
  return (path.ltrim().starts_with("::") ? "./" : "") + printable(path);
}

size_t writeWrapped(llvm::raw_ostream &out, llvm::StringRef text, size_t column, size_t indent) {
  std::string word;
  bool quoted = false;
  for (char c : printable(text) + " ") {
    quoted ^= c == '`';
    if (c != ' ' || quoted) {
      word += c;
      continue;
    }
    // A wrapped line that began with "::" would be a command to GitHub Actions.
    if (column + 1 + word.size() > lineWidth && !word.starts_with("::")) {
      column = indent;
      (out << '\n').indent(column);
    }
    out << ' ' << word;
    column += 1 + word.size();
    word.clear();
  }
  out << (word.empty() ? "" : " ") << llvm::StringRef(word).rtrim();
  return column + word.size();
}

} // namespace tidy
