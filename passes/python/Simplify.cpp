#include "passes/python/Simplify.h"

#include "lint/support/Text.h"

namespace tidy::python {
namespace {

/// Python has 100, and the grammar counts columns in a byte.
constexpr size_t maxOpenBlocks = 250;

/// Every name is alike to the grammar, as is every number and string: the tree takes its text from
/// the source.
StringRef plainSpellingOf(const Token &token) {
  switch (token.sort) {
  case Token::Name:
    return "a";
  case Token::Number:
  case Token::Command:
    return "0";
  case Token::String:
    return R"("")";
  case Token::StringStart:
    return R"(f")";
  case Token::StringEnd:
    return R"(")";
  case Token::FieldStart:
    return "{";
  case Token::FieldEnd:
    return "}";
  default:
    return token.text;
  }
}

bool isHeader(const Token &first) {
  return first.is("async", "class", "def", "elif", "else", "except", "finally", "for", "if", "try",
                  "while", "with");
}

/// Chooses what the grammar is shown for each token of a line. An empty spelling joins its token to
/// the next.
class LineSpeller {
public:
  explicit LineSpeller(llvm::ArrayRef<Token> tokens) : tokens(tokens) {
    for (auto [index, token] : llvm::enumerate(tokens)) {
      spellings.push_back(plainSpellingOf(token));
      if (token.depth == 0 && token.is("="))
        lastAssignment = index;
    }
  }

  bool opensBlock() const { return tokens.back().is(":"); }
  bool opensMatch() const { return opensBlock() && isName(0, "match"); }

  /// Returns the token at fault, and why.
  std::optional<std::pair<const Token *, StringRef>> run(bool isInMatch) {
    const bool isCase = isInMatch && isName(0, "case");
    if (opensMatch())
      spellings.front() = "match";
    levels = {{.awaitedColons = isCase || opensMatch() || isHeader(tokens.front()) ? 1U : 0U}};
    for (size_t index = isCase ? spellCase() : 0; index < tokens.size(); ++index) {
      const Token &token = tokens[index];
      if (token.is(",") && at(index - 1).is("(", "[", "{"))
        return {{&token, "nothing stands before this comma"}};
      if (startsStatement(index) && (isName(index, "print") || isName(index, "exec")) &&
          llvm::is_contained({Token::Name, Token::Number, Token::String}, at(index + 1).sort))
        return {{&token, "this statement is Python 2's"}};
      index = spell(index);
    }
    return std::nullopt;
  }

  llvm::SmallVector<StringRef, 64> spellings;

private:
  const Token &at(size_t index) const {
    static const Token boundary{Token::Operator, 0, ";"};
    return index < tokens.size() ? tokens[index] : boundary;
  }
  bool isName(size_t index, StringRef name) const {
    return at(index).sort == Token::Name && at(index).text == name;
  }
  bool startsStatement(size_t index) const {
    return at(index).depth == 0 && at(index - 1).is(";", ":");
  }
  bool endsValue(size_t index) const {
    const Token &token = at(index);
    if (index == 0 && opensMatch())
      return false;
    return token.is(")", "]", "}", "...", "None", "True", "False") ||
           !llvm::is_contained({Token::Operator, Token::Keyword, Token::FieldStart}, token.sort);
  }

  /// The first token from `index` on that has this depth and is one of the words.
  size_t find(size_t index, unsigned depth, auto... words) const {
    while (index < tokens.size() && !(tokens[index].depth == depth && tokens[index].is(words...)))
      ++index;
    return index;
  }
  void drop(size_t begin, size_t end) {
    std::fill(spellings.begin() + begin, spellings.begin() + std::min(end, tokens.size()), "");
  }

  /// No analysis reads a pattern. Returns where it ends.
  size_t spellCase() {
    const size_t end = find(1, 0, "if", ":");
    spellings.front() = "case";
    if (end > 1) {
      drop(1, end);
      spellings[end - 1] = "a";
    }
    return end;
  }

  /// Returns the last token that it has dealt with.
  size_t spell(size_t index) {
    const Token &token = tokens[index];
    if (token.depth + 1U > levels.size())
      levels.resize(token.depth + 1);
    if (token.is("(", "[", "{") || token.sort == Token::FieldStart) {
      levels.resize(token.depth + 1);
      levels.push_back({index});
    }
    if (startsStatement(index) && isName(index, "lazy") && at(index + 1).is("import", "from"))
      spellings[index] = "";
    const bool isAlias =
        startsStatement(index) && isName(index, "type") && at(index + 1).sort == Token::Name;
    if (isAlias)
      spellings[index] = "type";
    // The grammar lacks the defaults of type parameters, and no analysis reads them.
    if ((isAlias || token.is("def", "class")) && at(index + 2).is("[")) {
      const size_t end = find(index + 2, token.depth, "]");
      drop(index + 2, end + 1);
      index = end;
    }
    if (isAlias)
      spellType(find(index, 0, "=", ";") + 1);
    if (token.is("->") || (token.is(":") && isAnnotation(token)))
      spellType(index + 1);
    if (token.is("lambda"))
      ++levels[token.depth].awaitedColons;
    if (token.is(",") && tokens.front().is("except") && token.depth == 0 && at(index + 1).is(":"))
      spellings[index] = "";
    if (token.is("for", "in"))
      spellLoop(token);
    if (token.is("*") && !endsValue(index - 1) && !at(index - 1).is("except", "import") &&
        at(index + 1).sort != Token::Name && !at(index + 1).is(","))
      spellStar(index);
    return index;
  }

