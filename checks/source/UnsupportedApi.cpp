#include "checks/source/Examination.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

/// The `try` of an import that may fail; else null.
const Node *fallbackAround(const Node &node) {
  return findAround(node, [&](const Node &above) {
    return above.is(Kind::Try) && above[0].contains(node) && above[1].is(Kind::Handler) &&
           !above[1].last().last().is(Kind::Raise);
  });
}

std::vector<const Node *> generalSeedsOf(const Examination &file) {
  std::vector<const Node *> seeds = file.callsOf({"manual_seed"});
  std::erase_if(seeds, [&](const Node *call) {
    return !isOneOf(file.unit.pathOf((*call)[0]),
                    {"torch.manual_seed", "torch.random.manual_seed"});
  });
  return seeds;
}

/// Whether one of these calls of `torch.manual_seed`, which seeds every native device, gets the
/// same seed.
bool isSeededAnyway(const Unit &unit, const Node &call, ArrayRef<const Node *> seeds) {
  const Scope &scope = unit.around(call);
  return call.up().is(Kind::Statement) && llvm::any_of(seeds, [&](const Node *other) {
           return &unit.around(*other) == &scope && areSame((*other)[1], call[1]) &&
                  statementOf(*other).up().contains(call) &&
                  !findWithin(*scope.node, [&](const Node &change) {
                    return change.is(Kind::Assign, Kind::AugAssign) &&
                           mentions(call[1], change[0]) &&
                           (change.start < call.start) != (change.start < other->start);
                  });
         });
}

class ApiCheck {
public:
  explicit ApiCheck(Examination &file)
      : file(file), analysis(file.analysis), unit(file.unit), backend(*file.backend) {}

  void checkUse(const Node &use) {
    const bool isCalled = callOf(use).exists();
    std::string path = unit.pathOf(use);
    if (path.empty() && isCalled && use.is(Kind::Attribute))
      path = "." + use.word().str();
    // A class that is only tested for does nothing.
    if (path.empty() || use.up().is(Kind::Compare) ||
        isOneOf(use.up().calleeName(), {"isinstance", "hasattr"}) ||
        (use.up().is(Kind::Tuple) && !use.up().up().is(Kind::Class)))
      return;
    const Node &place = isCalled ? use.up() : use;
    for (const FrameworkFacts *facts : {&cudaFacts(), &backend})
      for (const Limit *limit : limitsOn(*facts, path))
        if (limit->arguments.empty())
          checkName(place, path, *limit, *facts);
        else if (isCalled)
          checkArguments(place, *limit, *facts);
  }

  void checkImport(const Node &statement) {
    std::vector<const Node *> idle;
    for (const Node &item : statement.children().drop_front()) {
      const std::string path = pathImportedBy(item);
      if (isUnder(path, "torch.cuda") &&
          llvm::is_contained(analysis.company.passedOn, item[0].word()))
        file.report(
            "unsupported-api", item, fmt::format("other files take `{}` from here", path),
            "import it in each file that uses it, where those uses can be checked and moved",
            onBackends("passed-on"));
      else if (isUnder(path, "torch.cuda") && isIdle(item))
        idle.push_back(&item);
      else
        checkLibrary(statement, item, path);
    }
    if (!idle.empty())
      file.report("unsupported-api", *idle.front(), "nothing here uses this import from CUDA",
                  "remove it", onBackends("idle-import"))
          .makeFix = [&analysis = analysis, &statement, idle] {
        return removeImports(analysis, statement, idle);
      };
  }

private:
  /// That on the name itself, and those on its arguments.
  ArrayRef<const Limit *> limitsOn(const FrameworkFacts &facts, const std::string &path) {
    const auto [entry, isNew] = known.try_emplace({&facts, path});
    if (!isNew)
      return entry->second;
    const Limit *own = limitOn(facts, path);
    for (const Limit &limit : facts.limits)
      if (limit.arguments.empty() ? &limit == own : limit.names.has(path))
        entry->second.push_back(&limit);
    return entry->second;
  }

  bool applies(const Node &place, const Limit &limit, const FrameworkFacts &facts) const {
    return limit.fault.behaviour.effect != Effect::Accepts && !analysis.isKeptToCuda(place) &&
           !(&facts == &cudaFacts() && hasPathFor(unit, place, backend.device, false)) &&
           (limit.unless.empty() || !unit.source->text().contains(limit.unless));
  }

