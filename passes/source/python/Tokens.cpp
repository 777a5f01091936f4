#include "passes/source/python/Tokens.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace tidy::python {
namespace {

/// As in Python.
constexpr size_t maxOpenBrackets = 200;
constexpr unsigned tabWidth = 8;

bool isLineEnd(char c) { return c == '\n' || c == '\r'; }
bool isQuote(char c) { return c == '"' || c == '\''; }
bool isInName(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

bool isKeyword(StringRef word) {
  return word.size() > 1 && word.size() <= 8 &&
         llvm::StringSwitch<bool>(word)
             .Cases("False", "None", "True", "and", "as", "assert", "async", "await", "break", true)
             .Cases("class", "continue", "def", "del", "elif", "else", "except", "finally", "for",
                    true)
             .Cases("from", "global", "if", "import", "in", "is", "lambda", "nonlocal", "not", true)
             .Cases("or", "pass", "raise", "return", "try", "while", "with", "yield", true)
             .Default(false);
}

bool isStringPrefix(StringRef word) {
  return word.size() <= 2 &&
         llvm::is_contained({"", "r", "u", "b", "f", "t", "br", "rb", "fr", "rf", "tr", "rt"},
                            StringRef(word.lower()));
}

/// A keyword may follow a number at once, as in `1if a else 2`.
size_t lengthOfNumber(StringRef text) {
  StringRef rest = text;
  auto skipDigits = [&](bool (*isDigit)(char)) {
    rest = rest.drop_while([&](char c) { return isDigit(c) || c == '_'; });
  };
  auto skipBeforeDigit = [&](StringRef mark) {
    const StringRef after = rest.substr(mark.size());
    return !after.empty() && (llvm::isDigit(after.front()) || after.front() == '_') &&
           rest.consume_front_insensitive(mark);
  };
  if (rest.consume_front_insensitive("0x") || skipBeforeDigit("0o") || skipBeforeDigit("0b")) {
    skipDigits(llvm::toLower(text[1]) == 'x' ? llvm::isHexDigit : llvm::isDigit);
    return text.size() - rest.size();
  }
  skipDigits(llvm::isDigit);
  if (rest.consume_front("."))
    skipDigits(llvm::isDigit);
  if (skipBeforeDigit("e") || skipBeforeDigit("e+") || skipBeforeDigit("e-"))
    skipDigits(llvm::isDigit);
  rest.consume_front_insensitive("j");
  return text.size() - rest.size();
}

size_t lengthOfOperator(StringRef text) {
  if (text.starts_with("..."))
    return 3;
  if (text.starts_with("->") || text.starts_with("<>"))
    return 2;
  const char first = text.front();
  const size_t length =
      text.size() > 1 && text[1] == first && StringRef("*/<>").contains(first) ? 2 : 1;
  return length +
         (text.substr(length).starts_with("=") && StringRef("+-*/%&|^@<>=!:").contains(first));
}

/// Up to the first line end that follows no backslash.
StringRef continuedLineOf(StringRef text) {
  size_t end = text.find_first_of("\r\n");
  while (end < text.size() && text.take_front(end).ends_with("\\"))
    end = text.find_first_of("\r\n", end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  return text.take_front(end);
}

} // namespace

Tokenizer::Tokenizer(StringRef text, const Passage &passage, std::vector<unsigned> &comments)
    : start(text.data()), rest(text.slice(passage.begin, passage.end)),
      isInteractive(passage.isInteractive),
      isOneLine(rest.trim().find_first_of("\r\n") == StringRef::npos), comments(comments) {
  rest.consume_front("\xEF\xBB\xBF");
  skipPrompt();
}

bool Tokenizer::next(LogicalLine &line) {
  for (tokens.clear(); tokens.empty() && !rest.empty() && !error;) {
    line.column = skipIndentation();
    scanLine();
  }
  std::swap(line.tokens, tokens);
  line.hasMagic = isInMagic || (!line.tokens.empty() && line.tokens.back().sort == Token::Command);
  return !line.tokens.empty() && !error;
}

void Tokenizer::fail(StringRef at, std::string cause) {
  if (!error)
    error = {offsetOf(at), std::move(cause)};
  rest = rest.substr(rest.size());
}

void Tokenizer::take(Token::Sort sort, size_t length) {
  tokens.push_back({sort, static_cast<uint8_t>(opened.size()), rest.take_front(length)});
  rest = rest.substr(length);
}

void Tokenizer::open(Token::Sort sort, size_t length) {
  take(sort, length);
  opened.push_back(tokens.back().text);
  if (opened.size() > maxOpenBrackets)
    fail(opened.back(), fmt::format("more than {} brackets are open", maxOpenBrackets));
}

bool Tokenizer::skipLineEnd() {
  if (!isLineEnd(peek()))
    return false;
  rest = rest.substr(rest.starts_with("\r\n") ? 2 : 1);
  skipPrompt();
  return true;
}

/// IPython takes code that is pasted with its prompts: `>>>` and `...`, or `In [1]:` and `...:`.
void Tokenizer::skipPrompt() {
  if (!isInteractive)
    return;
  StringRef after = rest.ltrim(" \t");
  if (unsigned number = 0; after.consume_front("In [")
                               ? !after.consumeInteger(10, number) && after.consume_front("]: ")
                               : after.consume_front(">>>")) {
    hasPrompts = true;
  } else if (hasPrompts && after.starts_with("...")) {
    after = after.ltrim('.');
    after.consume_front(":");
  } else {
    return;
  }
  if (after.data()[-1] != ' ')
    after.consume_front(" ");
  rest = after;
}

unsigned Tokenizer::skipIndentation() {
  for (unsigned column = 0;;) {
    // Only a backslash at the margin leaves the indentation to the next line.
    if (column == 0 && peek() == '\\' && isLineEnd(peek(1))) {
      rest = rest.drop_front();
      skipLineEnd();
      continue;
    }
    if (peek() != ' ' && peek() != '\t' && peek() != '\f')
      return column;
    column = peek() == ' ' ? column + 1 : peek() == '\t' ? (column / tabWidth + 1) * tabWidth : 0;
    rest = rest.drop_front();
  }
}

/// Up to a token, or to the end of the logical line.
void Tokenizer::skipBlanks() {
  while (true) {
    if (const char c = peek(); c == ' ' || c == '\t' || c == '\f') {
      rest = rest.drop_front();
    } else if (c == '#') {
      comments.push_back(offsetOf(rest));
      rest = rest.substr(rest.find_first_of("\r\n"));
    } else if (c == '\\' && isLineEnd(peek(1))) {
      rest = rest.drop_front();
      skipLineEnd();
    } else if (opened.empty() || !skipLineEnd()) {
      return;
    }
  }
}

bool Tokenizer::startsCommand() const {
  if (!tokens.empty())
    return tokens.back().is("=") && (peek() == '%' || peek() == '!');
  if (StringRef("%!?,;/").contains(peek()))
    return true;
  const StringRef line = rest.take_until(isLineEnd).rtrim();
  const StringRef name = line.take_while(isInName);
  const StringRef arguments = line.substr(name.size()).ltrim();
  if (arguments.empty() || name.size() + arguments.size() == line.size() || !isAutomagic(name))
    return false;
  // Among other lines IPython takes none, but no Python has a name before a name either.
  if (const StringRef word = arguments.take_while(isInName); !word.empty())
    return !isKeyword(word);
  return isOneLine && !StringRef("=,(:").contains(arguments.front()) &&
         !arguments.take_front(lengthOfOperator(arguments)).ends_with("=");
}

void Tokenizer::scanCommand() {
  const StringRef command = continuedLineOf(rest);
  const std::optional<StringRef> statement = statementInMagic(command.ltrim('%'));
  if (statement && !statement->empty() && !statement->starts_with("#") &&
      !std::exchange(isInMagic, true))
    rest = rest.substr(statement->data() - rest.data());
  else if (command.starts_with("%%")) // No statement may be put above it, so it is none itself.
    rest = rest.substr(command.size());
  else
    take(Token::Command, command.size());
}

/// As in `torch.cat?`.
void Tokenizer::scanHelp() {
  const StringRef first = tokens.front().text;
  const StringRef marks = rest.take_while([](char c) { return c == '?'; });
  rest = rest.substr(marks.size());
  tokens = {{Token::Command, 0, StringRef(first.begin(), marks.end() - first.begin())}};
}

void Tokenizer::scanLine() {
  isInMagic = false;
  for (skipBlanks(); !rest.empty() && !skipLineEnd(); skipBlanks())
    if (isInteractive && opened.empty() && startsCommand())
      scanCommand();
    else if (isInteractive && opened.empty() && peek() == '?')
      scanHelp();
    else
      scanToken();
  if (!opened.empty() && !error)
    fail(opened.back(), fmt::format("this `{}` is never closed", opened.back()));
}

void Tokenizer::scanToken() {
  if (llvm::isDigit(peek()) || (peek() == '.' && llvm::isDigit(peek(1))))
    return take(Token::Number, lengthOfNumber(rest));
  size_t length = 0;
  while (isInName(peek(length)))
    ++length;
  const StringRef word = rest.take_front(length);
  if (isQuote(peek(length)) && isStringPrefix(word))
    scanString(length);
  else if (word.empty())
    scanOperator();
  else
    take(isKeyword(word) ? Token::Keyword : Token::Name, length);
}

void Tokenizer::scanOperator() {
  const char c = peek();
  if (c == '(' || c == '[' || c == '{')
    return open(Token::Operator, 1);
  if (c == ')' || c == ']' || c == '}') {
    if (opened.empty() || opened.back().front() != (c == ')' ? '(' : c == ']' ? '[' : '{'))
      return fail(rest, fmt::format("this `{}` closes nothing", c));
    opened.pop_back();
  } else if (c == '`' || rest.starts_with("<>")) {
    return fail(rest, "this operator is Python 2's");
  } else if (!llvm::isPrint(c) || c == '\\') {
    return fail(rest, "this character has no meaning here");
  }
  take(Token::Operator, lengthOfOperator(rest));
}

/// A backslash does not keep a brace from opening a field.
void Tokenizer::skipEscape(bool takesNames) {
  if (takesNames && rest.starts_with("\\N{"))
    rest = rest.substr(rest.find_first_of("}\r\n")).substr(1);
  else
    rest = rest.substr(rest.starts_with("\\\r\n") ? 3 : peek(1) == '{' || peek(1) == '}' ? 1 : 2);
}

void Tokenizer::scanString(size_t prefixLength) {
  const StringRef whole = rest;
  const StringRef prefix = rest.take_front(prefixLength);
  const bool hasFields = prefix.find_first_of("fFtT") != StringRef::npos;
  const bool isRaw = prefix.contains_insensitive('r');
  const char mark = peek(prefixLength);
  const bool isTriple = peek(prefixLength + 1) == mark && peek(prefixLength + 2) == mark;
  const StringRef quote = rest.substr(prefixLength, isTriple ? 3 : 1);
  if (hasFields)
    open(Token::StringStart, prefixLength + quote.size());
  else
    rest = rest.substr(prefixLength + quote.size());
  while (peek() != mark || !rest.starts_with(quote)) {
    if (rest.empty() || (!isTriple && isLineEnd(peek())))
      return fail(whole, "this string never ends");
    if (peek() == '\\')
      skipEscape(hasFields && !isRaw);
    else if (peek() != '{' || !hasFields)
      rest = rest.drop_front();
    else if (!rest.consume_front("{{"))
      scanField(isRaw);
  }
  if (hasFields) {
    opened.pop_back();
    return take(Token::StringEnd, quote.size());
  }
  const size_t length = whole.size() - rest.size() + quote.size();
  rest = whole;
  take(Token::String, length);
}

void Tokenizer::scanField(bool isRaw) {
  open(Token::FieldStart, 1);
  const StringRef brace = opened.back();
  const size_t depth = opened.size();
  auto endsValue = [&] {
    return opened.size() == depth &&
           (peek() == '}' || peek() == ':' || ((peek() == '!' || peek() == '=') && peek(1) != '='));
  };
  for (skipBlanks(); !rest.empty() && !endsValue(); skipBlanks())
    scanToken();
  take(Token::FieldEnd, 0);
  // The format may have fields of its own.
  while (!rest.consume_front("}")) {
    if (rest.empty())
      return fail(brace, "this `{` is never closed");
    if (peek() == '\\')
      skipEscape(!isRaw);
    else if (peek() == '{')
      scanField(isRaw);
    else
      rest = rest.drop_front();
  }
  opened.pop_back();
}

} // namespace tidy::python
