#include "lint/support/Text.h"
#include "passes/graph/support/NodeSubject.h"
#include "tools/tensor-tidy/Listing.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace tidy {
namespace {

using llvm::json::OStream;
using Names = std::vector<std::string>;

llvm::StringRef nameOf(Effect effect) { return effectNames[static_cast<size_t>(effect)]; }

std::string titleOf(const Target &target) {
  return (target.chip.title.empty() ? "" : target.chip.title + ", with ") + target.stack->release();
}

/// A node of which nothing is known, but that it works on data.
class AnyNode : public limits::Subject {
public:
  limits::Value ask(limits::Query query, llvm::StringRef name) override {
    const bool isAboutData =
        name == "out0" && (query == limits::Query::Sized || query == limits::Query::Constant);
    return isAboutData ? limits::Value::condition(false) : limits::Value::unknown();
  }
};

/// A constraint that every such node breaks says what a list would.
Support supportUnderLimits(const Stack &stack, llvm::StringRef op) {
  Support support = Support::Supported;
  AnyNode node;
  for (const Constraint *constraint : stack.constraintsOn(op))
    if (const auto violation =
            findViolation(*constraint, versionsOf("", op).back().sinceVersion, node);
        violation && violation->isCertain && !constraint->versions) {
      const Effect effect = stack.effectOf(*violation);
      if (effect == Effect::Refuses || effect == Effect::FallsBack)
        return Support::Missing;
      support = effect == Effect::Unknown ? Support::Unknown : support;
    }
  return support;
}

/// ONNX's standard operators, by what a stack says of their usual form: rank 4, and defaults.
struct Coverage {
  explicit Coverage(const Stack &stack) {
    for (const std::string &op : onnxLexicon().operators()) {
      auto fallbackOf = [&](llvm::StringRef name) -> std::optional<std::string> {
        for (const AttributeSchema &attribute : versionsOf("", op).back().attributes)
          if (name == llvm::StringRef(attribute.name))
            return std::string(attribute.fallback);
        return std::nullopt;
      };
      Support support = stack.judge({op, true, 4, fallbackOf}).support;
      if (support == Support::Supported)
        support = supportUnderLimits(stack, op);
      operators[static_cast<size_t>(support)].push_back(op);
      if (support == Support::Supported &&
          llvm::any_of(stack.constraintsOn(op), [&](const Constraint *constraint) {
            return !constraint->ops.empty() && stack.effectOf({constraint}) > Effect::Advises;
          }))
        limited.push_back(op);
    }
  }

  size_t known() const { return operators[0].size() + operators[1].size(); }
  size_t total() const { return known() + operators[2].size(); }

  std::array<Names, supportNames.size()> operators;
  /// Those of the supported that have a constraint of their own.
  Names limited;
};

/// The levels of the stack's facts, with that of the most facts first.
Names evidenceOf(const Stack &stack) {
  llvm::StringMap<size_t> facts;
  for (const Behaviour &behaviour : stack.behaviours)
    ++facts[behaviour.source.evidence];
  for (const DTypeRule &rule : stack.dtypes)
    ++facts[rule.behaviour.source.evidence];
  for (const Layer &layer : stack.layers) {
    for (const OperatorList &list : layer.table->lists)
      facts[list.source.evidence] += list.names.size();
    for (const Constraint &constraint : layer.table->constraints)
      facts[constraint.source.evidence] += layer.hasOnlyLists ? 0 : 1;
  }
  Names levels;
  for (llvm::StringRef level : evidenceLevels)
    if (facts.lookup(level) > 0)
      levels.push_back(level.str());
  llvm::stable_sort(levels, [&](const auto &a, const auto &b) { return facts[a] > facts[b]; });
  return levels;
}

std::string coverageOf(const Stack &stack) {
  if (!stack.hasLists())
    return stack.vocabulary == Vocabulary::Any ? "needs no list" : "no list known";
  const Coverage coverage(stack);
  return fmt::format("{} of {}", coverage.known(), coverage.total());
}

void listTargets(llvm::ArrayRef<Target> targets, llvm::raw_ostream &out) {
  constexpr std::string_view row = "{:<31}{:<13}{:<16}{:>6}  {:<13}{}\n";
  out << fmt::format(row, "Target", "Version", "Operators", "Limits", "Evidence", "Chip");
  for (const Target &target : targets) {
    const Stack &stack = *target.stack;
    const Names evidence = evidenceOf(stack);
    out << fmt::format(row, target.name, stack.version.empty() ? "-" : stack.version + " ",
                       coverageOf(stack), stack.constraintCount(),
                       evidence.empty() ? "none" : evidence.front(),
                       (target.chip.title.empty() ? stack.title : target.chip.title) +
                           (stack.deprecation ? " (deprecated stack)" : ""));
  }
  out << "\nOperators: how many of ONNX's are known to be supported or missing. Evidence: what "
         "most of the target's facts rest on.\nA chip's name alone means its first stack, unless "
         "the code uses another. "
         "`tensor-tidy targets NAME` shows one in full.\n";
}

/// Every line passes through here, since a user's file may hold anything.
class TargetPage {
public:
  TargetPage(const Target &target, llvm::raw_ostream &out)
      : target(target), stack(*target.stack), out(out) {}

