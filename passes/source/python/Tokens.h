// Splits Python, and IPython's additions to it, into logical lines of tokens.
#pragma once

#include "passes/source/python/Magics.h"

namespace tidy::python {

struct SyntaxError {
  unsigned offset = 0;
  std::string cause;
  /// False for valid code that is past a limit of ours.
  bool isInvalid = true;
};

struct Token {
  enum Sort : uint8_t {
    Name,
    Keyword,
    Number,
    Operator,
    String,
    /// Of an f-string or a t-string. Between them stand only its fields, with those of a format.
    StringStart,
    StringEnd,
    FieldStart,
    FieldEnd,
    /// A magic, a shell line or a request for help.
    Command,
  };

  Sort sort;
  /// How many brackets and strings are open around it. A bracket lies outside itself.
  uint8_t depth;
  StringRef text;

  bool is(auto... words) const {
    return (sort == Operator || sort == Keyword) && ((text == words) || ...);
  }
};

struct LogicalLine {
  unsigned column = 0;
  /// At least one.
  std::vector<Token> tokens;
  /// Whether IPython hands some of it to a magic or a shell.
  bool hasMagic = false;
};

class Tokenizer {
public:
  /// Adds the offset of each comment to `comments`.
  Tokenizer(StringRef text, const Passage &passage, std::vector<unsigned> &comments);

  /// False at the end, and after an error.
  bool next(LogicalLine &line);

  std::optional<SyntaxError> error;

private:
  char peek(size_t ahead = 0) const { return ahead < rest.size() ? rest[ahead] : '\0'; }
  unsigned offsetOf(StringRef part) const { return part.data() - start; }
  void fail(StringRef at, std::string cause);
  void take(Token::Sort sort, size_t length);
  void open(Token::Sort sort, size_t length);

  bool skipLineEnd();
  void skipPrompt();
  unsigned skipIndentation();
  void skipBlanks();

  bool startsCommand() const;
  void scanCommand();
  void scanHelp();
  void scanLine();
  void scanToken();
  void scanOperator();
  void scanString(size_t prefixLength);
  void scanField(bool isRaw);
  void skipEscape(bool takesNames);

  const char *start;
  StringRef rest;
  const bool isInteractive;
  /// Only such a cell takes any magic without its `%`.
  const bool isOneLine;
  bool hasPrompts = false;
  /// Whether the line is the statement that a magic runs.
  bool isInMagic = false;
  std::vector<unsigned> &comments;
  std::vector<Token> tokens;
  /// The brackets and strings.
  std::vector<StringRef> opened;
};

} // namespace tidy::python
