// Files, types, variables, symbols, classes and functions.
#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "passes/source/cxx/Lowering.h"
#include "passes/source/ir/Storage.h"
#include "passes/source/library/Words.h"

#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/ProgramStack.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::cxx {
namespace {

/// What a pointer, an `optional` or a module's holder stands for; null for any other type.
QualType heldBy(QualType type) {
  if (type->isPointerType())
    return type->getPointeeType();
  const auto *instance =
      dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  if (instance && isLibrary(instance) &&
      instance->getTemplateArgs()[0].getKind() == TemplateArgument::Type &&
      isOneOf(identifierOf(instance),
              {"shared_ptr", "unique_ptr", "intrusive_ptr", "optional", "ModuleHolder",
               "reference_wrapper", "__shared_ptr", "__shared_ptr_access"}))
    return instance->getTemplateArgs()[0].getAsType();
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (record && record->hasDefinition() && record->getNumBases() == 1 &&
      identifierOf(record->bases_begin()->getType()->getAsCXXRecordDecl()) == "ModuleHolder")
    return heldBy(record->bases_begin()->getType());
  return {};
}

/// What a loader gives: an `Example`, or a vector of them.
bool isBatch(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  const CXXRecordDecl *item =
      identifierOf(record) == "vector" ? classArgumentOf(record, 0) : record;
  return identifierOf(item) == "Example" && isTorch(item);
}

Declared declaredOfLibraryClass(QualType type, const CXXRecordDecl *record) {
  if (derivesFrom(record, "std", "basic_string") || derivesFrom(record, "std", "basic_string_view"))
    return Declared::Text;
  if (isTorchType(type, "TensorOptions") || identifierOf(record) == "TypeMeta")
    return Declared::Options;
  if (isBatch(type))
    return Declared::Batch;
  if (isWithin(record, "torch::data") || identifierOf(record) == "function")
    return Declared::Nothing;
  if (isTorchType(type, "IValue") || isTorchType(type, "TensorIndex"))
    return isTorchType(type, "IValue") ? Declared::Tensors : Declared::Nothing;
  if (carriesTensors(type))
    return Declared::Tensors;
  const StringRef name = identifierOf(record);
  return isOneOf(name, {"vector", "deque", "list", "array", "queue", "priority_queue", "stack"}) ||
                 name.ends_with("map") || name.ends_with("set")
             ? Declared::Container
             : Declared::Nothing;
}

/// With its classes and namespaces. A lambda adds no name.
std::string qualifiedNameOf(const DeclContext *scope) {
  SmallVector<std::string> names;
  for (; scope; scope = scope->getParent())
    if (const auto *named = dyn_cast<NamedDecl>(scope);
        named && named->getDeclName() &&
        !(isa<FunctionDecl>(named) && closureOf(cast<FunctionDecl>(named))))
      // A constructor's name would hold the arguments of its template.
      names.push_back(named->getNameAsString().substr(0, named->getNameAsString().find('<')));
  return llvm::join(llvm::reverse(names), "::");
}

/// "torch.nn.Module", say.
std::string dottedNameOf(const CXXRecordDecl *record) {
  SmallVector<StringRef> names;
  for (const DeclContext *scope = record; scope; scope = scope->getParent())
    if (const auto *named = dyn_cast<NamedDecl>(scope); named && named->getIdentifier())
      names.push_back(named->getName());
  return llvm::join(llvm::reverse(names), ".");
}

bool hasTorchNamespace(const ASTContext &context) {
  return llvm::any_of(context.getTranslationUnitDecl()->lookup(&context.Idents.get("torch")),
                      [](const NamedDecl *decl) {
                        const auto *space = dyn_cast<NamespaceDecl>(decl);
                        return space && !space->using_directives().empty();
                      });
}

} // namespace

bool mayHandleTensors(const FunctionDecl *pattern) {
  return carriesTensors(pattern->getReturnType()) ||
         anyWithin(pattern->getBody(), [](const Stmt *stmt) {
           const auto *named = dyn_cast<CXXDependentScopeMemberExpr>(stmt);
           return (named &&
                   isOneOf(named->getMember().getAsString(), {"forward", "backward", "item"})) ||
                  (isa<Expr>(stmt) && carriesTensors(cast<Expr>(stmt)->getType()));
         });
}

Lowered lowerUnit(ASTContext &context) {
  Lowered lowered;
  llvm::runOnNewStack(source::stackBytes, [&] { lowered = Lowering(context).run(); });
  return lowered;
}

