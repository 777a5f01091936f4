#include "fixits/source/move/Share.h"

#include "fixits/source/move/Move.h"
#include "lint/support/Files.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace tidy::source {
namespace {

using llvm::sys::path::filename;
using llvm::sys::path::parent_path;

/// A folder that a file can surely import from, and what goes before a module's name for that.
struct Home {
  std::string folder;
  std::string prefix;
};

class Homes {
public:
  explicit Homes(const Program &program) : program(program) {
    for (const StringRef name : {"/setup.py", "/setup.cfg", "/pyproject.toml"})
      if (const auto file = llvm::MemoryBuffer::getFile(program.root + name)) {
        isInstalled = true;
        listsModules |= (*file)->getBuffer().contains("py-modules") ||
                        (*file)->getBuffer().contains("py_modules");
      }
  }

  /// What is installed has only its packages, so there the function goes into one of those.
  std::optional<Home> of(const Module &module) const {
    if (module.unit().source->text().contains("sys.path"))
      return std::nullopt;
    // A list of the modules to install would lack the new one.
    if (listsModules)
      return inPackage(module);
    std::optional<Home> home = isInstalled ? inPackage(module) : onPath(module);
    return home ? home : isInstalled ? onPath(module) : inPackage(module);
  }

private:
  /// The stem of the project's module or folder with which an absolute import starts; else empty.
  std::string startOf(const Module &module, StringRef path) const {
    return path.starts_with(".")
               ? ""
               : program.findTopLevel(module.interface.path, path.split('.').first);
  }

  /// The start of each absolute import by which another file reaches this one.
  std::vector<std::string> startsLeadingTo(const Module &module) const {
    std::vector<std::string> starts;
    for (const auto &other : program.modules)
      for (const std::string &path : other->interface.imported)
        if (StringRef(path).contains(filename(module.stem())))
          if (std::string start = startOf(*other, path);
              !start.empty() && liesIn(module.stem(), start) &&
              llvm::is_contained(program.importsOf(*other), &module))
            starts.push_back(std::move(start));
    return starts;
  }

  std::optional<Home> inPackage(const Module &module) const {
    StringRef own;
    std::string dots;
    for (StringRef folder = parent_path(module.interface.path); program.isPackage(folder);
         folder = parent_path(folder)) {
      own = folder;
      dots += '.';
    }
    std::optional<Home> imported;
    bool isPart = false;
    for (const std::string &path : module.interface.imported) {
      isPart |= path.starts_with(".");
      if (const std::string start = startOf(module, path);
          program.isPackage(start) && (!imported || own == start))
        imported = {start, filename(start).str() + "."};
    }
    auto importsIt = [&](const auto &other) {
      return llvm::any_of(other->interface.imported,
                          [&](StringRef path) {
                            return path.starts_with(".") && path.contains(filename(module.stem()));
                          }) &&
             llvm::is_contained(program.importsOf(*other), &module);
    };
    // A file in a package may still be a script, which has no relative imports.
    if (!own.empty() && (!imported || imported->folder != own) &&
        (isPart || llvm::is_contained(startsLeadingTo(module), own) ||
         llvm::any_of(program.modules, importsIt)))
      return Home{own.str(), dots};
    return imported;
  }

  /// The folder on Python's path, as the imports show it.
  std::optional<Home> onPath(const Module &module) const {
    std::vector<std::string> starts = startsLeadingTo(module);
    for (const std::string &path : module.interface.imported)
      starts.push_back(startOf(module, path));
    starts.push_back(module.stem().str());
    for (const auto &[index, start] : llvm::enumerate(starts))
      if (const StringRef folder = parent_path(start);
          !start.empty() && liesIn(module.interface.path, folder) && liesIn(folder, program.root) &&
          !program.isPackage(folder) && (index + 1 < starts.size() || folder == program.root))
        return Home{folder.str(), ""};
    return std::nullopt;
  }

  const Program &program;
  bool isInstalled = false;
  bool listsModules = false;
};

/// Empty if the file must keep its copy.
std::vector<Edit> importInstead(const Program &program, const Module &module, const Home &home) {
  const ModuleFacts facts;
  const Company company;
  const Analysis analysis(program, module, facts, company);
  const Unit &unit = analysis.unit;
  const Scope *function = unit.definitionOf(unit.module().find(deviceFunction));
  if (!function)
    return {};
  const Node &definition = *function->node;
  const Node &before = neighbourOf(definition, -1);
  const Node &after = neighbourOf(definition, 1);
  FixBuilder fix(analysis, definition);
  if (!before.is(Kind::Import) || !after.exists() || definition.text().contains("import torch"))
    return {};

  // An import of torch may have had no other use.
  const Node *idle = findWithin(unit.root(), [&](const Node &statement) {
    return statement.is(Kind::Import) && statement.text() == "import torch" &&
           &statement.up() == &unit.root() &&
           llvm::none_of(unit.nodes,
                         [&](const Node &use) {
                           return !definition.contains(use) && !statement.contains(use) &&
                                  !use.up().is(Kind::Library) &&
                                  (use.is(Kind::Name)
                                       ? use.word() == "torch"
                                       : use.is(Kind::String) && use.word().contains("torch."));
                         }) &&
           !unit.source->text().substr(unit.offsetOf(definition.end())).contains("-> torch");
  });
  // Two blank lines go before a definition, and one before other code.
  const StringRef gap =
      unit.source->text().substr(unit.offsetOf(definition.end())).take_while(llvm::isSpace);
  const char *begin =
      unit.source->text().data() + unit.source->endOfLine(unit.offsetOf(before.end()));
  fix.replaceText({begin, static_cast<size_t>(gap.end() - begin)},
                  after.is(Kind::Function, Kind::Class) ? "\n\n\n" : "\n\n");
  fix.addImport(fmt::format("from {}{} import {}", home.prefix, sharedModule, deviceFunction),
                idle);
  return fix.finish("").edits;
}

} // namespace

bool gainsDeviceFunction(StringRef before, StringRef after) {
  const std::string head = fmt::format("def {}(", deviceFunction);
  return !before.contains(head) && after.contains(head);
}

std::vector<SharedFunction> shareDeviceFunction(const Program &program,
                                                ArrayRef<std::string> paths) {
  const Homes homes(program);
  std::map<std::string, SharedFunction> byPath;
  for (const std::string &path : paths) {
    const Module *module =
        StringRef(path).ends_with(".py") ? program.find(moduleId(path)) : nullptr;
    const std::optional<Home> home = module ? homes.of(*module) : std::nullopt;
    if (std::vector<Edit> edits =
            home ? importInstead(program, *module, *home) : std::vector<Edit>();
        !edits.empty())
      byPath[fmt::format("{}/{}.py", home->folder, sharedModule)].edits[path] = std::move(edits);
  }
  std::vector<SharedFunction> shared;
  for (auto &[path, function] : byPath) {
    function.path = path;
    const Module *known = program.find(moduleId(path));
    if (known ? !known->interface.error.empty() || !known->unit().module().find(deviceFunction)
              : function.edits.size() < 2 || llvm::sys::fs::exists(path))
      continue;
    if (!known)
      function.text =
          fmt::format("\"\"\"The device that this project runs on.\"\"\"\n\nimport torch\n\n\n{}\n",
                      deviceFunctionText("torch"));
    shared.push_back(std::move(function));
  }
  return shared;
}

} // namespace tidy::source