  void write() {
    line("{}: {}", target.name, titleOf(target));
    if (stack.deprecation)
      line("deprecated: {} {}", stack.deprecation->reason, cite(stack.deprecation->source));
    heading("Hardware", !target.chip.hardware.empty());
    for (const Figure &figure : target.chip.hardware)
      line("  {:<22} {:<8g} {}", figure.key, figure.value, cite(figure.source));
    heading("Dollars for a chip and hour", target.chip.price.has_value());
    if (const std::optional<Price> &price = target.chip.price) {
      for (auto [plan, dollars] : llvm::zip(planNames, price->dollarsPerHour))
        if (dollars > 0)
          line("  {:<22} {:<8g} {}", plan, dollars, cite(price->source));
      if (!price->date.empty())
        line("  {:<22} {}", "as of " + price->date, price->offer);
    }
    heading("Behaviour", true);
    for (auto [name, behaviour] : llvm::zip(situationNames, stack.behaviours))
      line("  {:<22} {}: {}", name, nameOf(behaviour.effect), behaviour.cost);
    if (const Behaviour &upload = stack.onUpload; upload.effect != Effect::Accepts)
      line("  {:<22} {}: {}", "host-upload", nameOf(upload.effect), upload.cost);
    heading("Under torch.compile", !stack.whenCompiled.empty());
    for (auto [name, eager, compiled] :
         llvm::zip(situationNames, stack.behaviours, stack.whenCompiled))
      if (compiled.effect != eager.effect || compiled.cost != eager.cost)
        line("  {:<22} {}: {}", name, nameOf(compiled.effect), compiled.cost);
    heading("Element types", !stack.dtypes.empty());
    for (const DTypeRule &rule : stack.dtypes)
      line("  {:<22} {}: {}", llvm::join(rule.names, ", "), nameOf(rule.behaviour.effect),
           rule.behaviour.cost);
    heading("Files", stack.maxFileBytes || stack.maxIrVersion);
    if (const std::optional<FileLimit> &limit = stack.maxFileBytes)
      line("  at most {} bytes, without external data {}", limit->most, cite(limit->source));
    if (const std::optional<FileLimit> &limit = stack.maxIrVersion)
      line("  IR version {} or older {}", limit->most, cite(limit->source));
    writeOperators();
    heading("Limits", stack.constraintCount() > 0);
    for (const Layer &layer : stack.layers)
      for (const Constraint &constraint : layer.table->constraints)
        if (!layer.hasOnlyLists)
          writeConstraint(constraint, layer);
    for (const Source &source : stack.sources)
      cite(source);
    heading("Sources", !cited.empty());
    for (auto [index, source] : llvm::enumerate(cited))
      line("  {:<5}{:<12} {}", fmt::format("[{}]", index + 1), source.evidence, source.ref);
  }

private:
  template <typename... Args>
  void line(fmt::format_string<Args...> pattern, Args &&...args) {
    out << llvm::StringRef(printable(fmt::format(pattern, std::forward<Args>(args)...))).rtrim()
        << '\n';
  }

  void heading(llvm::StringRef text, bool isNeeded) {
    if (isNeeded)
      out << '\n' << text << '\n';
  }

  std::string cite(const Source &source) {
    if (source.ref.empty())
      return "";
    if (!llvm::is_contained(cited, source))
      cited.push_back(source);
    return fmt::format("[{}]", llvm::find(cited, source) - cited.begin() + 1);
  }

  void writeNames(llvm::StringRef indent, const auto &names) {
    constexpr size_t lineWidth = 96;
    std::string row;
    for (const std::string &name : names) {
      if (row.size() + name.size() >= lineWidth)
        line("{}{}", indent, std::exchange(row, ""));
      row += name + " ";
    }
    if (!row.empty())
      line("{}{}", indent, row);
  }

  void writeOperators() {
    heading("Operators", true);
    if (!stack.standsFor.empty())
      line("  a model stands for the {} program that it was exported from", stack.standsFor);
    if (stack.opsets)
      line("  opsets {} to {}", stack.opsets->oldest, stack.opsets->newest);
    line("  {}{}", coverageOf(stack),
         stack.hasLists() ? " of ONNX's standard operators have a verdict" : "");
    for (Support support : {Support::Supported, Support::Missing, Support::Unknown}) {
      std::set<std::string> names;
      for (const Layer &layer : stack.layers)
        for (llvm::StringRef name : layer.table->listOf.keys())
          if (stack.listOf(name)->support == support)
            names.insert(name.str());
      if (!stack.hasLists() && names.empty())
        continue;
      line("  {}: {}{}", supportNames[static_cast<size_t>(support)], names.size(),
           support == stack.unlisted ? ", and any that is not listed" : "");
      if (support != Support::Supported)
        writeNames("    ", names);
    }
  }