Lowering::Lowering(ASTContext &context)
    : context(context), sources(context.getSourceManager()), functions(context) {}

void Lowering::readFiles() {
  source::JoinedFiles::Starts starts;
  std::string all;
  auto add = [&](SourceLocation place) {
    const FileID file = sources.getFileID(place);
    const OptionalFileEntryRef entry = sources.getFileEntryRefForID(file);
    if (!entry || isLibrary(place, sources) || !files.insert({file, all.size()}).second)
      return;
    SmallString<256> path = entry->getName();
    sources.getFileManager().makeAbsolutePath(path);
    starts.emplace_back(realPath(path), all.size());
    all += sources.getBufferData(file);
    all += '\n';
  };
  add(sources.getLocForStartOfFile(sources.getMainFileID()));
  for (unsigned index = 1; index < sources.local_sloc_entry_size(); ++index)
    if (const SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(index); entry.isFile())
      add(SourceLocation::getFromRawEncoding(entry.getOffset()));
  unit->source = std::make_shared<source::JoinedFiles>(std::move(starts), std::move(all));
  lastPlace = unit->source->text().data();
  for (const auto &[file, start] : files)
    readTrivia(file, start);
}

void Lowering::readTrivia(FileID file, unsigned start) {
  Lexer lexer(file, sources.getBufferOrFake(file), sources, context.getLangOpts());
  lexer.SetCommentRetentionState(true);
  for (Token token; lexer.LexFromRawLexer(token), token.isNot(tok::eof);) {
    const unsigned begin = start + sources.getFileOffset(token.getLocation());
    const auto known = token.is(tok::raw_identifier) ? context.Idents.find(token.getRawIdentifier())
                                                     : context.Idents.end();
    const bool isMacro =
        known != context.Idents.end() && known->second && known->second->hadMacroDefinition();
    if (tok::isStringLiteral(token.getKind()) &&
        StringRef(token.getLiteralData(), token.getLength()).contains('\n'))
      unit->verbatim.push_back({begin, begin + token.getLength()});
    if (isMacro || token.isOneOf(tok::comment, tok::hash))
      unit->trivia.push_back({isMacro               ? source::Trivia::Macro
                              : token.is(tok::hash) ? source::Trivia::Directive
                                                    : source::Trivia::Comment,
                              begin, begin + token.getLength()});
  }
}

StringRef Lowering::textOf(SourceRange range, bool *isInMacro) {
  if (range.isInvalid())
    return {lastPlace, 0};
  CharSourceRange spelled = Lexer::makeFileCharRange(CharSourceRange::getTokenRange(range), sources,
                                                     context.getLangOpts());
  if (spelled.isInvalid()) {
    const SourceLocation place = sources.getFileLoc(range.getBegin());
    spelled = CharSourceRange::getCharRange(
        place, Lexer::getLocForEndOfToken(place, 0, sources, context.getLangOpts()));
    if (isInMacro)
      *isInMacro = true;
  }
  const auto [file, begin] = sources.getDecomposedLoc(spelled.getBegin());
  const auto *known = files.find(file);
  if (known == files.end() || spelled.getEnd().isInvalid()) {
    if (isInMacro)
      *isInMacro = true;
    return {lastPlace, 0};
  }
  const StringRef text = unit->source->text().slice(
      known->second + begin, known->second + sources.getFileOffset(spelled.getEnd()));
  lastPlace = text.data();
  return text;
}

source::Node &Lowering::make(Kind kind, size_t mark, SourceRange range, StringRef word) {
  bool isInMacro = false;
  const StringRef text = textOf(range, &isInMacro);
  Node &node = tree.make(kind, mark, text, word);
  node.flags = range.isInvalid() ? source::Implicit : isInMacro ? source::InMacro : 0;
  // All of it is one use of a macro, or an argument of one.
  if (range.isValid() && range.getBegin().isMacroID() && range.getEnd().isMacroID() &&
      !node.is(Kind::Number))
    node.flags |= isInMacro ? 0 : source::FromMacro;
  return node;
}

uint16_t Lowering::classOf(const CXXRecordDecl *record) {
  if (!record || !record->hasDefinition() || isLibrary(record) || record->isLambda() ||
      unit->scopes.size() >= UINT16_MAX)
    return 0;
  const auto [entry, isNew] = classes.try_emplace(record->getDefinition(), unit->scopes.size() + 1);
  if (isNew) {
    std::string name = context.getRecordType(record).getAsString(context.getPrintingPolicy());
    // Two files may each have a class of their own by one name.
    if (!record->isExternallyVisible())
      name += "@" + unit->source->positionOf(0, 0).path;
    unit->scopes.push_back({keep(name)});
  }
  return entry->second;
}

