#include "lint/targets/TargetFile.h"
#include "lint/support/Files.h"
#include "lint/targets/ChipFile.h"
#include "lint/targets/ConstraintFile.h"

#include "llvm/Support/Path.h"

namespace tidy {
namespace {

using namespace toml_file;
namespace path = llvm::sys::path;

/// For one target, counting repeats. It also ends a cycle.
constexpr int maxFilesRead = 64;

/// It passes the handlers that would each put their own place before it.
struct TooManyFiles {
  std::string place;
};

llvm::Expected<Target> readTarget(llvm::StringRef file, const ReadOptions &options, int &filesRead);

/// One file: a stack, or a table that a stack includes.
class StackReader {
public:
  StackReader(const Fields &file, llvm::StringRef filePath, const ReadOptions &options,
              int &filesRead, Stack &stack)
      : file(file), filePath(filePath), options(options), filesRead(filesRead), stack(stack),
        sources(file, options.isBuiltin ? "" : filePath.str()),
        names(sources, options.lexicon,
              [&stack](llvm::StringRef name) { return stack.listOf(name) != nullptr; }) {}

  /// Returns the chip of the target that the file extends.
  Chip readStack() {
    const bool extends = file.has("extends");
    Chip chip;
    if (extends) {
      Target base = load(file["extends"]);
      stack = *base.stack;
      chip = std::move(base.chip);
    }
    // The facts of a built-in target stay those of its stack, whatever a user calls the result.
    if (file.has("title") || !extends)
      (chip.title.empty() ? stack.title : chip.title) = file.text("title");
    if (file.has("version"))
      stack.version = file.text("version");
    if (file.has("python-module")) {
      file.choice<size_t>("python-module", {"torch_xla", "torch_tpu", "torch_neuronx"});
      stack.pythonModule = file.text("python-module");
    }
    if (file.has("tracer"))
      stack.tracer = file.choice<Tracer>("tracer", tracerNames);
    if (file.has("deprecated")) {
      const Fields fact(file["deprecated"], {"reason", "source"});
      stack.deprecation = {fact.text("reason"), sources.citedBy(fact)};
    }
    stack.standalone = file.flag("standalone");
    readBehaviours(extends);
    if (file.has("oversize"))
      stack.onOversize = readBehaviour(Fields(file["oversize"], {"effect", "cost", "source"}));
    readFileLimits();
    readChipFacts(file, sources, chip);

    const Fields operators(extends ? file.optionalTable("operators") : file["operators"],
                           {"vocabulary", "stands-for", "inherits", "lifts", "opsets",
                            "older-opset", "newer-opset", "opsets-source", "unlisted", "custom",
                            "folds-constants", "trusts-declared-shapes", "single-piece", "source",
                            "list"});
    readVocabulary(operators, extends);
    readOpsets(operators);
    readInheritance(operators);
    for (const toml::node &table : file.optionalArray("include"))
      include(table);
    readFacts(operators);
    return chip;
  }

private:
  std::string pathOf(const toml::node &reference) {
    if (++filesRead > maxFilesRead)
      throw TooManyFiles{fmt::format("{}:{}", filePath, reference.source().begin.line)};
    return pathBeside(filePath, pathIn(reference));
  }

  Target load(const toml::node &reference) {
    const auto name = valueOf<std::string>(reference, "a string");
    return orReject(isTargetPath(name) ? readTarget(pathOf(reference), options, filesRead)
                                       : options.loadBuiltin(name),
                    reference);
  }

  void include(const toml::node &reference) {
    const std::string tablePath = pathOf(reference);
    orReject(readFile(tablePath,
                      [&](const toml::table &root) {
                        const Fields table(
                            root, {"format", "source", "operators", "dtypes", "constraint"});
                        StackReader(table, tablePath, options, filesRead, stack)
                            .readFacts(Fields(table.optionalTable("operators"), {"list"}));
                        return true;
                      }),
             reference);
  }

  Behaviour readBehaviour(const Fields &fact) const {
    const auto effect = fact.choice<Effect>("effect", effectNames);
    return {effect, effect == Effect::Accepts ? fact.optionalText("cost") : fact.text("cost"),
            sources.citedBy(fact, effect)};
  }

