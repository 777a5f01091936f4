#include "passes/source/cxx/Library.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace tidy::cxx {
namespace {

using Records = llvm::SmallPtrSet<const CXXRecordDecl *, 8>;

bool hasTensorsWithin(QualType type, Records &seen);

bool hasTensorsWithin(ArrayRef<TemplateArgument> arguments, Records &seen) {
  return llvm::any_of(arguments, [&](const TemplateArgument &argument) {
    if (argument.getKind() == TemplateArgument::Pack)
      return hasTensorsWithin(argument.getPackAsArray(), seen);
    return argument.getKind() == TemplateArgument::Type &&
           hasTensorsWithin(argument.getAsType(), seen);
  });
}

bool hasTensorsWithin(QualType type, Records &seen) {
  if (type.isNull())
    return false;
  const CXXRecordDecl *record =
      type.getNonReferenceType()->getPointeeOrArrayElementType()->getAsCXXRecordDecl();
  if (!record || !seen.insert(record).second)
    return false;
  if (isTorch(record) &&
      isOneOf(identifierOf(record), {"Tensor", "TensorBase", "IValue", "PackedSequence",
                                     "TensorIndex", "Tuple", "IListRef"}))
    return true;
  if (const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(record))
    if (hasTensorsWithin(instance->getTemplateArgs().asArray(), seen))
      return true;
  return record->hasDefinition() && record->isAggregate() &&
         llvm::any_of(record->fields(), [&](const FieldDecl *field) {
           return hasTensorsWithin(field->getType(), seen);
         });
}

} // namespace

bool isTorchHeader(StringRef path) {
  return path.contains("/ATen/") || path.contains("/c10/") || path.contains("include/torch/");
}

bool isLibrary(SourceLocation location, const SourceManager &sources) {
  location = sources.getExpansionLoc(location);
  return location.isInvalid() ||
         (!sources.isWrittenInMainFile(location) &&
          (sources.isInSystemHeader(location) || isTorchHeader(sources.getFilename(location))));
}

bool isLibrary(const Decl *decl) {
  return isLibrary(decl->getLocation(), decl->getASTContext().getSourceManager());
}

bool needsBody(const Decl *function) {
  if (!isLibrary(function))
    return true;
  const SourceManager &sources = function->getASTContext().getSourceManager();
  const StringRef file = sources.getFilename(sources.getExpansionLoc(function->getLocation()));
  // As libstdc++ and libc++ name them.
  return function->isTemplated() &&
         llvm::any_of(std::initializer_list<StringRef>{"/stl_algo", "/stl_numeric",
                                                       "/predefined_ops", "/__algorithm/",
                                                       "/__numeric/"},
                      [&](StringRef part) { return file.contains(part); });
}

StringRef identifierOf(const NamedDecl *decl) {
  return decl && decl->getIdentifier() ? decl->getName() : "";
}

bool isWithin(const Decl *decl, StringRef namespaces) {
  SmallVector<StringRef> outward;
  for (const DeclContext *scope = decl ? decl->getDeclContext() : nullptr; scope;
       scope = scope->getParent())
    if (const auto *space = dyn_cast<NamespaceDecl>(scope); space && !space->isInline())
      outward.push_back(space->getName());
  while (!namespaces.empty()) {
    auto [first, rest] = namespaces.split("::");
    if (outward.empty() || outward.pop_back_val() != first)
      return false;
    namespaces = rest;
  }
  return true;
}

bool isTorch(const Decl *decl) {
  return (isWithin(decl, "at") || isWithin(decl, "torch") || isWithin(decl, "c10")) &&
         isLibrary(decl);
}

bool isTorchType(QualType type, StringRef name) {
  const TagDecl *tag = type.isNull() ? nullptr : type.getNonReferenceType()->getAsTagDecl();
  return identifierOf(tag) == name && isTorch(tag);
}

bool isTensor(QualType type) {
  return isTorchType(type, "Tensor") || isTorchType(type, "TensorBase");
}

bool isDevice(QualType type) {
  return isTorchType(type, "Device") || isTorchType(type, "DeviceType");
}

bool carriesTensors(QualType type) {
  Records seen;
  return hasTensorsWithin(type, seen);
}

bool derivesFrom(const CXXRecordDecl *record, StringRef namespaces, StringRef name) {
  if (!record)
    return false;
  if ((name.empty() || identifierOf(record) == name) && isWithin(record, namespaces))
    return true;
  return record->hasDefinition() &&
         llvm::any_of(record->bases(), [&](const CXXBaseSpecifier &base) {
           return derivesFrom(base.getType()->getAsCXXRecordDecl(), namespaces, name);
         });
}

const CXXRecordDecl *classArgumentOf(const NamedDecl *instance, size_t index) {
  const TemplateArgumentList *list = nullptr;
  if (const auto *record = dyn_cast_or_null<ClassTemplateSpecializationDecl>(instance))
    list = &record->getTemplateArgs();
  else if (const auto *function = dyn_cast_or_null<FunctionDecl>(instance))
    list = function->getTemplateSpecializationArgs();
  return list && index < list->size() && list->get(index).getKind() == TemplateArgument::Type
             ? list->get(index).getAsType()->getAsCXXRecordDecl()
             : nullptr;
}

bool isThread(const CXXRecordDecl *record) {
  return isOneOf(identifierOf(record), {"thread", "jthread"}) && isWithin(record, "std");
}

bool isForward(const FunctionDecl *function) {
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(function);
  if (!method)
    return false;
  const CXXRecordDecl *owner = method->getParent();
  if (method->getOverloadedOperator() == OO_Call)
    return derivesFrom(owner, "torch::nn", "ModuleHolder") ||
           derivesFrom(owner, "torch::jit", "Module");
  if (identifierOf(method) == "run_method")
    return isWithin(owner, "torch::jit");
  // A model need not derive from `Module`, but a `forward` that gives no tensor is something else.
  return identifierOf(method) == "forward" &&
         (derivesFrom(owner, "torch::nn") || carriesTensors(method->getReturnType()));
}

} // namespace tidy::cxx