void Lowering::declare(Node &node, QualType type) {
  if (type.isNull())
    return;
  type = type.getNonReferenceType();
  if (type->isPointerType() && type->getPointeeType()->isAnyCharacterType()) {
    node.declared = Declared::Text;
    return;
  }
  bool isHeld = false;
  for (QualType inner; !(inner = heldBy(type)).isNull(); type = inner)
    isHeld = true;
  if (isHeld && !node.is(Kind::Constant))
    node.flags |= source::Unsure;
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (isTensor(type)) {
    node.declared = Declared::Tensor;
  } else if (isDevice(type)) {
    node.declared = isTorchType(type, "Device") ? Declared::Device : Declared::DeviceKind;
  } else if (isTorchType(type, "ScalarType")) {
    node.declared = Declared::Options;
  } else if (type->isArithmeticType() && !isHeld) {
    node.declared = type->isBooleanType()                             ? Declared::Bool
                    : type->isIntegerType()                           ? Declared::Integer
                    : type->isSpecificBuiltinType(BuiltinType::Float) ? Declared::Float
                                                                      : Declared::Double;
    if (type->isUnsignedIntegerType() && !type->isBooleanType())
      node.flags |= source::Unsigned;
    if (!llvm::is_contained({context.IntTy, context.LongTy, context.UnsignedLongTy, context.FloatTy,
                             context.DoubleTy},
                            context.getCanonicalType(type).getUnqualifiedType()))
      node.flags |= source::OddNumber;
  } else if (type->isArrayType()) {
    node.declared = carriesTensors(type)    ? Declared::Tensors
                    : node.is(Kind::String) ? Declared::Nothing
                                            : Declared::Container;
  } else if (record && !record->isLambda()) {
    node.declaredClass = classOf(record);
    node.declared = derivesFrom(record, "torch::nn", "Module") ||
                            derivesFrom(record, "torch::jit", "Module") ||
                            derivesFrom(record, "torch::nn", "AnyModule")
                        ? Declared::Model
                    : derivesFrom(record, "torch::optim", "Optimizer") ? Declared::Optimizer
                    : node.declaredClass != 0                          ? Declared::Object
                                              : declaredOfLibraryClass(type, record);
  }
}

uint32_t Lowering::addVariable(StringRef name) {
  unit->variables.push_back({name, open.scope});
  return unit->variables.size();
}

uint32_t Lowering::variableOf(const ValueDecl *decl) {
  decl = cast<ValueDecl>(decl->getCanonicalDecl());
  if (const uint32_t known = variables.lookup(decl))
    return known;
  const uint32_t link = variables[decl] = addVariable(keep(identifierOf(decl)));
  source::Variable &variable = unit->variables.back();
  Node typed;
  declare(typed, decl->getType());
  variable.declared = typed.has(source::Unsure) && typed.declared == Declared::Tensor
                          ? Declared::Tensors
                          : typed.declared;
  variable.isConstant = decl->getType().getNonReferenceType().isConstQualified();
  if (const auto *stored = dyn_cast<VarDecl>(decl); stored && stored->hasGlobalStorage())
    variable.scope = 0;
  variable.exposure = keep(open.exposures ? open.exposures->of(decl)
                                          : "is no local variable, so other code may use it");
  return link;
}

source::Node &Lowering::name(uint32_t variable, SourceRange range) {
  Node &node = leaf(Kind::Name, range, unit->variables[variable - 1].name);
  node.link = variable;
  return node;
}

StringRef Lowering::symbolOf(const FunctionDecl *function) {
  StringRef &id = ids[function->getCanonicalDecl()];
  if (!id.empty())
    return id;
  std::string text;
  llvm::raw_string_ostream out(text);
  function->getNameForDiagnostic(out, context.getPrintingPolicy(), /*Qualified=*/true);
  for (const ParmVarDecl *parameter : function->parameters())
    out << ',' << parameter->getType().getCanonicalType().getUnqualifiedType().getAsString();
  if (const auto *own = dyn_cast<CXXMethodDecl>(function))
    out << (own->isConst() ? " const" : "");
  if (!function->isExternallyVisible() || function->isMain() || closureOf(function))
    out << '@' << unit->source->positionOf(0, 0).path << (closureOf(function) ? ids.size() : 0);
  return id = keep(text);
}

