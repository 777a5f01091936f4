#include "lint/targets/ConstraintFile.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::toml_file {
namespace {

using limits::Query;
using limits::Term;

/// `in0`, `out1`, or a name for all the inputs, outputs or both.
bool isPlace(llvm::StringRef name) {
  return llvm::is_contained({"inputs", "outputs", "operands"}, name) ||
         ((name.consume_front("in") || name.consume_front("out")) && !name.empty() &&
          llvm::all_of(name, llvm::isDigit));
}

std::string operandWording(llvm::StringRef name) {
  if (!isPlace(name))
    return fmt::format("`{}`", name);
  if (name.ends_with("s"))
    return fmt::format("every {}", name.drop_back());
  return name.consume_front("in") ? fmt::format("input {}", name)
                                  : fmt::format("output {}", name.drop_front(3));
}

/// "a, b or c".
std::string alternatives(llvm::ArrayRef<std::string> names) {
  return names.size() == 1 ? names.front()
                           : llvm::join(names.drop_back(), ", ") + " or " + names.back();
}

std::string rangeWording(std::pair<double, double> range) {
  return range.first == range.second ? fmt::format("{}", range.first)
                                     : fmt::format("{} to {}", range.first, range.second);
}

std::string inRange(llvm::StringRef term, std::pair<double, double> range) {
  return fmt::format("{} <= {} <= {}", range.first, term, range.second);
}

/// An array's items as words, and as a list in the expression language.
std::pair<std::string, std::string> choicesOf(const toml::node &node) {
  std::vector<std::string> words;
  std::vector<std::string> literals;
  for (const toml::node &item : arrayOf(node)) {
    words.push_back(item.is_number() ? fmt::format("{}", item.value_or(0.0))
                                     : valueOf<std::string>(item, "a string or a number"));
    if (llvm::StringRef(words.back()).contains('\''))
      reject(item, "expected a name, with no quote in it");
    literals.push_back(item.is_number() ? words.back() : "'" + words.back() + "'");
  }
  if (words.empty())
    reject(node, "expected at least one item");
  return {alternatives(words), "[" + llvm::join(literals, ",") + "]"};
}

} // namespace

ConstraintReader::ConstraintReader(const Sources &sources, const Lexicon *lexicon,
                                   std::function<bool(llvm::StringRef)> isListed)
    : sources(sources), lexicon(lexicon), isListed(std::move(isListed)) {
  if (!lexicon)
    return;
  knownOperators = lexicon->operators();
  knownDTypes = lexicon->dtypes();
}

std::vector<std::string> ConstraintReader::operators(const toml::node &node) const {
  std::vector<std::string> names = textsOf(node);
  for (auto [name, place] : llvm::zip(names, arrayOf(node)))
    checkAnswer(Query::Op, limits::Value::string(name), place);
  return names;
}

std::vector<std::string> ConstraintReader::listedNames(const toml::node &node) const {
  std::vector<std::string> names = textsOf(node);
  for (auto [name, place] : llvm::zip(names, arrayOf(node)))
    for (llvm::StringRef known : knownOperators)
      if (known != name && known.equals_insensitive(
                               llvm::StringRef(name).substr(name.starts_with("ai.onnx.") ? 8 : 0)))
        reject(place, llvm::toString(unknownName("operator", name, known.str())));
  return names;
}

std::vector<std::string> ConstraintReader::dtypes(const toml::node &node) const {
  std::vector<std::string> names = textsOf(node);
  for (auto [name, place] : llvm::zip(names, arrayOf(node)))
    checkAnswer(Query::DType, limits::Value::string(name), place);
  return names;
}

