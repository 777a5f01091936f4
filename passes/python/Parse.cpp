// Runs tree-sitter, and copies its tree.

#include "lint/support/Text.h"
#include "passes/python/Simplify.h"

#include "llvm/ADT/StringSwitch.h"

#include <tree_sitter/api.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const TSLanguage *tree_sitter_python();

namespace tidy::python {
namespace {

/// Every walk of the tree recurses. Only a chain of operators, methods or `elif` gets this deep.
constexpr unsigned maxTreeDepth = 3000;

/// What to make of one of the grammar's symbols.
enum class Form : uint8_t {
  Plain,
  Token,
  Skipped,
  Leaf,
  /// Its children take its place.
  Flattened,
  /// Its first child is its `word`.
  Named,
};

struct Symbol {
  Kind kind = Kind::Other;
  Form form = Form::Plain;
};

Symbol symbolNamed(StringRef name) {
  using enum Kind;
  return llvm::StringSwitch<Symbol>(name)
      .Cases("string_start", "string_end", "string_content", "case_pattern", {Other, Form::Skipped})
      .Cases("identifier", "dotted_name", "relative_import", "wildcard_import", {Name, Form::Leaf})
      .Cases("integer", "float", {Number, Form::Leaf})
      .Cases("true", "false", "none", "ellipsis", {Constant, Form::Leaf})
      .Cases("type", "keyword_separator", "positional_separator", {Other, Form::Leaf})
      .Cases("argument_list", "parenthesized_expression", "interpolation", "else_clause",
             "with_clause", "with_item", "as_pattern_target", "decorator", "await",
             {Other, Form::Flattened})
      .Cases("string", "concatenated_string", {String})
      .Case("attribute", {Attribute})
      .Case("subscript", {Subscript})
      .Case("slice", {Slice})
      .Case("call", {Call})
      .Case("keyword_argument", {Keyword, Form::Named})
      .Cases("list_splat", "dictionary_splat", "list_splat_pattern", "dictionary_splat_pattern",
             {Splat})
      .Case("binary_operator", {Binary})
      .Case("unary_operator", {Unary})
      .Case("not_operator", {Not})
      .Case("boolean_operator", {Boolean})
      .Case("comparison_operator", {Compare})
      .Case("conditional_expression", {Conditional})
      .Case("lambda", {Lambda})
      .Cases("tuple", "expression_list", "pattern_list", "tuple_pattern", {Tuple})
      .Cases("list", "set", "list_pattern", {List})
      .Case("dictionary", {Dict})
      .Case("pair", {Pair})
      .Cases("list_comprehension", "set_comprehension", "dictionary_comprehension",
             "generator_expression", {Comprehension})
      .Case("for_in_clause", {ForClause})
      .Case("if_clause", {IfClause})
      .Case("yield", {Yield})
      .Cases("as_pattern", "aliased_import", {As})
      .Cases("assignment", "named_expression", {Assign})
      .Case("augmented_assignment", {AugAssign})
      .Cases("block", "module", {Block})
      .Case("expression_statement", {Statement})
      .Case("return_statement", {Return})
      .Case("raise_statement", {Raise})
      .Case("break_statement", {Break})
      .Case("continue_statement", {Continue})
      .Case("assert_statement", {Assert})
      .Case("import_statement", {Import})
      .Case("import_from_statement", {ImportFrom})
      .Cases("global_statement", "nonlocal_statement", {Global})
      .Case("if_statement", {If})
      .Case("elif_clause", {If})
      .Case("for_statement", {For})
      .Case("while_statement", {While})
      .Case("with_statement", {With})
      .Case("match_statement", {Match})
      .Case("decorated_definition", {Decorated})
      .Case("function_definition", {Function, Form::Named})
      .Case("class_definition", {Class, Form::Named})
      .Cases("parameters", "lambda_parameters", {Parameters})
      .Cases("typed_parameter", "default_parameter", "typed_default_parameter", {Parameter})
      .Default({});
}

llvm::ArrayRef<Symbol> grammarSymbols() {
  static const std::vector<Symbol> symbols = [] {
    const TSLanguage *language = tree_sitter_python();
    std::vector<Symbol> all(ts_language_symbol_count(language), {Kind::Other, Form::Token});
    for (auto [index, symbol] : llvm::enumerate(all))
      if (ts_language_symbol_type(language, index) == TSSymbolTypeRegular)
        symbol = symbolNamed(ts_language_symbol_name(language, index));
    return all;
  }();
  return symbols;
}

class TreeCopier {
public:
  TreeCopier(Tree &tree, StringRef text, const SimpleCode &code, TSNode root)
      : tree(tree), text(text), code(code), cursor(ts_tree_cursor_new(root)) {}
  TreeCopier(const TreeCopier &) = delete;
  TreeCopier &operator=(const TreeCopier &) = delete;
  ~TreeCopier() { ts_tree_cursor_delete(&cursor); }

