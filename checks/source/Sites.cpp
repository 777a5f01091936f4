#include "checks/source/Sites.h"

#include "lint/support/Text.h"
#include "lint/targets/TorchFunctions.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

bool isMemberOfSelf(const Node &node) {
  return node.is(Kind::Attribute) && node[0].is(Kind::Name) &&
         isOneOf(node[0].word(), {"self", "this"});
}

/// Writes out a tree without what a rename or a formatter changes.
class Outline {
public:
  /// The operations alone: `a.b.sum(dim=1).item()` is `x.sum().item()`.
  static uint32_t ofFault(const Unit &unit, const Node &node) {
    return std::max(1U, hashOfName(Outline(unit, node, Style::Plain).text));
  }

  /// The same, with the value in place of a variable that the statement before has set.
  static uint32_t ofInlinedFault(const Unit &unit, const Node &node) {
    return std::max(1U, hashOfName(Outline(unit, node, Style::Inlined).text));
  }

  /// With arguments, literals and attributes too, or unrelated statements would look alike.
  static uint16_t ofStatement(const Unit &unit, const Node &node) {
    return hashOfName(Outline(unit, node, Style::Detailed).text);
  }

private:
  enum class Style : uint8_t { Plain, Inlined, Detailed };

  Outline(const Unit &unit, const Node &top, Style style)
      : unit(unit), top(top), hasDetail(style == Style::Detailed),
        before(style == Style::Inlined ? neighbourOf(statementOf(top), -1) : absent()) {
    add(top);
  }

  /// Empty for what the project has named itself, and so may rename.
  std::string nameOf(const Node &node) const {
    std::string path = unit.pathOf(node);
    if (node.is(Kind::Library) || frameworkOf(path) != Framework::None ||
        roleOf(path) != Role::None)
      return path;
    const bool isCalled = callOf(node).exists();
    if (node.is(Kind::Name))
      return isCalled && node.link == 0 ? node.word().str() : "";
    if (isMemberOfSelf(node))
      return "";
    const bool isMethodOfTensors = &torchFunction(node.word()) != &torchFunction("");
    return hasDetail || (isCalled && (isMethodOfTensors || &node.up() == &top)) ? node.word().str()
                                                                                : "";
  }

  std::string markOf(const Node &node) const {
    switch (node.kind) {
    case Kind::Name:
    case Kind::Attribute:
    case Kind::Library:
      return nameOf(node) + (hasDetail ? "$" : "");
    case Kind::Call:
      return "call";
    case Kind::Subscript:
      // `batch["loss"]` is as much a name as `batch.loss`.
      return node[1].is(Kind::String) && !hasDetail ? "" : "index";
    case Kind::Not:
      return "not";
    case Kind::Conditional:
    case Kind::If:
      return "if";
    case Kind::For:
    case Kind::While:
    case Kind::Comprehension:
      return "loop";
    case Kind::Binary:
    case Kind::Boolean:
    case Kind::Compare:
    case Kind::AugAssign:
      return node.word().str();
    case Kind::Number:
    case Kind::Constant:
    case Kind::Keyword:
    case Kind::String:
      // The text of an f-string names variables.
      return hasDetail && (node.count == 0 || node.is(Kind::Keyword)) ? node.word().lower() : "";
    case Kind::Assign:
      return hasDetail ? "=" : "";
    case Kind::Return:
      return hasDetail ? "return" : "";
    default:
      return "";
    }
  }

  void add(const Node &node) {
    // Of a loop or a definition, only the head.
    if (nodesLeft == 0 || (node.is(Kind::Block) && &node != &top))
      return;
    --nodesLeft;
    const Node &setting = before.is(Kind::Statement) ? before[0] : before;
    if (node.is(Kind::Name) && setting.is(Kind::Assign) && areSame(setting[0], node) &&
        top.contains(node))
      return add(setting[1]);
    const std::string mark = markOf(node);
    text += mark.empty() ? "" : mark + "(";
    // `F.relu` and `torch.nn.functional.relu` are one name.
    if (!node.is(Kind::Attribute) || unit.pathOf(node).empty())
      for (const Node &child : node.children())
        if (!child.is(Kind::If) && (hasDetail || !child.is(Kind::Keyword)))
          add(child);
    text += mark.empty() ? "" : ")";
  }

  const Unit &unit;
  const Node &top;
  const bool hasDetail;
  const Node &before;
  std::string text;
  /// One statement may be as long as the file, with a finding on each line.
  unsigned nodesLeft = 500;
};

/// The `if`, loop or `with` around a statement, within its function; else an absent node.
const Node &statementAround(const Node &statement) {
  const Node &owner = statement.up().up();
  return !owner.exists() || owner.is(Kind::Function, Kind::Class) ? absent() : statementOf(owner);
}

const Node &statementBefore(const Node &statement) {
  const Node &before = neighbourOf(statement, -1);
  return before.exists() ? before : statementAround(statement);
}

