#include "checks/graph/ExplainLimit.h"

#include "checks/graph/Explain.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

using limits::Query;
using limits::Term;

/// A longer expression gets a line of its own.
constexpr size_t maxQuotedInHeadline = 60;
constexpr size_t maxValuesShown = 4;

class ViolationWriter {
public:
  ViolationWriter(const ShapeAnalysis &analysis, const Violation &violation, ir::NodeOp node)
      : analysis(analysis), violation(violation), subject(analysis, node) {}

  /// "`x` has rank 6", for the operand that fails a plain test.
  std::string offenderOf(const Test &test) {

    if (test.kind == Test::Attr)
      return "it is " + subject.ask(Query::Attr, test.name).str();
    std::string text = "that is not known";
    for (mlir::Value operand : subject.operandsNamed(test.name)) {
      subject.focusOn(operand);
      const limits::Truth holds =
          decide(limits::parsed(test.expression), subject, limits::IfAbsent::Holds);
      if (holds == limits::Truth::True)
        continue;
      shown = {};
      shown.insert(operand);
      if (holds == limits::Truth::False) {
        text = fmt::format("`{}` {}", ir::nameOf(operand), stateOf(test.kind, operand));
        break;
      }
    }
    subject.focusOn(nullptr);
    return text;
  }

  /// "`value(K)` is 4096", for each thing that an expression asks about.
  std::string valuesIn(llvm::StringRef expression) {
    std::vector<std::string> parts;
    walk(limits::parsed(expression), [&](const Term &term) {
      if (term.spelling.empty())
        return true;
      const Term &asked = term.kind == Term::Dim ? *term.operands.front() : term;
      shown.insert_range(subject.operandsNamed(asked.name));
      const std::string value = valueOf(term, asked);
      const std::string part = fmt::format("`{}` is {}", spelled(term.spelling), value);
      if (!value.empty() && !llvm::is_contained(parts, part))
        parts.push_back(part);
      return false;
    });
    parts.resize(std::min(parts.size(), maxValuesShown));
    return llvm::join(parts, ", ");
  }

  void write(Effect effect, Finding &finding) {
    const Test *test = violation.test;
    const std::string &when = violation.constraint->when;
    const std::string op = "`" + subject.node.getQualifiedType() + "`";
    if (!test) {
      finding.message = fmt::format("{} {}", op, verbFor(effect));
      if (effect > Effect::Advises)
        finding.message += ": " + violation.constraint->message;
    } else if (test->kind != Test::Require) {
      finding.message = fmt::format("{} needs {}, but {}", op, test->wording, offenderOf(*test));
    } else if (leadsWithMessage(violation)) {
      finding.message = fmt::format("{} is outside a limit: {}", op, violation.constraint->message);
      finding.chain.push_back({"limit", spelled(test->expression)});
      finding.chain.push_back({"here", valuesIn(test->expression)});
    } else if (const std::string values = valuesIn(test->expression);
               test->expression.size() <= maxQuotedInHeadline) {
      finding.message = fmt::format("{} needs `{}`{}{}", op, spelled(test->expression),
                                    values.empty()        ? ""
                                    : violation.isCertain ? ", but "
                                                          : ", and ",
                                    values);
    } else {
      finding.message = fmt::format("{} {} outside a limit: {}", op,
                                    violation.isCertain ? "is" : "may be", values);
      finding.chain.push_back({"limit", spelled(test->expression)});
    }
    if (!when.empty())
      finding.chain.push_back({"when", spelled(when)});
    if (const std::string values = test || when.empty() ? "" : valuesIn(when); !values.empty())
      finding.chain.push_back({"here", values});
    for (mlir::Value operand : shown.getArrayRef().take_front(maxValuesShown))
      finding.chain.push_back(
          {operand.getDefiningOp() == subject.node.getOperation() ? "output" : "input",
           valueText(analysis, operand)});
  }

private:
  /// On one line, and with the schema's name for an operand that is given by its place.
  std::string spelled(llvm::StringRef expression) const {
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(expression, words);
    std::string text = llvm::join(words, " ");
    auto rename = [&](llvm::StringRef side, llvm::ArrayRef<Formal> formals, size_t most) {
      // The name of a variadic operand would stand for all of its tensors.
      for (auto [index, formal] : llvm::enumerate(formals.drop_back(most > formals.size() ? 1 : 0)))
        for (char next : {')', ','})
          for (size_t at = 0; (at = text.find(fmt::format("({}{}{}", side, index, next), at)) !=
                              std::string::npos;)
            text.replace(++at, side.size() + std::to_string(index).size(), formal.name);
    };
    if (subject.schema) {
      rename("in", subject.schema->inputs, subject.schema->maxInputs);
      rename("out", subject.schema->outputs, subject.schema->maxOutputs);
    }
    return text;
  }

