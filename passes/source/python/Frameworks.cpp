// Which frameworks a program computes with, and the code that is written for none of them.
#include "passes/source/library/Libraries.h"
#include "passes/source/python/Lower.h"

#include "llvm/ADT/SmallSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/UnicodeCharRanges.h"

namespace tidy::python {
namespace {

using namespace source;

constexpr StringRef kerasVariable = "KERAS_BACKEND";

/// Python reads names in the form NFKC, which makes plain letters of these.
bool hasLetterVariant(StringRef name) {
  static constexpr std::array<llvm::sys::UnicodeCharRange, 19> variants = {{
      {0xAA, 0xAA},       {0xBA, 0xBA},       {0x132, 0x133},     {0x17F, 0x17F},
      {0x1C7, 0x1CC},     {0x1F1, 0x1F3},     {0x2B0, 0x2B8},     {0x2E1, 0x2E3},
      {0x1D2C, 0x1DBF},   {0x2071, 0x209C},   {0x2102, 0x217F},   {0x2C7C, 0x2C7D},
      {0xA7F2, 0xA7F4},   {0xFB00, 0xFB06},   {0xFE33, 0xFE4F},   {0xFF10, 0xFF5A},
      {0x107A5, 0x107A5}, {0x1D400, 0x1D6A3}, {0x1D7CE, 0x1D7FF},
  }};
  std::wstring letters;
  return !llvm::isASCII(name) && llvm::ConvertUTF8toWide(name, letters) &&
         llvm::any_of(letters, [](wchar_t letter) {
           return llvm::sys::UnicodeCharSet(variants).contains(letter);
         });
}

class FrameworkFinder {
public:
  explicit FrameworkFinder(Unit &unit) : unit(unit) {}

  void run() {
    for (const StringRef path : unit.imported)
      noteName(path);
    const bool importsKnown = !present.empty() || hasSharedName;
    forEachWithin(unit.root(), [&](const Node &node) { visit(node); });
    if (otherImport && !importsKnown)
      return unit.gaps.push_back(*otherImport);
    choose();
    chooseKerasBackend();
    if (unit.use.main != Framework::None)
      llvm::append_range(unit.gaps, unread);
  }

private:
  Gap gapAt(Gap::Cause cause, StringRef text, StringRef detail) const {
    return {cause, unit.offsetOf(text.begin()), unit.offsetOf(text.end()), detail.str()};
  }

  /// A tokenizer or a configuration of `transformers` serves the models of any framework.
  void noteName(StringRef path) {
    const Framework framework = frameworkOf(path);
    if (framework == Framework::Torch && isUnder(path, "transformers") &&
        !among<"transformers-torch-names">(lastPartOf(path)))
      hasSharedName = true;
    else if (framework != Framework::None)
      present.insert(framework);
  }

  void visit(const Node &node) {
    if (node.is(Kind::String, Kind::Keyword) && node.word() == kerasVariable)
      noteKerasVariable(node);
    else if (node.is(Kind::Call))
      visitCall(node);
    else if (node.is(Kind::Function))
      noteSpelling(node.word());
    else if (node.is(Kind::Class))
      visitClass(node);
    else if (node.is(Kind::Name) && node.up().is(Kind::Attribute, Kind::Call, Kind::Function))
      visitName(node);
    else if (node.is(Kind::Import) && !otherImport)
      for (const Node &item : node.children().drop_front())
        if (const StringRef path = (node[0].exists() ? node[0] : item).word();
            isInOtherFramework(path) && !otherImport)
          otherImport = gapAt(Gap::OtherFramework, item.text(), path.split('.').first);
  }

  /// A name that nothing binds comes from `import *`, and stands for itself.
  void visitName(const Node &name) {
    const Variable *variable = unit.variableOf(name);
    StringRef base = variable ? variable->imported : name.word();
    if (variable && among<"packages-for-each-framework">(base) && name.up().is(Kind::Attribute))
      noteName(base = unit.strings.save(base + "." + name.up().word()));
    const Framework framework = base.empty() ? Framework::None : frameworkOf(base);
    if (framework == Framework::None)
      return;
    if (isOneOf(base.split('.').first, {"torch", "jax"}))
      present.insert(framework);
    usesJax |= framework == Framework::Jax;
    // Loaders and transforms may serve any framework.
    const StringRef member = base == "torch" ? name.up().word() : "";
    hasTorchModel |= isUnder(base, "torch.nn") || isUnder(base, "torch.optim") ||
                     isUnder(base, "torch_xla") || base == "torch.compile" ||
                     isOneOf(member, {"nn", "optim", "compile"});
  }

  /// As in `environ[NAME] = value`, `environ.setdefault(NAME, value)` and `environ.update(...)`.
  void noteKerasVariable(const Node &name) {
    const Node &user = name.up();
    if (name.is(Kind::Keyword))
      noteKerasBackend(user.calleeName() == "update" ? name[0] : absent());
    else if (user.is(Kind::Subscript) && isTarget(user) && user[0].lastName() == "environ")
      noteKerasBackend(user.up()[1]);
    else if (user.calleeName() == "setdefault")
      noteKerasBackend(user[2]);
    else if (user.is(Kind::Pair) && user.up().up().calleeName() == "update")
      noteKerasBackend(user[1]);
  }

  void noteKerasBackend(const Node &value) {
    const Variable *variable = value.is(Kind::Name) ? unit.variableOf(value) : nullptr;
    const bool isAssigned = variable && variable->first && variable->first->up().is(Kind::Assign);
    const Node &given = isAssigned ? variable->first->up()[1] : value;
    // The default of `environ.get(NAME, "jax")`.
    const Node &text = isOneOf(given.calleeName(), {"get", "getenv"}) ? given[2] : given;
    if (text.is(Kind::String) && text.count == 0)
      kerasBackend = text.word();
  }