  void checkName(const Node &place, StringRef path, const Limit &limit,
                 const FrameworkFacts &facts) {
    const bool isCudas = isUnder(path, "torch.cuda");
    if (!applies(place, limit, facts) || (isCudas && fallbackAround(place)) ||
        isOneOf(path, {"torch.cuda.set_device", "torch.cuda.current_device"}) ||
        (path == "torch.cuda.device_count" && analysis.cudaTests().isTest(place.up())))
      return;
    if (isCudas && path.contains("manual_seed") && !backend.isXla() &&
        isSeededAnyway(unit, place, seeds)) {
      file.report("unsupported-api", place,
                  "this seeds only CUDA, and `torch.manual_seed` seeds every device", "remove it",
                  onBackends("idle-seed"))
          .makeFix = [&analysis = analysis, &place] { return removeSeed(analysis, place); };
      return;
    }
    const std::string name = path.ltrim('.').str();
    Diagnosis &diagnosis =
        file.report("unsupported-api", place,
                    fmt::format("`{}` {}", name,
                                !limit.message.empty()   ? limit.message
                                : &facts == &cudaFacts() ? "is only for CUDA"
                                                         : "does not work on this stack"),
                    helpFor(limit, path), onBackends(limit.fault));
    if (place.is(Kind::Call))
      diagnosis.makeFix = [&analysis = analysis, &place, &limit, &backend = backend] {
        return moveCall(analysis, place, limit, backend);
      };
  }

  std::string helpFor(const Limit &limit, StringRef path) const {
    const StringRef pattern = backend.counterpartOf(limit);
    if (!limit.help.empty() || pattern.empty())
      return limit.help.empty() ? "remove it, or put it under `if torch.cuda.is_available():`"
                                : limit.help;
    const StringRef before = pattern.split('(').first.split("{name}").first;
    return pattern == dropped
               ? "remove it"
               : fmt::format("use `{}{}`", before, before.ends_with(".") ? lastPartOf(path) : "");
  }

  void checkArguments(const Node &call, const Limit &limit, const FrameworkFacts &facts) {
    const Node *given = llvm::find_if(call.children(), [&](const Node &argument) {
      return argument.is(Kind::Keyword) && limit.arguments.has(argument.word());
    });
    const Node &value = given == call.children().end() ? absent() : (*given)[0];
    const bool isWritten = value.is(Kind::String, Kind::Constant, Kind::Number);
    const bool fits = !value.exists() ? limit.ifAbsent && !call.hasSplat()
                      : limit.values.empty()
                          ? !limit.ifAbsent && !isOneOf(value.word(), {"None", "False"})
                          : isWritten && limit.values.has(value.word());
    if (!fits || !applies(call, limit, facts) || !analysis.cudaTests().guarding(value).empty())
      return;
    file.report("unsupported-api", value.exists() ? *given : call,
                value.exists()
                    ? fmt::format("{} does not work on this stack", quoted(*given, "this argument"))
                    : fmt::format("`{}` needs `{}` on this stack", call.calleeName(),
                                  limit.arguments.words.begin()->first()),
                limit.help, onBackends(limit.fault))
        .makeFix = [&analysis = analysis, &call, &value, &limit, &backend = backend] {
      return moveArgument(analysis, call, value, limit, backend);
    };
  }

  bool isIdle(const Node &item) const {
    const Variable *variable = unit.variableOf(item[0]);
    return variable && variable->name != "torch" &&
           llvm::none_of(unit.nodes,
                         [&](const Node &use) {
                           // An annotation is kept as its text.
                           return use.is(Kind::String) ? use.word() == use.text() &&
                                                             use.word().contains(variable->name)
                                                       : use.is(Kind::Name) && &use != &item[0] &&
                                                             unit.variableOf(use) == variable;
                         }) &&
           !unit.source->text().contains(("-> " + variable->name).str());
  }