  void readBehaviours(bool extends) {
    std::vector<std::string> keys(situationNames.begin(), situationNames.end());
    keys.insert(keys.end(), {"masked-fill", "host-upload"});
    const Fields behaviours(extends ? file.optionalTable("behaviour") : file["behaviour"], keys);
    if (behaviours.has("masked-fill"))
      stack.onMaskedFill =
          readBehaviour(Fields(behaviours["masked-fill"], {"effect", "cost", "source"}));
    if (behaviours.has("host-upload"))
      stack.onUpload =
          readBehaviour(Fields(behaviours["host-upload"], {"effect", "cost", "source"}));
    stack.behaviours.resize(situationNames.size());
    for (auto [behaviour, name] : llvm::zip(stack.behaviours, situationNames))
      if (behaviours.has(name) || !extends)
        behaviour = readBehaviour(Fields(behaviours[name], {"effect", "cost", "source"}));
    if (!file.has("compiled"))
      return;
    const Fields compiled(file["compiled"], {situationNames.begin(), situationNames.end()});
    if (stack.whenCompiled.empty())
      stack.whenCompiled = stack.behaviours;
    for (auto [behaviour, name] : llvm::zip(stack.whenCompiled, situationNames))
      if (compiled.has(name))
        behaviour = readBehaviour(Fields(compiled[name], {"effect", "cost", "source"}));
  }

  void readFileLimits() {
    const Fields limits(file.optionalTable("file"), {"max-bytes", "max-ir-version"});
    for (auto [key, limit] : {std::pair("max-bytes", &stack.maxFileBytes),
                              std::pair("max-ir-version", &stack.maxIrVersion)}) {
      if (!limits.has(key))
        continue;
      const Fields fact(limits[key], {"value", "source"});
      *limit = {valueOf<int64_t>(fact["value"], "an integer"), sources.citedBy(fact)};
      if ((*limit)->most < 1)
        reject(fact["value"], "expected a positive integer");
    }
  }

  void readVocabulary(const Fields &operators, bool extends) {
    const bool hadLists = stack.hasLists();
    if (operators.has("vocabulary") || !extends)
      stack.vocabulary = operators.choice<Vocabulary>("vocabulary", vocabularyNames);
    if (stack.vocabulary == Vocabulary::Aten)
      stack.standsFor = "PyTorch";
    if (operators.has("stands-for"))
      stack.standsFor = operators.text("stands-for");
    const bool isFirst = stack.hasLists() && !hadLists;
    if (isFirst || operators.has("unlisted"))
      stack.unlisted = operators.choice<Support>("unlisted", supportNames);
    if (isFirst || operators.has("custom"))
      stack.custom = operators.choice<Support>("custom", supportNames);
    if (isFirst || operators.has("source") || operators.has("unlisted") || operators.has("custom"))
      stack.unlistedSource = sources.citedBy(operators);
    stack.foldsConstants = operators.flag("folds-constants", stack.foldsConstants);
    stack.trustsDeclaredShapes =
        operators.flag("trusts-declared-shapes", stack.trustsDeclaredShapes);
    stack.takesOnePiece = operators.flag("single-piece", stack.takesOnePiece);
  }

  void readOpsets(const Fields &operators) {
    if (operators.has("opsets")) {
      OpsetRange &range = stack.opsets ? *stack.opsets : stack.opsets.emplace();
      std::tie(range.oldest, range.newest) = operators.range("opsets");
      range.source = sources.citedBy(operators, "opsets-source");
    }
    for (auto [key, effect] : {std::pair("older-opset", &OpsetRange::older),
                               std::pair("newer-opset", &OpsetRange::newer)}) {
      if (operators.has(key) && !stack.opsets)
        reject(operators[key], "there is no range of `opsets` for this to apply to");
      if (operators.has(key))
        *stack.opsets.*effect = operators.choice<Effect>(key, effectNames);
    }
  }

