#include "passes/cxx/Value.h"

#include "clang/AST/DeclTemplate.h"

namespace tidy::cxx {
namespace {

template <typename T>
void joinFlat(T &into, T other, T conflict) {
  if (into == T())
    into = other;
  else if (other != T() && other != into)
    into = conflict;
}

/// What a loader gives: an `Example`, or a vector of them.
bool isBatch(QualType type) {
  const auto *instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(
      type.getNonReferenceType()->getAsCXXRecordDecl());
  return isTorchType(type, "Example") ||
         (instance && identifierOf(instance) == "vector" && instance->isInStdNamespace() &&
          isTorchType(instance->getTemplateArgs()[0].getAsType(), "Example"));
}

} // namespace

void Origins::add(Origin origin) {
  auto *position = std::lower_bound(items.begin(), items.end(), origin);
  if (position == items.end() || *position != origin)
    items.insert(position, origin);
}

void Origins::add(const Origins &others) {
  for (Origin origin : others)
    add(origin);
}

bool Origins::has(Origin::Kind kind) const {
  return llvm::any_of(items, [&](Origin origin) { return origin.kind == kind; });
}

bool Origins::hasVarying() const {
  return llvm::any_of(items, [](Origin origin) { return origin.isVarying(); });
}

Origins Origins::only(std::initializer_list<Origin::Kind> kinds) const {
  Origins result = *this;
  llvm::erase_if(result.items, [&](Origin o) { return !llvm::is_contained(kinds, o.kind); });
  return result;
}

Origins Origins::without(Origin::Kind kind) const {
  Origins result = *this;
  llvm::erase_if(result.items, [&](Origin origin) { return origin.kind == kind; });
  return result;
}

Origins Origins::relativeTo(const Origins &other) const {
  Origins result = *this;
  llvm::erase_if(result.items, [&](Origin origin) {
    return origin.kind == Origin::Counter && !other.has(origin) &&
           other.has({Origin::Stepped, origin.at});
  });
  return result;
}

Shape Shape::scalar() {
  static const char identity = 's';
  return Shape(&identity);
}

Shape Shape::unknown() {
  static const char identity = 'u';
  return Shape(&identity);
}

Value Value::unknown(QualType type) {
  Value value{.odds = Odds::Even};
  const bool isOptions = isTorchType(type, "TensorOptions");
  if (carriesTensors(type))
    value = {isBatch(type) ? Place::Host : Place::Unknown, Element::Unknown, Odds::Even, false,
             Shape::unknown()};
  if (isOptions || isDevice(type))
    value.place = Place::Unknown;
  if (isOptions || isTorchType(type, "ScalarType"))
    value.element = Element::Unknown;
  return value;
}

Value &Value::join(const Value &other) {
  auto membersOf = [](const Value &value) {
    return value.place <= Place::Host ? ~0U : value.hostMembers;
  };
  hostMembers =
      std::max(place, other.place) <= Place::Host ? 0 : membersOf(*this) & membersOf(other);
  joinFlat(place, other.place, Place::Unknown);
  joinFlat(element, other.element, Element::Unknown);
  joinFlat(odds, other.odds, Odds::Even);
  joinFlat(shape, other.shape, Shape::unknown());
  isSize |= other.isSize;
  number.add(other.number);
  extent.add(other.extent);
  if (!callable)
    callable = other.callable;
  return *this;
}

} // namespace tidy::cxx