  std::optional<SyntaxError> run() {
    StringRef ignored;
    copy(0, absent(), 0, ignored);
    tree.root = pending.empty() ? nullptr : pending.front();
    return error;
  }

private:
  Node *make(Kind kind, unsigned begin, unsigned end) {
    auto *node = new (tree.memory)
        Node{kind, static_cast<unsigned>(tree.nodes.size()), begin, text.slice(begin, end)};
    tree.nodes.push_back(node);
    return node;
  }

  void adopt(Node &node, llvm::ArrayRef<Node *> children) {
    for (Node *child : children)
      child->parent = &node;
    auto *stored = tree.memory.Allocate<const Node *>(children.size());
    llvm::copy(children, stored);
    node.children = {stored, children.size()};
  }

  /// Adds what the node at the cursor becomes to `pending`, where its parent's start at `first`.
  void copy(unsigned depth, const Node &parent, size_t first, StringRef &firstToken) {
    const TSNode raw = ts_tree_cursor_current_node(&cursor);
    const Symbol symbol = grammarSymbols()[ts_node_symbol(raw)];
    const unsigned from = ts_node_start_byte(raw);
    const unsigned to = ts_node_end_byte(raw);
    const unsigned begin = code.spans[from].first;
    const StringRef spelling = text.slice(begin, from < to ? code.spans[to - 1].second : begin);
    if (symbol.form == Form::Token) {
      if (firstToken.empty())
        firstToken = spelling;
      if (parent.is(Kind::Slice))
        colons.push_back(pending.size() - first);
      return;
    }
    if (symbol.form == Form::Skipped || error)
      return;
    if (depth > maxTreeDepth)
      error = {begin, fmt::format("the code is nested more than {} deep", maxTreeDepth), false};
    else if (symbol.form == Form::Flattened)
      copyChildren(depth, absent(), first);
    else
      copyNode(depth, symbol, *make(symbol.kind, begin, begin + spelling.size()));
  }

  StringRef copyChildren(unsigned depth, const Node &parent, size_t first) {
    StringRef firstToken;
    if (!ts_tree_cursor_goto_first_child(&cursor))
      return firstToken;
    do
      copy(depth + 1, parent, first, firstToken);
    while (ts_tree_cursor_goto_next_sibling(&cursor));
    ts_tree_cursor_goto_parent(&cursor);
    return firstToken;
  }

  void copyNode(unsigned depth, Symbol symbol, Node &node) {
    const size_t first = pending.size();
    const size_t firstColon = colons.size();
    const StringRef token =
        symbol.form == Form::Leaf ? node.text : copyChildren(depth, node, first);
    llvm::SmallVector<Node *, 8> children(pending.begin() + first, pending.end());
    pending.resize(first);
    if (error)
      return;
    if (symbol.form == Form::Leaf || node.is(Kind::Binary, Kind::Unary, Kind::Boolean,
                                             Kind::Compare, Kind::AugAssign, Kind::Splat))
      node.word = token;
    if (symbol.form == Form::Named) {
      node.word = children.front()->word;
      children.erase(children.begin());
    }
    if (node.is(Kind::Slice))
      placeBounds(children, llvm::ArrayRef(colons).drop_front(firstColon));
    colons.resize(firstColon);
    arrange(node, children);
    adopt(node, children);
    pending.push_back(&node);
    if (node.is(Kind::If) && children.size() > 3)
      chainElifs(node, children, depth);
  }

