#include "lint/targets/TorchFunctions.h"

#include "lint/targets/DataShapeFile.h"

#include "llvm/ADT/StringMap.h"

namespace tidy {
namespace {

using namespace toml_file;
using Functions = llvm::StringMap<TorchFunction>;

Functions readTable(const toml::table &root) {
  const std::vector<std::string> traitNames = {
      "reads",      "elementwise",   "keeps-shape", "reduces", "keeps-type", "promotes",
      "gives-bool", "gives-integer", "gives-float", "random",  "singular",   "partial"};
  Fields file(root, {"format", "source", "traits", "data-shaped", "sizes", "size-positions",
                     "words", "aten"});
  Sources sources(file);
  Functions table;

  std::vector<std::string> keys = traitNames;
  keys.emplace_back("source");
  Fields traits(file["traits"], keys);
  sources.citedBy(traits);
  for (auto [index, trait] : llvm::enumerate(traitNames))
    for (const std::string &name : traits.texts(trait))
      table[name].traits.set(index);

  for (const toml::node &item : arrayOf(file["data-shaped"]))
    for (const auto &[name, shape] : readDataShapes(item, sources))
      table[name].dataShape = shape;

  for (auto [key, member] : {std::pair{"sizes", &TorchFunction::sizeParameters},
                             std::pair{"aten", &TorchFunction::aten}})
    for (const auto &[name, values] : tableOf(file[key]))
      for (const toml::node &value : arrayOf(values))
        (table[name.str()].*member).push_back(valueOf<std::string>(value, "a string"));
  for (const std::string &name : textsOf(*tableOf(file["words"]).get("recommended-forms")))
    table[name].isRecommended = true;
  for (const auto &[range, names] : tableOf(file["size-positions"]))
    for (const std::string &name : textsOf(names)) {
      const auto [first, last] = llvm::StringRef(range.str()).split('-');
      table[name].sizePositions = {std::stoi(first.str()), std::stoi(last.str())};
    }
  return table;
}

Functions addWaits(const toml::table &root, Functions table) {
  const Fields file(root, {"format", "source", "waits", "data-shaped", "distributions"});
  const Sources sources(file);
  for (const toml::node &item : arrayOf(file["waits"])) {
    const Fields wait(item, {"names", "why", "instead", "if-tensor", "position", "source"});
    sources.citedBy(wait);
    for (const std::string &name : wait.texts("names"))
      table[name].wait = {wait.text("why"), wait.text("instead"), wait.optionalText("if-tensor"),
                          wait.has("position") ? wait["position"].value_or(0) : 0};
  }
  for (const toml::node &item : arrayOf(file["data-shaped"]))
    for (const auto &[name, shape] : readDataShapes(item, sources))
      table[name].dataShape = shape;
  for (const std::string &name :
       Fields(file["distributions"], {"validated", "source"}).texts("validated"))
    table[name].validates = true;
  return table;
}

Functions addOperators(const toml::table &root, Functions table) {
  const Fields file(root, {"format", "source", "operators", "parts"});
  for (const std::string &name : Fields(file["operators"], {"own"}).texts("own"))
    table[name].parts = {name};
  for (const auto &[name, parts] : tableOf(file["parts"]))
    table[name.str()].parts = textsOf(parts);
  return table;
}

const Functions &functions() {
  static const Functions table = [] {
    llvm::Expected<Functions> read =
        parseFile(*findEmbedded("targets/frameworks", "torch"), readTable);
    if (read)
      read = parseFile(*findEmbedded("targets/frameworks", "torch-waits"),
                       [&](const toml::table &root) { return addWaits(root, std::move(*read)); });
    if (read)
      read =
          parseFile(*findEmbedded("targets/frameworks", "torch-operators"),
                    [&](const toml::table &root) { return addOperators(root, std::move(*read)); });
    if (!read)
      llvm::reportFatalInternalError(read.takeError());
    return std::move(*read);
  }();
  return table;
}

} // namespace

const TorchFunction &torchFunction(llvm::StringRef name) {
  static const TorchFunction unlisted;
  auto found = functions().find(name);
  return found == functions().end() ? unlisted : found->second;
}

llvm::StringRef functionOfLayer(llvm::StringRef layer) {
  static const llvm::StringMap<llvm::StringRef> byLetters = [] {
    llvm::StringMap<llvm::StringRef> names = {{"bceloss", "binary_cross_entropy"}};
    for (const auto &[name, function] : functions())
      if (std::string letters = name.str(); !function.parts.empty()) {
        std::erase(letters, '_');
        names[letters] = name;
      }
    return names;
  }();
  return byLetters.lookup(layer.lower());
}

bool TorchFunction::setsSize(llvm::StringRef parameter) const {
  return llvm::is_contained(sizeParameters, parameter) ||
         llvm::is_contained(torchFunction("*").sizeParameters, parameter);
}

} // namespace tidy