  void writeConstraint(const Constraint &constraint, const Layer &layer) {
    Names ops = constraint.ops;
    llvm::erase_if(ops,
                   [&](const std::string &op) { return llvm::is_contained(layer.lifted, op); });
    if (constraint.ops.empty()) {
      ops = {constraint.exceptOps.empty() && layer.lifted.empty() ? "every operator"
                                                                  : "every operator but"};
      llvm::append_range(ops, llvm::concat<const std::string>(constraint.exceptOps, layer.lifted));
    }
    if (ops.empty())
      return;
    writeNames("  ", ops);
    if (constraint.versions)
      line("      in versions {} to {}", constraint.versions->first, constraint.versions->second);
    if (!constraint.when.empty())
      line("      when {}", constraint.when);
    for (const Test &test : constraint.tests)
      line("      needs {}", test.wording.empty() ? test.expression : test.wording);
    line("      {}{}{}{} {}", constraint.tests.empty() ? "" : "else ",
         nameOf(stack.effectOf({&constraint})), constraint.message.empty() ? "" : ": ",
         constraint.message, cite(constraint.source));
  }

  const Target &target;
  const Stack &stack;
  llvm::raw_ostream &out;
  std::vector<Source> cited;
};

void writeCoverage(OStream &json, const Stack &stack, bool namesOperators) {
  const Coverage coverage(stack);
  auto writeGroups = [&](auto valueOf) {
    for (auto [name, operators] : llvm::zip(supportNames, coverage.operators))
      json.attribute(name, valueOf(operators));
    json.attribute("limited", valueOf(coverage.limited));
  };
  json.attributeObject("coverage",
                       [&] { writeGroups([](const Names &names) { return names.size(); }); });
  if (namesOperators)
    json.attributeObject("operators", [&] {
      writeGroups([](const Names &names) { return llvm::json::Array(names); });
    });
}

void writeTarget(OStream &json, const Target &target, bool namesOperators) {
  const Stack &stack = *target.stack;
  json.attribute("target", validUtf8(target.name));
  json.attribute("title", titleOf(target));
  json.attribute("stack", stack.title);
  if (!stack.version.empty())
    json.attribute("version", stack.version);
  if (stack.deprecation)
    json.attribute("deprecated", stack.deprecation->reason);
  json.attribute("vocabulary", vocabularyNames[static_cast<size_t>(stack.vocabulary)]);
  if (!stack.standsFor.empty())
    json.attribute("stands_for", stack.standsFor);
  if (stack.opsets)
    json.attribute("opsets", llvm::json::Array{stack.opsets->oldest, stack.opsets->newest});
  json.attribute("evidence", evidenceOf(stack));
  json.attribute("constraints", stack.constraintCount());
  if (stack.hasLists())
    writeCoverage(json, stack, namesOperators);
  json.attributeObject("behaviour", [&] {
    for (auto [name, behaviour] : llvm::zip(situationNames, stack.behaviours))
      json.attribute(name, nameOf(behaviour.effect));
  });
  if (!stack.whenCompiled.empty())
    json.attributeObject("compiled", [&] {
      for (auto [name, behaviour] : llvm::zip(situationNames, stack.whenCompiled))
        json.attribute(name, nameOf(behaviour.effect));
    });
  if (!target.chip.hardware.empty())
    json.attributeObject("hardware", [&] {
      for (const auto &[key, value, source] : target.chip.hardware)
        json.attribute(key, llvm::json::Object{{"value", value},
                                               {"ref", source.ref},
                                               {"evidence", source.evidence}});
    });
  if (const std::optional<Price> &price = target.chip.price)
    json.attributeObject("price", [&] {
      for (auto [plan, dollars] : llvm::zip(planNames, price->dollarsPerHour))
        if (dollars > 0)
          json.attribute(plan, dollars);
      json.attribute("date", price->date);
      json.attribute("offer", price->offer);
      json.attribute("ref", validUtf8(price->source.ref));
      json.attribute("evidence", price->source.evidence);
    });
  json.attributeArray("sources", [&] {
    for (const Source &source : stack.sources)
      json.value(llvm::json::Object{{"ref", source.ref}, {"evidence", source.evidence}});
  });
}

} // namespace

llvm::Expected<ExitCode> runTargets(Options &options) {
  const bool isList =
      options.name.empty() || llvm::StringRef(options.name).equals_insensitive(everyTarget);
  llvm::Expected<std::vector<Target>> targets =
      loadTargets(isList ? everyTarget.str() : options.name, &onnxLexicon());
  if (!targets)
    return targets.takeError();
  return show(options, [&](llvm::raw_ostream &out) {
    if (options.format == "json")
      writeJsonList(out, "targets", *targets, [&](OStream &json, const Target &target) {
        writeTarget(json, target, !isList);
      });
    else if (isList)
      listTargets(*targets, out);
    else
      TargetPage(targets->front(), out).write();
  });
}

} // namespace tidy
