#include "passes/source/library/Libraries.h"

#include "lint/targets/TomlFile.h"

#include "llvm/ADT/StringSwitch.h"

namespace tidy::source {
namespace {

/// In the order of `Role`.
constexpr StringRef roleNames =
    "none convert print length range count zip sort filter iterate next collect extreme sum "
    "test-all map dict query get-attribute set-attribute import globals same second inert clock "
    "random "
    "choose math numpy host-library partial method-caller namespace named-tuple exit generic "
    "member thread once rare options clip-norm tensor-function loader data-in-memory device "
    "synchronize backward gradients distribution optimizer call-first weight wrap-model layer "
    "model pretrained save compiling exporting has-cuda define-operator accelerator device-loader "
    "end-step "
    "xla-update launch collective trace-example export capture graphed disable opaque higher-order "
    "under-dynamo under-export capturing tracing logger handle scheduler compile transform "
    "vectorise trace-operands "
    "map-tree array-function array-library to-host to-device strategy keras-model keras-optimizer "
    "keras-function";

struct Tables {
  llvm::StringMap<WordList> lists;
  llvm::StringMap<Role> roles;
  /// The longest first.
  std::vector<std::pair<std::string, Role>> rolePatterns;
  std::vector<RootRule> roots;
};

RootRule readRoot(const toml::node &entry) {
  using namespace toml_file;
  const Fields rule(entry,
                    {"what", "frameworks", "methods", "classes", "unless", "tensors", "functions",
                     "collates", "in-model", "traced", "parameters", "keywords"});
  auto texts = [&](const char *key) { return textsOf(rule.optionalArray(key)); };
  RootRule root{.what = rule.text("what"),
                .methods = WordList(texts("methods")),
                .classes = WordList(texts("classes")),
                .unless = WordList(texts("unless")),
                .tensors = rule.has("tensors") ? rule["tensors"].value_or<size_t>(0) : 0,
                .takesFunctions = rule.flag("functions"),
                .collates = rule.flag("collates"),
                .isInModel = rule.flag("in-model"),
                .isTraced = rule.flag("traced"),
                .parameters = texts("parameters")};
  for (const std::string &name : texts("frameworks"))
    root.frameworks.push_back(name == "torch" ? Framework::Torch
                              : name == "jax" ? Framework::Jax
                                              : Framework::TensorFlow);
  for (const auto &[name, kind] : rule.optionalTable("keywords"))
    root.keywords.emplace(name.str(), valueOf<std::string>(kind, "a string"));
  return root;
}

void addTables(const toml::table &file, Tables &tables) {
  using namespace toml_file;
  for (const auto &[key, entries] : tableOf(*file.get("words")))
    tables.lists[key.str()] = WordList(textsOf(entries));
  if (!file.contains("calls"))
    return;
  std::vector<std::string> names;
  llvm::append_range(names,
                     llvm::map_range(llvm::split(roleNames, ' '), std::mem_fn(&StringRef::str)));
  const Fields calls(*file.get("calls"), names);
  for (auto [index, name] : llvm::drop_begin(llvm::enumerate(names)))
    for (const std::string &path : calls.texts(name))
      if (StringRef name = path; name.contains('*'))
        tables.rolePatterns.emplace_back(path, static_cast<Role>(index));
      else
        tables.roles[name.consume_front("builtins.") ? name : path] = static_cast<Role>(index);
  llvm::stable_sort(tables.rolePatterns,
                    [](const auto &a, const auto &b) { return a.first.size() > b.first.size(); });
  for (const toml::node &entry : arrayOf(*file.get("root")))
    tables.roots.push_back(readRoot(entry));
}

const Tables &libraryTables() {
  static const Tables tables = [] {
    Tables all;
    for (const char *name : {"libraries", "names", "torch"})
      llvm::cantFail(toml_file::parseFile(*findEmbedded("targets/frameworks", name),
                                          [&](const toml::table &file) {
                                            addTables(file, all);
                                            return true;
                                          }));
    return all;
  }();
  return tables;
}

/// Whether `backward` is called on it, even if divided or scaled first, or is given it.
bool isLoss(const Node &value) {
  const Node &user = value.up();
  if (user.is(Kind::Attribute))
    return user.up().calleeName() == "backward" &&
           (user.up().count == 1 || namesAny(value, among<"losses">));
  if (user.is(Kind::Binary))
    return user.word() == "/" && &user[0] == &value && isLoss(user);
  return user.is(Kind::Call) && &user[1] == &value &&
         ((user.calleeName() == "scale" && isLoss(user)) ||
          (user.calleeName() == "backward" && namesAny(value, among<"losses">) &&
           user[0][0].is(Kind::Name)));
}

void noteReceiver(const Node &call, Usage &usage) {
  const StringRef method = call.calleeName();
  const Node &destination = call.argument(0, "device");
  usage.asTensor |= method != "backward" && among<"tensor-only-methods">(method);
  usage.likeTensor |= among<"likely-tensor-methods">(method);
  usage.asModel |= among<"model-only-methods">(method);
  usage.asContainer |= among<"container-methods">(method);
  // `mask.to(x.device)` is a precaution, which says nothing of where the mask was.
  usage.isMovedToDevice |=
      method == "cuda" ||
      (method == "to" && !destination.is(Kind::Call) && destination.word() != "cpu" &&
       !(destination.is(Kind::Attribute) && destination[0].declared == Declared::Tensor) &&
       (destination.declared == Declared::Device || namesAny(destination, among<"devices">)));
}

void noteUsage(const Node &name, Usage &usage) {
  const Node &parent = name.up();
  if (const Node &call = methodCalledOn(name); call.exists())
    noteReceiver(call, usage);
  const Node &user = userOf(name);
  usage.asTensor |= isLoss(name);
  usage.likeTensor |= parent.is(Kind::Attribute) && parent.word() == "device";
  usage.asMask |= (parent.is(Kind::Unary) && parent.word() == "~") ||
                  (parent.has(Positional) && isOneOf(parent.word(), {"mask", "condition"})) ||
                  (user.calleeName().starts_with("masked_") && &user[1] == &name &&
                   user[0][0].word() != "torch");
  usage.asContainer |= (parent.is(Kind::Subscript) && parent[1].is(Kind::String)) ||
                       (parent.is(Kind::Splat) && parent.word() == "**");
  usage.mayDecide |=
      user.is(Kind::If, Kind::Conditional, Kind::Not, Kind::Boolean, Kind::Compare) ||
      user.calleeName() == "getattr";
}

} // namespace

const WordList &wordList(StringRef key) { return libraryTables().lists.at(key); }

ArrayRef<RootRule> rootRules() { return libraryTables().roots; }

Role roleOf(StringRef path) {
  static thread_local llvm::StringMap<Role> known = libraryTables().roles;
  const auto [entry, isNew] = known.try_emplace(path, Role::None);
  if (!isNew)
    return entry->second;
  for (const auto &[pattern, role] : libraryTables().rolePatterns)
    if (fitsPattern(pattern, path))
      return entry->second = role;
  return Role::None;
}

Framework frameworkOf(StringRef path) {
  const StringRef package = path.split('.').first;
  if (among<"packages-for-each-framework">(package))
    for (const StringRef part : llvm::split(path, '.')) {
      if (among<"jax-classes">(part))
        return Framework::Jax;
      if (among<"tensorflow-classes">(part))
        return Framework::TensorFlow;
    }
  return among<"torch-packages">(package)        ? Framework::Torch
         : among<"jax-packages">(package)        ? Framework::Jax
         : among<"tensorflow-packages">(package) ? Framework::TensorFlow
                                                 : Framework::None;
}

bool isInOtherFramework(StringRef path) {
  return among<"packages-without-rules">(path.split('.').first);
}

std::string torchNameOf(StringRef path) {
  // An operator may be named with its overload, as in `aten.nonzero.default`.
  if (path.consume_front("torch.ops.aten."))
    return path.split('.').first.str();
  const auto [space, name] = path.rsplit('.');
  if (among<"plain-namespaces">(space))
    return space == "torch.cuda" && !name.ends_with("Tensor") ? "" : name.str();
  return among<"prefixed-namespaces">(space) ? fmt::format("{}_{}", lastPartOf(space), name) : "";
}

StringRef dtypeOfTorch(StringRef name) {
  const bool isSized = name.find_first_of("12348") != StringRef::npos;
  const bool isPlain = name.starts_with("float") || name.starts_with("int") ||
                       name.starts_with("uint") || name.starts_with("complex") ||
                       name == "bfloat16";
  return llvm::StringSwitch<StringRef>(name)
      .Case("bool", "bool")
      .Case("byte", "uint8")
      .Case("short", "int16")
      .Case("int", "int32")
      .Case("long", "int64")
      .Case("half", "float16")
      .Case("float", "float32")
      .Case("double", "float64")
      .Case("cfloat", "complex64")
      .Case("cdouble", "complex128")
      .Default(isPlain && isSized ? name : "");
}

bool namesAny(const Node &node, bool (*isAmong)(StringRef)) {
  return findWithin(node, [&](const Node &part) {
    return part.is(Kind::Name, Kind::Attribute, Kind::Library, Kind::String, Kind::Keyword) &&
           isAmong(part.word());
  });
}

void findUsage(Unit &unit) {
  for (const Node &node : unit.nodes)
    if (node.is(Kind::Name) && !node.has(Resolved) && node.link != 0 &&
        !unit.variables[node.link - 1].imported.data()) {
      Variable &variable = unit.variables[node.link - 1];
      // What one function does with a global says nothing to another.
      if (variable.scope != 0 || &unit.around(node) == &unit.module())
        noteUsage(node, variable.usage);
    }
}

} // namespace tidy::source