  bool isAnnotation(const Token &colon) {
    Level &level = levels[colon.depth];
    if (level.awaitedColons == 0)
      return colon.depth == 0 || at(level.opening).is("(");
    --level.awaitedColons;
    return false;
  }

  /// Any expression may be a type. With a sign before it, the grammar takes it for no less.
  void spellType(size_t first) {
    if (at(first).sort == Token::Name && at(first + 1).is("["))
      spellings[first] = "+a";
    else if (at(first).is("*"))
      spellings[first] = "+";
  }

  /// The grammar lacks `[*a for a in b]`. The tree makes a splat of a sign that was a star.
  void spellLoop(const Token &keyword) {
    Level &level = levels[keyword.depth];
    level.isInTarget = keyword.is("for");
    if (level.isInTarget && keyword.depth > 0 && at(level.opening + 1).is("*", "**"))
      spellings[level.opening + 1] = "+";
  }

  /// Outside calls and displays, the grammar takes only a name after a star.
  void spellStar(size_t index) {
    const unsigned depth = tokens[index].depth;
    const size_t opening = levels[depth].opening;
    const bool followsValue = depth > 0 && endsValue(opening - 1);
    const bool isInTarget = llvm::any_of(llvm::ArrayRef(levels).take_front(depth + 1),
                                         [](const Level &level) { return level.isInTarget; });
    if (!followsValue && !at(index - 1).is(":") && (index < lastAssignment || isInTarget))
      spellings[index] = "";
    else if (depth == 0 || at(opening).sort == Token::FieldStart ||
             (followsValue && at(opening).is("[")))
      spellings[index] = "+";
  }

  struct Level {
    size_t opening = 0;
    /// Between `for` and `in`.
    bool isInTarget = false;
    /// Those that end a lambda's parameters, or the header of a block.
    unsigned awaitedColons = 0;
  };

  llvm::ArrayRef<Token> tokens;
  size_t lastAssignment = 0;
  /// By depth.
  llvm::SmallVector<Level> levels;
};

class PassageWriter {
public:
  PassageWriter(SimpleCode &code, StringRef source, const Passage &passage)
      : code(code), source(source), passage(passage) {}

  std::optional<SyntaxError> run() {
    Tokenizer tokenizer(source, passage, code.comments);
    for (LogicalLine line; !error && tokenizer.next(line);) {
      indent(line);
      write(line);
    }
    if (!error)
      error = tokenizer.error;
    if (!error && awaited)
      error = {previous, "an indented block must follow"};
    return error;
  }

private:
  struct OpenBlock {
    unsigned column;
    bool isMatch;
  };

  unsigned offsetOf(const Token &token) const { return token.text.data() - source.data(); }

  void indent(const LogicalLine &line) {
    // IPython takes a cell that is indented as a whole.
    if (blocks.empty() || (passage.isInteractive && !awaited && line.column < blocks[0].column))
      blocks = {{passage.isInteractive ? line.column : 0, false}};
    if (awaited && line.column <= blocks.back().column)
      error = {previous, "an indented block must follow"};
    else if (awaited)
      blocks.push_back({line.column, awaited->isMatch});
    else if (lacksColon)
      error = {previous, "expected `:`"};
    while (line.column < blocks.back().column && blocks.size() > 1)
      blocks.pop_back();
    previous = offsetOf(line.tokens.front());
    if (!error && line.column != blocks.back().column)
      error = {previous, "the indentation does not match that of the block"};
    if (blocks.size() > maxOpenBlocks)
      error = {previous, fmt::format("the code is nested more than {} deep", maxOpenBlocks), false};
  }

  void write(const LogicalLine &line) {
    LineSpeller speller(line.tokens);
    if (const auto fault = speller.run(blocks.back().isMatch); fault && !error)
      error = {offsetOf(*fault->first), fault->second.str()};
    awaited =
        speller.opensBlock() ? std::optional(OpenBlock{0, speller.opensMatch()}) : std::nullopt;
    lacksColon =
        isHeader(line.tokens.front()) && llvm::none_of(line.tokens, [](const Token &token) {
          return token.depth == 0 && token.is(":");
        });

    unsigned end = previous;
    put(std::string(blocks.size() - 1, ' '), end, end);
    std::optional<unsigned> begin;
    for (const auto &[token, spelling] : llvm::zip(line.tokens, speller.spellings)) {
      begin = begin.value_or(offsetOf(token));
      if (spelling.empty())
        continue;
      end = offsetOf(token) + token.text.size();
      put(spelling, *std::exchange(begin, std::nullopt), end);
      put(" ", end, end);
    }
    // A semicolon keeps the grammar from reading on.
    const bool isClosed = line.tokens.back().is(":", ";") || line.tokens.front().is("@");
    put(isClosed ? "\n" : ";\n", end, end);
  }

  void put(StringRef text, unsigned begin, unsigned end) {
    code.text += text;
    code.spans.resize(code.text.size(), {begin, end});
  }

  SimpleCode &code;
  StringRef source;
  const Passage &passage;
  std::vector<OpenBlock> blocks;
  /// Of the last line: where it starts, the block that it opens, and whether it should open one.
  unsigned previous = 0;
  std::optional<OpenBlock> awaited;
  bool lacksColon = false;
  std::optional<SyntaxError> error;
};

} // namespace

std::optional<SyntaxError> SimpleCode::append(StringRef source, const Passage &passage) {
  return PassageWriter(*this, source, passage).run();
}

} // namespace tidy::python