  void chooseKerasBackend() {
    // A notebook's `%env KERAS_BACKEND=jax`.
    static const llvm::Regex magic("^%(set_)?env +KERAS_BACKEND[ =]+([a-z]+)",
                                   llvm::Regex::Newline);
    const StringRef text = unit.source->text();
    if (SmallVector<StringRef> parts;
        kerasBackend.empty() && text.contains(kerasVariable) && magic.match(text, &parts))
      kerasBackend = parts.back();
    FrameworkUse &use = unit.use;
    use.importsKeras = unit.imports("keras") || unit.imports("tensorflow.keras");
    use.guessesTensorFlow = use.has(Framework::TensorFlow) && use.importsKeras &&
                            !unit.imports("tensorflow") && !unit.imports("tf_keras");
    use.chosenKeras = frameworkOf(kerasBackend);
    use.runKerasOn(use.chosenKeras);
  }

  void visitClass(const Node &definition) {
    const bool hasForward = unit.openedBy(definition).find("forward") != nullptr;
    for (const Node &base : definition[0].children()) {
      const std::string path = unit.pathOf(base);
      if (base.is(Kind::Name))
        visitName(base);
      const bool isUnbound = base.is(Kind::Name) && base.link == 0 && base.word() != "object";
      mayHaveModel |=
          hasForward &&
          (isUnbound || (!path.empty() && !isUnder(path, "abc") && !isUnder(path, "typing")));
      // Another of the user's files may pass `nn` on.
      hasTorchModel |= hasForward && base.text() == "nn.Module" &&
                       frameworkOf(path) == Framework::None && !isInOtherFramework(path);
      if (isInOtherFramework(path) &&
          llvm::any_of(std::array{".nn.", "Block", "Chain", "Module"},
                       [&](StringRef part) { return StringRef(path).contains(part); }))
        unread.push_back(gapAt(Gap::OtherModel, base.text(), StringRef(path).split('.').first));
    }
  }

  /// A variable's spelling hides no call.
  void noteSpelling(StringRef name) {
    if (hasLetterVariant(name) && spellings.insert(name).second)
      unread.push_back(gapAt(Gap::Spelling, name, name));
  }

  bool holdsModelText(const Node &part) const {
    const Variable *variable = unit.variableOf(part);
    const Node &text = variable && variable->first ? variable->first->up()[1] : part;
    return text.is(Kind::String) &&
           llvm::any_of(std::array{"def forward", ".backward(", ".item("},
                        [&](StringRef sign) { return text.word().contains(sign); });
  }

  void visitCall(const Node &call) {
    const StringRef name = call.calleeName();
    noteSpelling(name);
    if (name == "set_backend" && isUnder(unit.pathOf(call[0]), "keras"))
      noteKerasBackend(call.argument(0, "backend"));
    hasTorchModel |= name == "backward" && call.count == 1;
    if (isOneOf(name, {"exec", "eval"}) && call[0].is(Kind::Name) && call[0].link == 0 &&
        ((name == "exec" && unit.around(call).name() == "forward") ||
         findWithin(call, [&](const Node &part) { return holdsModelText(part); })))
      unread.push_back(gapAt(Gap::CodeInText, call[0].text(), name));
  }

  void choose() {
    const bool importsTorch = unit.imports("torch") || unit.imports("torchvision");
    const bool hasTensorFlow =
        present.contains(Framework::TensorFlow) &&
        (unit.imports("tensorflow") || unit.imports("tf_keras") ||
         !(importsTorch || hasTorchModel || present.contains(Framework::Jax)));
    std::vector<Framework> all;
    auto add = [&](bool holds, Framework framework) {
      if (holds && !llvm::is_contained(all, framework))
        all.push_back(framework);
    };
    add(hasTorchModel || unit.imports("torch_xla"), Framework::Torch);
    add(usesJax, Framework::Jax);
    add(importsTorch, Framework::Torch);
    add(hasTensorFlow, Framework::TensorFlow);
    add(present.contains(Framework::Jax), Framework::Jax);
    add(present.contains(Framework::Torch) || (hasSharedName && all.empty()), Framework::Torch);
    unit.use.isAssumed = all.empty() && mayHaveModel;
    add(unit.use.isAssumed, Framework::Torch);
    if (all.empty())
      return;
    unit.use.main = all.front();
    unit.use.others.assign(all.begin() + 1, all.end());
    unit.use.keras = hasTensorFlow ? Framework::TensorFlow : unit.use.main;
  }

  Unit &unit;
  llvm::SmallSet<Framework, 4> present;
  bool hasTorchModel = false;
  bool mayHaveModel = false;
  bool usesJax = false;
  bool hasSharedName = false;
  StringRef kerasBackend;
  std::optional<Gap> otherImport;
  std::vector<Gap> unread;
  llvm::StringSet<> spellings;
};

} // namespace

void findFrameworks(Unit &unit) {
  FrameworkFinder(unit).run();
  const std::string path = unit.source->positionOf(0, 0).path;
  const StringRef name = StringRef(path).rsplit('/').second;
  unit.holdsTests =
      (name.starts_with("test_") || name.ends_with("_test.py") || name == "conftest.py" ||
       llvm::any_of(unit.imported,
                    [](StringRef each) {
                      return among<"test-packages">(each.split('.').first) &&
                             (!isUnder(each, "absl") || isUnder(each, "absl.testing"));
                    })) &&
      llvm::any_of(unit.scopes, std::mem_fn(&Scope::isTest));
}

} // namespace tidy::python