const Node &statementAfter(const Node &statement) {
  for (const Node &part : statement.children())
    if (part.is(Kind::Block) && part.count > 0 && !statement.is(Kind::Function, Kind::Class))
      return part[0];
  const Node *outer = &statement;
  while (outer->exists() && !neighbourOf(*outer, 1).exists())
    outer = &statementAround(*outer);
  return neighbourOf(*outer, 1);
}

std::vector<uint16_t> contextOf(const Unit &unit, const Node &node) {
  const Node &own = statementOf(node);
  std::vector<uint16_t> context = {Outline::ofStatement(unit, own)};
  for (auto *step : {statementBefore, statementAfter}) {
    const Node *near = &step(own);
    for (size_t left = statementsInContext / 2; left > 0 && near->exists();
         --left, near = &step(*near))
      context.push_back(Outline::ofStatement(unit, *near));
  }
  return context;
}

/// `about` keeps two missing operators or types apart, although they are given the same.
void addOperands(const Unit &unit, const Node &node, StringRef about,
                 std::vector<uint16_t> &hashes) {
  if (hashes.size() == statementsInContext || node.is(Kind::Block) || !unit.pathOf(node).empty())
    return;
  if ((node.is(Kind::Name) || isMemberOfSelf(node)) && !callOf(node).exists()) {
    if (const uint16_t hash = hashOfName((about + node.word()).str());
        !llvm::is_contained(hashes, hash))
      hashes.push_back(hash);
  } else if (!isMemberOfSelf(node)) {
    for (const Node &child : node.children())
      addOperands(unit, child, about, hashes);
  }
}

/// What an edit of the fault is likely to leave, in one form or another.
std::vector<uint16_t> operandsOf(const Unit &unit, const Diagnosis &diagnosis) {
  const Node &node = *diagnosis.node;
  const Finding &finding = diagnosis.finding;
  const std::string about = finding.op + finding.subject;
  std::vector<uint16_t> hashes;
  auto add = [&](const std::string &text) {
    if (const uint16_t hash = hashOfName(about + text); !llvm::is_contained(hashes, hash))
      hashes.push_back(hash);
  };
  add(std::to_string(Outline::ofFault(unit, node)));
  add(std::to_string(Outline::ofInlinedFault(unit, node)));
  // A fixed device, say, has many spellings and one message.
  if (finding.chain.empty())
    add(finding.message);
  else if (node.is(Kind::Call) && !unit.pathOf(node[0]).empty())
    add(unit.pathOf(node[0]));
  addOperands(unit, node, about, hashes);
  return hashes;
}

StringRef functionAround(const Unit &unit, const Node &node) {
  const Scope *scope = &unit.around(node);
  while (unit.language == Language::Cxx && scope->isClass())
    scope = scope->parent;
  return scope->qualifiedName;
}

CallersByName findCallers(const Unit &unit) {
  CallersByName callers;
  for (const Node &call : unit.nodes)
    if (call.is(Kind::Call) && call.up().exists() &&
        (call[0].is(Kind::Name) || isMemberOfSelf(call[0])))
      callers[call.calleeName()].insert(hashOfName(functionAround(unit, call)));
  return callers;
}

} // namespace

FaultSite SiteFinder::siteOf(const Analysis &analysis, const Diagnosis &diagnosis) {
  const Node &node = *diagnosis.node;
  const Reach *reach = diagnosis.reach;
  const Unit &unit = analysis.unit;
  // Of a loop or a definition, only the head.
  const char *end = node.end();
  if (const auto *body =
          llvm::find_if(node.children(), [](const Node &part) { return part.is(Kind::Block); });
      body != node.children().end())
    end = body == node.children().begin() ? node.start : std::max(node.start, body[-1].end());
  const StringRef function = functionAround(unit, node);
  FaultSite site{validUtf8(codePlace(function, unit.source->text(), unit.offsetOf(node.start),
                                     unit.offsetOf(end))),
                 validUtf8(function), Outline::ofFault(unit, node), contextOf(unit, node)};
  site.operands = operandsOf(unit, diagnosis);
  for (const Spot &call : reach ? ArrayRef(reach->calls) : ArrayRef<Spot>())
    site.callers.push_back(hashOfName(
        functionAround(analysis.program.find(call.module)->unit(), analysis.program.nodeAt(call))));
  // Code that runs only once has no way from a step, so its callers are looked for by name.
  if (!callersByName)
    callersByName = findCallers(unit);
  if (const auto callers = callersByName->find(unit.around(node).name());
      callers != callersByName->end() && !function.empty())
    llvm::append_range(site.callers, callers->second);
  return site;
}

FaultSite siteOfGap(const Unit &unit, unsigned offset, StringRef why) {
  const uint32_t shape = std::max(1U, hashOfName(why));
  return {.place = codePlace("", unit.source->text(), offset, offset),
          .shape = shape,
          .context = {static_cast<uint16_t>(shape)}};
}

} // namespace tidy::source