  Node *nothing(const Node &at) { return make(Kind::Absent, at.begin, at.begin); }

  /// `before` holds how many bounds stand before each colon.
  void placeBounds(llvm::SmallVectorImpl<Node *> &bounds, llvm::ArrayRef<size_t> before) {
    if (bounds.empty())
      return;
    const bool lacksUpper = before.size() > 1 && before[0] == before[1];
    if (lacksUpper)
      bounds.insert(bounds.begin() + before[0], nothing(*bounds.front()));
    if (before.front() == 0)
      bounds.insert(bounds.begin(), nothing(*bounds.front()));
  }

  void arrange(Node &node, llvm::SmallVectorImpl<Node *> &children) {
    if (node.is(Kind::Unary) && node.word.starts_with("*")) {
      node.kind = Kind::Splat; // The parser was shown a sign.
    } else if (node.is(Kind::Call)) {
      checkArguments(children);
    } else if (node.is(Kind::Attribute)) {
      node.word = children.pop_back_val()->word;
    } else if (node.is(Kind::String)) {
      const StringRef quoted = node.text.drop_until([](char c) { return c == '"' || c == '\''; });
      node.word = quoted.trim(quoted.front());
    } else if (node.is(Kind::Assign, Kind::Function) && children.size() == 3) {
      children.erase(children.begin() + 1); // The annotation.
    } else if (node.is(Kind::Assign) && children.back()->is(Kind::Other)) {
      node.kind = Kind::Other; // Only an annotation.
    } else if (node.is(Kind::Lambda) && children.size() == 1) {
      children.insert(children.begin(), make(Kind::Parameters, node.begin, node.begin));
    } else if (node.is(Kind::Parameter) && !children[1]->is(Kind::Other)) {
      children.insert(children.begin() + 1, nothing(node));
    } else if (node.is(Kind::Parameters)) {
      llvm::erase_if(children, [](const Node *child) { return child->is(Kind::Other); });
      for (Node *&child : children)
        if (!child->is(Kind::Parameter)) {
          Node *name = std::exchange(child, make(Kind::Parameter, child->begin, child->end()));
          adopt(*child, name);
        }
    }
    liftSplat(node, children);
  }

  void checkArguments(llvm::ArrayRef<Node *> children) {
    for (const auto &[before, argument] : llvm::zip(children, children.drop_front()))
      if ((before->is(Kind::Keyword) || (before->is(Kind::Splat) && before->word == "**")) &&
          !argument->is(Kind::Keyword, Kind::Splat))
        error = {argument->begin, "a positional argument follows a keyword"};
  }

  /// The grammar may read `*a.b()` as `(*a).b()`.
  void liftSplat(Node &node, llvm::SmallVectorImpl<Node *> &children) {
    if (!node.is(Kind::Call, Kind::Attribute, Kind::Subscript, Kind::Binary) ||
        !children.front()->is(Kind::Splat) || children.front()->children.empty())
      return;
    Node *splat = children.front();
    children.front() = const_cast<Node *>(splat->children.front());
    Node *inner = make(node.kind, splat->begin + splat->word.size(), node.end());
    inner->word = node.word;
    adopt(*inner, children);
    children.assign({inner});
    node.kind = Kind::Splat;
    node.word = splat->word;
  }

  /// Each `elif` becomes the `else` of the one before it.
  void chainElifs(Node &node, llvm::ArrayRef<Node *> children, unsigned depth) {
    if (depth + children.size() > maxTreeDepth)
      error = {node.begin, fmt::format("this `if` has more than {} arms", maxTreeDepth - depth),
               false};
    for (size_t index = 2; index + 1 < children.size(); ++index) {
      Node &arm = *children[index];
      arm.text = text.slice(arm.begin, node.end());
      adopt(arm, {const_cast<Node *>(&arm[0]), const_cast<Node *>(&arm[1]), children[index + 1]});
    }
    node.children = node.children.take_front(3);
  }