  void checkLibrary(const Node &statement, const Node &item, StringRef path) {
    const StringRef package = path.split('.').first;
    const bool isOtherStack = !backend.isXla() && package == "torch_xla";
    if ((!isOtherStack && !among<"cuda-packages">(path)) || analysis.isKeptToCuda(statement) ||
        !analysis.program.findTopLevel(analysis.module.interface.path, package).empty() ||
        !reported.insert(package).second)
      return;
    const bool isOptional =
        fallbackAround(statement) ||
        findAround(statement, [](const Node &above) { return above.is(Kind::If); });
    Diagnosis &diagnosis = file.report(
        "unsupported-api", statement[0].exists() ? statement[0] : item,
        isOtherStack ? "`torch_xla` is another stack"
                     : fmt::format("`{}` is only for CUDA", package == "torch" ? path : package),
        isOtherStack
            ? "take the device from `torch.accelerator`, step and save as on a GPU, and drop "
              "`sync` and `MpDeviceLoader`"
            : "use PyTorch's own operators in its place, or put it under `if "
              "torch.cuda.is_available():`",
        onBackends(isOptional ? "optional-library" : "library"));
    diagnosis.isRemark = isOptional;
  }

  Examination &file;
  const Analysis &analysis;
  const Unit &unit;
  const FrameworkFacts &backend;
  std::map<std::pair<const FrameworkFacts *, std::string>, std::vector<const Limit *>> known;
  const std::vector<const Node *> seeds = generalSeedsOf(file);
  llvm::StringSet<> reported;
};

/// PyTorch/XLA gives a module that is moved new parameters.
void checkLateMoves(Examination &file) {
  std::vector<const Node *> optimizers;
  forEachWithin(file.unit.root(), [&](const Node &call) {
    if (call.is(Kind::Call) && roleOf(file.unit.pathOf(call[0])) == Role::Optimizer)
      optimizers.push_back(&call);
  });
  for (const Node *move : file.callsOf({"to"})) {
    const Scope &scope = file.unit.around(*move);
    const auto found = llvm::find_if(optimizers, [&](const Node *call) {
      return call->end() < move->start && &file.unit.around(*call) == &scope &&
             findWithin(
                 *call,
                 [&](const Node &part) {
                   return part.calleeName() == "parameters" && areSame(part[0][0], (*move)[0][0]);
                 });
    });
    if (found == optimizers.end() || !file.analysis.movesToDevice(*move))
      continue;
    const Node *maker = *found;
    const bool isMovedBefore = findWithin(*scope.node, [&](const Node &other) {
      return other.calleeName() == "to" && other.end() < maker->start &&
             (areSame(other[0][0], (*move)[0][0]) || areSame(other.up()[0], (*move)[0][0]));
    });
    if (!isMovedBefore)
      file.report("unsupported-api", *move, "this module is moved after its optimizer was made",
                  "move it first", onXla("stale-optimizer"));
  }
}

void checkCxx(Examination &file) {
  for (const Node &call : file.unit.nodes) {
    if (call.is(Kind::Function) && call.word() == "main")
      file.report("unsupported-api", call, "this program has no Python to load the backend",
                  "build it as an extension, and call it from Python", onBackends("no-python"))
          .isRemark = true;
    if (callsCudaToolkit(call) && !file.analysis.isKeptToCuda(call))
      file.report("unsupported-api", call, fmt::format("`{}` is only for CUDA", call[0].text()),
                  "use libtorch's own operators, or put it under `if (x.is_cuda())`",
                  onBackends("library"));
    if (!call.is(Kind::Call) || !call[0].is(Kind::Library) ||
        !isUnder(call[0].word(), "torch.cuda"))
      continue;
    const Limit &limit = *limitOn(cudaFacts(), "at::cuda::" + call.calleeName().str());
    if (limit.fault.behaviour.effect == Effect::Accepts || file.analysis.isKeptToCuda(call) ||
        file.analysis.cudaTests().isTest(call.up()))
      continue;
    Diagnosis &diagnosis = file.report(
        "unsupported-api", call, fmt::format("`{}` is only for CUDA", call.calleeName()),
        limit.instead.empty() ? limit.help
                              : fmt::format("use `{}`", StringRef(limit.instead).split('(').first),
        onBackends(limit.fault));
    diagnosis.makeFix = [&] { return moveCall(file.analysis, call, limit, *file.backend); };
  }
}

} // namespace

void checkUnsupportedApi(Examination &file) {
  if (file.analysis.isCxx())
    return checkCxx(file);
  if (file.movesToXla())
    checkLateMoves(file);
  ApiCheck check(file);
  forEachWithin(file.unit.root(), [&](const Node &node) {
    if (node.is(Kind::Import))
      check.checkImport(node);
    else if (node.is(Kind::Name, Kind::Attribute) && !node.up().is(Kind::Attribute) &&
             !isTarget(node))
      check.checkUse(node);
  });
}

} // namespace tidy::source
