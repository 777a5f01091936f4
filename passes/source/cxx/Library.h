// Telling libtorch's declarations from the user's, by where they are declared.
#pragma once

#include "clang/AST/DeclCXX.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

namespace tidy::cxx {

using namespace clang;

/// Whether a header is one of torch's, which a project may include with `-I` as well as `-isystem`.
bool isTorchHeader(StringRef path);
bool isLibrary(SourceLocation location, const SourceManager &sources);
bool isLibrary(const Decl *decl);
/// The user's functions do, and the standard algorithms, which make the instances of generic
/// lambdas.
bool needsBody(const Decl *function);

/// Empty for an operator, a constructor or no declaration.
StringRef identifierOf(const NamedDecl *decl);

inline bool isOneOf(StringRef name, std::initializer_list<StringRef> names) {
  return llvm::is_contained(names, name);
}

/// Whether it is declared inside a namespace such as "torch::data", at any depth.
bool isWithin(const Decl *decl, StringRef namespaces);
/// In `torch`, `at` or `c10`, and not by the user.
bool isTorch(const Decl *decl);

/// Whether the type, or what it refers to, is the class or enumeration that torch gives this name.
bool isTorchType(QualType type, StringRef name);
bool isTensor(QualType type);
/// `Device` or `DeviceType`.
bool isDevice(QualType type);
/// A tensor, or a container, pointer or aggregate with one inside.
bool carriesTensors(QualType type);

/// Whether the class or one of its bases is declared within these namespaces, with this name if one
/// is given.
bool derivesFrom(const CXXRecordDecl *record, StringRef namespaces, StringRef name = "");

/// The class that is this argument of a template's instance; null if it is anything else.
const CXXRecordDecl *classArgumentOf(const NamedDecl *instance, size_t index);
bool isThread(const CXXRecordDecl *record);

/// A model's `forward`, or the call operator that stands for it.
bool isForward(const FunctionDecl *function);

} // namespace tidy::cxx