  void readInheritance(const Fields &operators) {
    if (operators.has("lifts"))
      for (const std::string &op : names.operators(operators["lifts"]))
        for (Layer &layer : stack.layers)
          layer.lifted.push_back(op);
    if (!operators.has("inherits"))
      return;
    const Target base = load(operators["inherits"]);
    for (const Layer &layer : base.stack->layers)
      stack.layers.push_back({layer.name, true, {}, layer.table});
  }

  void readDTypeRule(const toml::node &item) {
    const Fields fact(item,
                      {"names", "except-ops", "narrowed-to", "effect", "cost", "help", "source"});
    DTypeRule rule{
        names.dtypes(fact["names"]), {}, readBehaviour(fact), "", fact.optionalText("help")};
    if (fact.has("except-ops"))
      rule.exceptOps = names.operators(fact["except-ops"]);
    if (fact.has("narrowed-to")) {
      fact.choice<size_t>("narrowed-to", {"float32", "float16", "bfloat16", "int32", "uint32"});
      rule.narrowedTo = fact.text("narrowed-to");
      for (llvm::StringRef name : rule.names)
        if (name.contains("int") != llvm::StringRef(rule.narrowedTo).contains("int"))
          reject(fact["narrowed-to"],
                 fmt::format("{} is no narrower form of {}", rule.narrowedTo, name));
    }
    for (DTypeRule &earlier : stack.dtypes)
      llvm::erase_if(earlier.names,
                     [&](const std::string &name) { return llvm::is_contained(rule.names, name); });
    llvm::erase_if(stack.dtypes, [](const DTypeRule &earlier) { return earlier.names.empty(); });
    if (rule.behaviour.effect != Effect::Accepts || !rule.narrowedTo.empty())
      stack.dtypes.push_back(std::move(rule));
  }

  void readFacts(const Fields &operators) {
    for (const Source &source : sources.all())
      if (!llvm::is_contained(stack.sources, source))
        stack.sources.push_back(source);

    const auto table = std::make_shared<Table>();
    const std::string whole = absolutePath(filePath);
    stack.layers.push_back(
        {.name = fmt::format("{}/{}", path::filename(path::parent_path(whole)), path::stem(whole)),
         .table = table});
    for (const toml::node &item : operators.optionalArray("list")) {
      const Fields list(item, {"support", "names", "note", "source"});
      const auto support = list.choice<Support>("support", supportNames);
      table->lists.push_back(
          {support,
           stack.vocabulary == Vocabulary::Aten ? list.texts("names")
                                                : names.listedNames(list["names"]),
           list.optionalText("note"),
           sources.citedBy(list, support == Support::Unknown ? Effect::Unknown : Effect::Accepts)});
    }
    // The rest may name an operator that only these lists define.
    table->index();
    for (const toml::node &item : file.optionalArray("dtypes"))
      readDTypeRule(item);
    for (const toml::node &item : file.optionalArray("constraint"))
      table->constraints.push_back(names.read(item));
    table->index();
  }

  const Fields &file;
  llvm::StringRef filePath;
  const ReadOptions &options;
  int &filesRead;
  Stack &stack;
  Sources sources;
  ConstraintReader names;
};

llvm::Expected<Target> readTarget(llvm::StringRef file, const ReadOptions &options,
                                  int &filesRead) {
  return readFile(file, [&](const toml::table &root) {
    const Fields fields(root, {"format", "extends", "include", "title", "version", "standalone",
                               "python-module", "source", "behaviour", "operators", "dtypes",
                               "constraint", "oversize", "file", "hardware", "price", "deprecated",
                               "compiled", "tracer"});
    const auto stack = std::make_shared<Stack>();
    Chip chip = StackReader(fields, file, options, filesRead, *stack).readStack();
    return Target{path::stem(file).str(), std::move(chip), stack};
  });
}

} // namespace

bool isTargetPath(llvm::StringRef name) {
  return name.ends_with_insensitive(".toml") || name.contains('/');
}

llvm::Expected<Target> readTargetFile(llvm::StringRef path, const ReadOptions &options) try {
  int filesRead = 1;
  return readTarget(path, options, filesRead);
} catch (const TooManyFiles &error) {
  return makeError("{}: more than {} files are read for one target; does a file extend itself?",
                   error.place, maxFilesRead);
}

} // namespace tidy
