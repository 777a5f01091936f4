#include "passes/python/Exposure.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::python {
namespace {

constexpr auto inClosure = "is used by another function or a generator, which may run at any time";
constexpr auto boundElsewhere = "is also bound or deleted by code that is not followed";

bool isNamePart(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

/// A notebook's shell line or magic stands in the tree as a number that has its text.
bool isMagic(const Node &node) {
  return node.is(Kind::Number) && !llvm::isDigit(node.text.front()) && !node.text.starts_with(".");
}

bool readsFrame(const Node &node) {
  if (node.is(Kind::Attribute) && isOneOf(node.word, {"f_locals", "currentframe", "_getframe"}))
    return true;
  return node.is(Kind::Name) &&
         (isOneOf(node.word, {"locals", "eval", "exec", "breakpoint", "get_ipython"}) ||
          (isOneOf(node.word, {"vars", "dir"}) && node.up().children.size() == 1));
}

} // namespace

Exposures::Exposures(const Program &program, const Scope &scope) : scope(scope) {
  const Node &body = scope.isFunction() ? scope.node->last() : *scope.node;
  findUnparsedNames(program, body);
  if (scope.isFunction())
    visit(body, nullptr);
}

/// `place` is the exposure of each name within the node, if it gives them one.
void Exposures::visit(const Node &node, const char *place) {
  if (readsFrame(node))
    ofAll = "may be read by its name, through `locals()`, `eval` or the like";
  else if (isMagic(node))
    ofAll = "may be used by a shell line or a magic of the notebook";
  else if (node.is(Kind::Attribute) &&
           ((node.word == "data" && isTarget(node)) || isOneOf(node.word, {"set_", "as_strided_"})))
    ofAll = "may get other contents, of another type, through `data` or `set_`";

  if (node.is(Kind::Function, Kind::Class))
    byName[node.word] = boundElsewhere;
  if (node.is(Kind::Function, Kind::Lambda, Kind::Class) ||
      (node.is(Kind::Comprehension) && node.text.starts_with("(")))
    place = inClosure;
  else if (node.is(Kind::Global, Kind::Import, Kind::ImportFrom) ||
           (node.up().is(Kind::ForClause) && isTarget(node)))
    place = place ? place : boundElsewhere;
  // `del` and `except ... as` have no kind of their own.
  if (node.is(Kind::Name) && (place || statementOf(node).is(Kind::Other)))
    byName.try_emplace(node.word, place ? place : boundElsewhere);
  for (const Node *child : node.children)
    visit(*child, place);
}

/// Blanks out what the tree accounts for. The words that are left are in code that it lacks.
void Exposures::findUnparsedNames(const Program &program, const Node &body) {
  const Document &document = program.document;
  std::string rest = document.text().slice(body.begin, document.endOfLine(body.end())).str();
  auto blank = [&](unsigned begin, size_t size) {
    std::fill_n(rest.begin() + (begin - body.begin), size, ' ');
  };
  forEachWithin(body, [&](const Node &node) {
    if (node.is(Kind::Name, Kind::Keyword))
      blank(node.begin, node.word.size());
    else if (node.is(Kind::Attribute))
      blank(node.end() - node.word.size(), node.word.size());
    if (!node.is(Kind::String))
      return;
    // A format has names in braces, and a query of pandas has them after `@`.
    int depth = 0;
    bool followsAt = false;
    for (auto [index, c] : llvm::enumerate(node.text)) {
      depth = std::max(0, depth + (c == '{') - (c == '}'));
      followsAt = c == '@' || (followsAt && isNamePart(c));
      if (depth == 0 && !followsAt)
        blank(node.begin + index, 1);
    }
  });
  const std::vector<unsigned> &comments = program.tree.comments;
  for (auto start = llvm::lower_bound(comments, body.begin);
       start != comments.end() && *start < body.begin + rest.size(); ++start)
    blank(*start, document.endOfLine(*start) - *start);

  for (StringRef text = StringRef(rest).drop_until(isNamePart); !text.empty();) {
    const StringRef word = text.take_while(isNamePart);
    byName.try_emplace(word, "is named in a format spec, a string, a pattern, or a notebook's "
                             "shell line or magic, which may use it");
    text = text.drop_front(word.size()).drop_until(isNamePart);
  }
}

std::string Exposures::of(StringRef name) const {
  if (const char *reason = byName.lookup(name))
    return reason;
  if (!scope.isFunction() || scope.binderOf(name) != &scope)
    return "is no local variable, so other code or a later cell may use it";
  return ofAll;
}

} // namespace tidy::python