void ConstraintReader::checkAnswer(Query query, const limits::Value &value,
                                   const toml::node &place) const {
  for (const limits::Value &item : value.items)
    checkAnswer(query, item, place);
  if (!lexicon || value.kind != limits::Value::Text || query == Query::Attr ||
      query == Query::Value)
    return;
  auto require = [&](llvm::StringRef kind, llvm::ArrayRef<std::string> names) {
    if (!llvm::is_contained(names, value.text))
      reject(place, llvm::toString(unknownName(kind, value.text, names)));
  };
  if (query == Query::DType)
    require("type", knownDTypes);
  else if (query == Query::Kind)
    require("kind", {"tensor", "sequence", "map", "optional"});
  else if (!llvm::is_contained({Query::Op, Query::Producer, Query::Consumers, Query::Captured},
                               query))
    reject(place,
           fmt::format("`{}` never gives text", limits::queryNames[static_cast<size_t>(query)]));
  else if (value.text == "*")
    reject(place, "\"*\" stands alone in `ops`; leave operators out with `except-ops`");
  else if (value.text.starts_with("ai.onnx.") && value.text.count('.') == 2)
    reject(place, fmt::format("the default domain has no prefix; write `{}`",
                              value.text.rsplit('.').second));
  else if (!value.text.contains('.') && !isListed(value.text) &&
           (query == Query::Op ||
            !llvm::is_contained({"input", "initializer", "output"}, value.text)))
    require("operator", knownOperators);
}

void ConstraintReader::checkPath(const Term &term, const toml::node &place,
                                 llvm::StringRef op) const {
  if (llvm::is_contained({Query::Captured, Query::Typed, Query::Forwards}, term.query))
    reject(place, fmt::format("`{}` takes a subgraph of the node itself", term.spelling));
  llvm::SmallVector<llvm::StringRef> steps(llvm::split(term.name, '.'));
  Term first = term;
  first.query = Query::Rank;
  first.name = steps.front();
  checkName(first, place, op);
  for (llvm::StringRef step :
       llvm::ArrayRef(steps).drop_front().drop_back(term.query == Query::Attr ? 1 : 0))
    if (!isPlace(step) || step.ends_with("s"))
      reject(
          place,
          fmt::format(
              "in `{}`, a step after the first is a place, such as `in0` or `out0`, and not `{}`",
              term.name, step));
}

void ConstraintReader::checkName(const Term &term, const toml::node &place,
                                 llvm::StringRef op) const {
  if (term.name.contains('.'))
    return checkPath(term, place, op);
  const bool isOperand = !llvm::is_contained(
      {Query::Attr, Query::Captured, Query::Typed, Query::Forwards}, term.query);
  const bool mayBeAttribute =
      llvm::is_contained({Query::Value, Query::Has, Query::Constant, Query::Sized, Query::Stored},
                         term.query) ||
      !isOperand;
  if ((isOperand && isPlace(term.name)) || (mayBeAttribute && hasVendorPrefix(term.name)))
    return;
  std::vector<std::string> names = lexicon->operandsOf(op);
  if (names.empty()) {
    if (!mayBeAttribute)
      reject(place, fmt::format("`{}` has no schema to name an operand `{}`; write `in0`, `out0` "
                                "and so on",
                                op, term.name));
    return;
  }
  if (!isOperand)
    names.clear();
  if (mayBeAttribute)
    llvm::append_range(names, lexicon->attributesOf(op));
  if (!llvm::is_contained(names, term.name))
    reject(place, fmt::format("{}: {}", op,
                              llvm::toString(unknownName(isOperand ? "operand" : "attribute",
                                                         term.name, names))));
}

void ConstraintReader::checkExpression(llvm::StringRef text, const toml::node &place,
                                       const Constraint &constraint) const {
  llvm::BumpPtrAllocator arena;
  llvm::Expected<const Term *> root = limits::parse(text, arena);
  if (!root)
    reject(place, fmt::format("in `{}{}`: {}", text.take_front(60), text.size() > 60 ? "..." : "",
                              llvm::toString(root.takeError())));
  if (!lexicon)
    return;
  walk(**root, [&](const Term &term) {
    if (term.kind == Term::Ask && term.query < Query::Op)
      for (const std::string &op :
           constraint.ops.empty() ? std::vector<std::string>{"*"} : constraint.ops)
        checkName(term, place, op);
    if (term.kind >= Term::Equal && term.kind <= Term::NotIn)
      for (size_t side : {0, 1})
        if (const Term &asked = *term.operands[side]; asked.kind == Term::Ask)
          checkAnswer(asked.query, term.operands[1 - side]->literal, place);
    return true;
  });
}