void Lowering::resolve(Node &node, const FunctionDecl *function, bool isVirtual) {
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(function);
      constructor && constructor->isInheritingConstructor())
    function = constructor->getInheritedConstructor().getConstructor();
  const StringRef id = symbolOf(function);
  const auto [entry, isNew] = symbols.try_emplace({id.data(), isVirtual}, unit->symbols.size() + 1);
  if (isNew)
    unit->symbols.push_back({id, isVirtual});
  node.link = entry->second;
  node.flags |= source::Resolved;
}

void Lowering::lowerParameters(const FunctionDecl *function) {
  const size_t all = tree.mark();
  if (const auto *own = dyn_cast<CXXMethodDecl>(function);
      own && own->isInstance() && !closureOf(own)) {
    declare(name(open.self = addVariable("this"), {}), context.getRecordType(own->getParent()));
    make(Kind::Parameter, all, {});
  }
  for (const ParmVarDecl *parameter : function->parameters()) {
    const size_t mark = tree.mark();
    declare(name(variableOf(parameter), parameter->getLocation()), parameter->getType());
    // A default is lowered at each call that uses it.
    leaf(parameter->hasDefaultArg() ? Kind::Opaque : Kind::Absent, {});
    Node &node = make(Kind::Parameter, mark, parameter->getSourceRange());
    declare(node, parameter->getType());
    if (parameter->getType()->isLValueReferenceType() &&
        !parameter->getType().getNonReferenceType().isConstQualified())
      node.flags |= source::ByReference;
  }
  make(Kind::Parameters, all, {});
}

void Lowering::lowerInitialisers(const CXXConstructorDecl *constructor) {
  for (const CXXCtorInitializer *initialiser : constructor->inits()) {
    const size_t mark = tree.mark();
    const auto *base = dyn_cast_or_null<CXXConstructExpr>(initialiser->getInit()->IgnoreImplicit());
    auto self = [&] {
      declare(name(open.self, {}), context.getRecordType(constructor->getParent()));
    };
    if (const FieldDecl *field = initialiser->getMember()) {
      self();
      declare(make(Kind::Attribute, mark, {}, keep(identifierOf(field))), field->getType());
      expression(initialiser->getInit());
      make(Kind::Assign, mark, {});
    } else if (base && !isLibrary(base->getConstructor())) {
      self();
      resolve(make(Kind::Attribute, mark, {}, "__init__"), base->getConstructor());
      arguments({base->getArgs(), base->getNumArgs()});
      make(Kind::Call, mark, base->getSourceRange());
    } else {
      expression(initialiser->getInit());
    }
    make(Kind::Statement, mark, {});
  }
}

void Lowering::lowerFunction(const FunctionDecl *function) {
  const auto *own = dyn_cast<CXXMethodDecl>(function);
  const bool isLambda = closureOf(function) != nullptr;
  source::Scope scope{keep(qualifiedNameOf(function)), {symbolOf(function)}};
  for (SmallVector<const CXXMethodDecl *> pending(own ? 1 : 0, own); !pending.empty();)
    for (const CXXMethodDecl *base : pending.pop_back_val()->overridden_methods()) {
      scope.symbols.push_back(symbolOf(base));
      pending.push_back(base);
    }
  const SourceLocation start = function->getBody()->getBeginLoc();
  if (function->isTemplated() || (function->isTemplateInstantiation() &&
                                  !sources.isWrittenInMainFile(sources.getFileLoc(start))))
    scope.doubt =
        "other files may make other instances of the template, and the new text must suit them all";
  if (function->isTemplateInstantiation() &&
      llvm::count_if(functions.definitions, [&](const FunctionDecl *other) {
        return other->getBody()->getBeginLoc() == start;
      }) > 1)
    scope.doubt = "the template has several instances, and the new text must suit them all";
  unit->scopes.push_back(std::move(scope));

  const Exposures exposures(function);
  const llvm::SaveAndRestore inside(open, Open{static_cast<unsigned>(unit->scopes.size() - 1),
                                               function, &exposures, isLambda ? open.self : 0});
  const size_t mark = tree.mark();
  lowerParameters(function);
  const size_t body = tree.mark();
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(function))
    lowerInitialisers(constructor);
  if (const auto *statements = dyn_cast<CompoundStmt>(function->getBody()))
    llvm::for_each(statements->body(), [&](const Stmt *stmt) { statement(stmt); });
  else
    statement(function->getBody());
  make(Kind::Block, body, function->getBody()->getSourceRange());
  if (own && own->isStatic())
    leaf(Kind::Library, {}, "staticmethod");
  const StringRef word = isLambda                            ? ""
                         : isa<CXXConstructorDecl>(function) ? "__init__"
                         : function->getOverloadedOperator() == OO_Call
                             ? "__call__"
                             : keep(function->getNameAsString());
  Node &node = make(Kind::Function, mark, function->getSourceRange(), word);
  node.link = open.scope + 1;
  declare(node, function->getReturnType());
  if (function->isTemplateInstantiation() || function->isTemplated())
    node.flags |= source::Impure;
}

