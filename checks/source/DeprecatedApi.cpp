#include "checks/source/Examination.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

/// Code that catches the failure, or asks for the version, supports older releases on purpose.
bool supportsOlderReleases(const Node &above) {
  if (above.is(Kind::If))
    return namesAny(above[0], [](StringRef name) {
      return name.contains_insensitive("version") || name == "hasattr";
    });
  return above.is(Kind::Try) && llvm::any_of(above.children(), [](const Node &handler) {
           return handler.is(Kind::Handler) && namesAny(handler[0], [](StringRef name) {
                    return isOneOf(name, {"ImportError", "AttributeError"});
                  });
         });
}

/// Returns whether the name is out of date.
bool reportIfDeprecated(Examination &file, const Node &use, StringRef path) {
  const auto &renamings = torchXlaFacts().renamings;
  const auto found = renamings.find(path);
  if (found == renamings.end() || findAround(use, supportsOlderReleases))
    return false;
  const Renaming &renaming = found->second;
  file.report("deprecated-api", use, fmt::format("`{}` is {}", path, renaming.fault),
              renaming.replacement.empty()
                  ? "nothing takes its place; see the release notes of PyTorch/XLA"
                  : fmt::format("use `{}`", renaming.replacement),
              onBackends(renaming.effect, &torchXlaFacts()))
      .makeFix = [&] { return useNewName(file.analysis, use, renaming); };
  return true;
}

} // namespace

void checkDeprecatedApi(Examination &file) {
  if (!file.unit.imports("torch_xla"))
    return;
  forEachWithin(file.unit.root(), [&](const Node &node) {
    if (node.is(Kind::Attribute) && !isTarget(node))
      reportIfDeprecated(file, node, file.unit.pathOf(node));
    if (!node.is(Kind::Import))
      return;
    const Node &module = node[0];
    for (const Node &item : node.children().drop_front())
      if (!reportIfDeprecated(file, item, pathImportedBy(item)) &&
          reportIfDeprecated(file, module, module.word())) {
        file.found.back().makeFix = nullptr;
        break;
      }
  });
}

} // namespace tidy::source