  Tree &tree;
  StringRef text;
  const SimpleCode &code;
  TSTreeCursor cursor;
  std::vector<Node *> pending;
  std::vector<size_t> colons;
  std::optional<SyntaxError> error;
};

/// An error node starts with all that the parser had to give up, which may be sound statements.
SyntaxError firstErrorIn(TSNode node) {
  while (!ts_node_is_missing(node)) {
    TSTreeCursor cursor = ts_tree_cursor_new(node);
    std::optional<TSNode> faulty;
    std::optional<TSNode> loose;
    for (bool more = ts_tree_cursor_goto_first_child(&cursor); more && !faulty;
         more = ts_tree_cursor_goto_next_sibling(&cursor)) {
      const TSNode child = ts_tree_cursor_current_node(&cursor);
      const StringRef type = ts_node_type(child);
      if (ts_node_has_error(child))
        faulty = child;
      else if (type.ends_with("_statement") || type.ends_with("_definition"))
        loose.reset();
      else if (!loose && type != ";")
        loose = child;
    }
    ts_tree_cursor_delete(&cursor);
    if (!faulty)
      return {ts_node_start_byte(ts_node_is_error(node) ? loose.value_or(node) : node), ""};
    node = *faulty;
  }
  return {ts_node_start_byte(node),
          ts_node_is_named(node) ? "" : fmt::format("expected `{}`", ts_node_type(node))};
}

std::optional<SyntaxError> parseInto(Tree &tree, StringRef source,
                                     llvm::ArrayRef<Passage> passages) {
  SimpleCode code;
  for (const Passage &passage : passages)
    if (std::optional<SyntaxError> error = code.append(source, passage))
      return error;
  // A node may start at the end.
  code.spans.push_back(code.spans.empty() ? std::pair(0U, 0U) : code.spans.back());
  tree.comments = std::move(code.comments);
  const std::unique_ptr<TSParser, void (*)(TSParser *)> parser(ts_parser_new(), ts_parser_delete);
  ts_parser_set_language(parser.get(), tree_sitter_python());
  const std::unique_ptr<TSTree, void (*)(TSTree *)> parsed(
      ts_parser_parse_string(parser.get(), nullptr, code.text.data(), code.text.size()),
      ts_tree_delete);
  const TSNode root = ts_tree_root_node(parsed.get());
  if (!ts_node_has_error(root))
    return TreeCopier(tree, source, code, root).run();
  SyntaxError error = firstErrorIn(root);
  error.offset = code.spans[error.offset].first;
  return error;
}

std::string wordingOf(const SyntaxError &error) {
  return error.isInvalid ? "syntax error" + (error.cause.empty() ? "" : ": " + error.cause)
                         : error.cause;
}

} // namespace

llvm::Expected<std::unique_ptr<Tree>> Tree::parse(const Document &document,
                                                  const Listing &listing) {
  const StringRef source = document.text();
  auto tree = std::make_unique<Tree>();
  std::optional<SyntaxError> error = parseInto(*tree, source, listing.passages);
  if (error && !document.isScript) {
    tree = std::make_unique<Tree>();
    std::vector<Passage> sound;
    for (const Passage &passage : listing.passages) {
      Tree alone;
      const std::optional<SyntaxError> own = parseInto(alone, source, passage);
      const StringRef magic = passage.unknownMagic;
      if (!own)
        sound.push_back(passage);
      else if (magic.empty())
        tree->gaps.push_back({Gap::Syntax, own->offset, own->offset + 1, wordingOf(*own)});
      else
        tree->gaps.push_back({Gap::UnknownMagic,
                              static_cast<unsigned>(magic.begin() - source.data()),
                              static_cast<unsigned>(magic.end() - source.data()), magic.str()});
    }
    error = parseInto(*tree, source, sound);
  }
  if (error)
    return makeError("{}: {}", document.placeOf(error->offset), wordingOf(*error));
  llvm::append_range(tree->gaps, listing.gaps);
  return tree;
}

} // namespace tidy::python