  /// Empty for what is absent.
  std::string valueOf(const Term &term, const Term &asked) {
    if (term.spelling.starts_with("len"))
      return std::to_string(subject.operandsNamed(term.name).size());
    const limits::Value value = evaluate(term, subject);
    if (asked.query >= Query::Has && asked.query <= Query::Static && value.isExact())
      return value.low == 0 ? "false" : "true";
    if (asked.query == Query::Value && value.items.size() == 1)
      return value.items.front().str();
    return value.kind == limits::Value::Absent ? "" : value.str();
  }

  llvm::StringRef verbFor(Effect effect) const {
    if (!violation.isCertain)
      return "may be outside a limit";
    if (effect == Effect::ChangesMeaning)
      return "does not keep its meaning";
    if (effect <= Effect::Advises)
      return "is supported with a caveat";
    return effect == Effect::Unknown ? "is not known to be supported" : "is not supported";
  }

  std::string stateOf(Test::Kind kind, mlir::Value operand) {
    switch (kind) {
    case Test::DTypes:
      return "is " + subject.ask(Query::DType, "").str();
    case Test::Rank:
      return "has rank " + subject.ask(Query::Rank, "").str();
    case Test::Producer:
      return "comes from " + subject.ask(Query::Producer, "").str();
    case Test::Consumers:
      return "goes to " + llvm::StringRef(subject.ask(Query::Consumers, "").str()).trim("[]").str();
    default:
      if (isa<mlir::BlockArgument>(operand))
        return "is an input";
      if (kind == Test::Stored)
        return "is computed";
      return analysis.factOf(operand)->dependence.followsData() ? "depends on the inputs' values"
                                                                : "depends on a free size";
    }
  }

  const ShapeAnalysis &analysis;
  const Violation &violation;
  NodeSubject subject;
  llvm::SetVector<mlir::Value> shown;
};

std::string nextStepFor(const ShapeAnalysis &analysis, const Violation &violation, Effect effect) {
  if (!violation.isCertain &&
      (violation.constraint->help.empty() ||
       llvm::any_of(analysis.dimensions, std::mem_fn(&InputDimension::cause))))
    return "fix the sizes or values that are open, with `--dim`, `--input-shape` or "
           "`--input-value`, and check again";
  if (!violation.constraint->help.empty() || effect <= Effect::Advises)
    return violation.constraint->help;
  if (effect == Effect::Unknown)
    return "compile a model of this one node with the vendor's tools to find out";
  if (!violation.test && violation.constraint->versions && violation.constraint->when.empty())
    return "export the model at another opset";
  switch (violation.test ? violation.test->kind : Test::Require) {

  case Test::DTypes:
    return "cast to one of those types before this node, and back after it";
  case Test::Rank:
    return "merge or split axes with a reshape, so that no tensor here has another rank";
  case Test::Constant:
  case Test::Stored:
    return "make it a constant when you export: fix the sizes that it is made from, and fold the "
           "model's constants";
  default:
    return effect == Effect::ChangesMeaning
               ? "compare the results on the target with the original's, or express it another way"
               : "express it in a form within the limit, or in other operators";
  }
}

} // namespace

Finding explainViolation(const ShapeAnalysis &analysis, const Violation &violation, Effect effect,
                         llvm::ArrayRef<ir::NodeOp> nodes) {
  Finding finding =
      findingAt(isAboutTypes(violation) ? "unsupported-dtype" : "unsupported-op", nodes, "");
  ViolationWriter(analysis, violation, nodes.front()).write(effect, finding);
  placeFault(nodes, violation.test ? violation.test->expression : violation.constraint->message,
             finding);
  finding.affected = countResults(nodes);
  finding.help = nextStepFor(analysis, violation, effect);
  return finding;
}

} // namespace tidy