void ConstraintReader::add(Test test, const toml::node &place, Constraint &constraint) const {
  if (!llvm::all_of(test.name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    reject(place, fmt::format("`{}` is not the name of an operand or attribute", test.name));
  checkExpression(test.expression, place, constraint);
  constraint.tests.push_back(std::move(test));
}

void ConstraintReader::readOperandTests(const Fields &fact, Constraint &constraint) const {
  auto addChoices = [&](std::string_view key, Test::Kind kind, llvm::StringRef query,
                        llvm::StringRef verb) {
    for (const auto &[name, node] : fact.optionalTable(key)) {
      const auto [words, list] = choicesOf(node);
      add({kind, std::string(name), fmt::format("{}({}) in {}", query, name.str(), list),
           fmt::format("{} to {} {}", operandWording(name.str()), verb, words)},
          node, constraint);
    }
  };
  auto addFlags = [&](std::string_view key, Test::Kind kind, llvm::StringRef what) {
    for (const std::string &name : fact.optionalTexts(key))
      add({kind, name, fmt::format("{}({})", key, name),
           fmt::format("{} to be {}", operandWording(name), what)},
          fact[key], constraint);
  };
  addChoices("dtypes", Test::DTypes, "dtype", "be");
  for (const auto &[name, node] : fact.optionalTable("rank"))
    add({Test::Rank, std::string(name), inRange(fmt::format("rank({})", name.str()), rangeOf(node)),
         fmt::format("{} to have rank {}", operandWording(name.str()),
                     rangeWording(rangeOf(node)))},
        node, constraint);
  addFlags("constant", Test::Constant, "constant");
  addFlags("stored", Test::Stored, "an initializer");
  addChoices("producer", Test::Producer, "producer", "come from");
  addChoices("consumers", Test::Consumers, "consumers", "go to");
}

void ConstraintReader::readAttributeTests(const Fields &fact, Constraint &constraint) const {
  for (const auto &[key, node] : fact.optionalTable("attr")) {
    const Fields test(node, {"in", "range"});
    const std::string name(key.str());
    const std::string term = fmt::format("attr({})", name);
    if (test.has("range"))
      add({Test::Attr, name, inRange(term, rangeOf<double>(test["range"])),
           fmt::format("`{}` to be {}", name, rangeWording(rangeOf<double>(test["range"])))},
          node, constraint);
    if (test.has("in") || !test.has("range")) {
      const auto [words, list] = choicesOf(test["in"]);
      add({Test::Attr, name, fmt::format("{} in {}", term, list),
           fmt::format("`{}` to be {}", name, words)},
          node, constraint);
    }
  }
}

Constraint ConstraintReader::read(const toml::node &node) const {
  const Fields fact(node, {"ops", "except-ops", "when", "versions", "dtypes", "rank", "constant",
                           "stored", "attr", "producer", "consumers", "require", "effect",
                           "message", "help", "source"});
  Constraint constraint{.when = fact.optionalText("when"),
                        .message = fact.optionalText("message"),
                        .help = fact.optionalText("help")};
  if (fact.texts("ops").empty())
    reject(fact["ops"], "expected at least one operator, or \"*\" for all");
  if (fact.texts("ops") != std::vector<std::string>{"*"})
    constraint.ops = operators(fact["ops"]);
  if (fact.has("except-ops"))
    constraint.exceptOps = operators(fact["except-ops"]);
  if (fact.has("when"))
    checkExpression(constraint.when, fact["when"], constraint);

  if (fact.has("versions"))
    constraint.versions = fact.range("versions");
  readOperandTests(fact, constraint);
  readAttributeTests(fact, constraint);
  auto require = [&](const toml::node &item) {
    add({.expression = valueOf<std::string>(item, "a string")}, item, constraint);
  };
  if (fact.has("require") && !fact["require"].is_array())
    require(fact["require"]);
  else
    llvm::for_each(fact.optionalArray("require"), require);

  if (fact.has("effect"))
    constraint.effect = fact.choice<Effect>("effect", effectNames);
  if (constraint.effect == Effect::Accepts)
    reject(fact["effect"],
           "a constraint that accepts does nothing; `operators.lifts` removes those "
           "of the extended stack");
  if (constraint.tests.empty() && constraint.message.empty())
    reject(node, "a constraint with no test needs a `message`");
  constraint.source = sources.citedBy(fact, constraint.effect);
  return constraint;
}

} // namespace tidy::toml_file