void Lowering::lowerClass(const CXXRecordDecl *record, ArrayRef<const FunctionDecl *> methods) {
  const uint16_t link = classOf(record);
  const llvm::SaveAndRestore inside(open, Open{link - 1U});
  const size_t mark = tree.mark();
  for (SmallVector<const CXXRecordDecl *> pending = {record}; !pending.empty();)
    for (const CXXBaseSpecifier &specifier : pending.pop_back_val()->bases())
      if (const CXXRecordDecl *base = specifier.getType()->getAsCXXRecordDecl();
          base && base->hasDefinition()) {
        leaf(Kind::Library, {}, keep(dottedNameOf(base))).declaredClass = classOf(base);
        if (isLibrary(base))
          pending.push_back(base);
      }
  make(Kind::Tuple, mark, {});
  const size_t body = tree.mark();
  for (const FieldDecl *field : record->fields()) {
    const size_t own = tree.mark();
    declare(name(variableOf(field), field->getLocation()), field->getType());
    optional(field->getInClassInitializer());
    make(Kind::Assign, own, field->getSourceRange()).flags |= source::Declares;
    make(Kind::Statement, own, field->getSourceRange());
  }
  llvm::for_each(methods, [&](const FunctionDecl *each) { lowerFunction(each); });
  make(Kind::Block, body, {});
  make(Kind::Class, mark, record->getSourceRange(), keep(identifierOf(record))).link = link;
}

Lowered Lowering::run() {
  readFiles();
  unit->language = source::Language::Cxx;
  unit->use.main = source::Framework::Torch;
  unit->torchPrefix = hasTorchNamespace(context) ? "torch::" : "at::";
  unit->scopes.emplace_back();
  for (const VarDecl *global : functions.globals)
    if (!global->isTemplated()) {
      const size_t mark = tree.mark();
      declaration(global);
      // The word is its namespace or class, outside which its bare name means nothing.
      make(Kind::Statement, mark, global->getSourceRange(),
           keep(qualifiedNameOf(global->getDeclContext())));
    }
  std::vector<const FunctionDecl *> all = functions.definitions;
  // What an included header defines may be for other files, and what a source file defines and does
  // not use never runs. But a model is meant to run.
  for (const FunctionDecl *pattern : functions.uninstantiated) {
    const SourceLocation place = sources.getExpansionLoc(pattern->getLocation());
    const bool isInHeader =
        llvm::sys::path::extension(sources.getFilename(place)).starts_with_insensitive(".h");
    if (!sources.isWrittenInMainFile(place) ||
        !(isInHeader || identifierOf(pattern) == "forward") || !mayHandleTensors(pattern) ||
        closureOf(pattern))
      continue;
    const StringRef text = textOf(place);
    unit->gaps.push_back({source::Gap::Template, unit->offsetOf(text.begin()),
                          unit->offsetOf(text.end()), pattern->getNameAsString()});
    all.push_back(pattern);
  }
  llvm::DenseMap<const CXXRecordDecl *, std::vector<const FunctionDecl *>> methods;
  for (const FunctionDecl *function : all)
    if (const auto *own = dyn_cast<CXXMethodDecl>(function); !own)
      lowerFunction(function);
    else if (classOf(own->getParent()) != 0)
      methods[own->getParent()->getDefinition()].push_back(function);
  // A field's initialiser may name a device, though no function here uses its class.
  for (const FieldDecl *field : functions.fields)
    classOf(dyn_cast<CXXRecordDecl>(field->getParent()));
  // A method may name another class.
  for (size_t next = 0; next < classes.size(); ++next) {
    const CXXRecordDecl *record = classes.begin()[next].first;
    lowerClass(record, methods.lookup(record));
  }
  unit->holdsTests = llvm::any_of(all, [](const FunctionDecl *each) {
    return source::among<"test-bodies">(identifierOf(each));
  });
  tree.make(Kind::Block, 0, unit->source->text());
  unit->nodes = tree.finish();
  return {std::move(unit), llvm::to_vector(llvm::make_first_range(files))};
}

} // namespace tidy::cxx
