#include "passes/python/Lower.h"

#include "passes/python/Exposure.h"
#include "passes/python/TensorCall.h"

#include <cmath>

namespace tidy::python {
namespace {

using source::Certain;
using source::Code;
using source::DType;
using source::DTypes;

Certain valueOfLiteral(const Node &literal) {
  if (isOneOf(literal.word, {"True", "False"}))
    return Certain::number(DType::Bool, literal.word == "True");
  const std::optional<double> number = literalNumber(literal);
  if (!number)
    return {};
  if (!literal.text.starts_with_insensitive("0x") &&
      literal.text.find_first_of(".eE") != StringRef::npos)
    return Certain::number(DType::Double, number);
  return Certain::number(DType::Int64, *number < 0x1p53 ? number : std::nullopt);
}

bool isPath(const Node &node) {
  return node.is(Kind::Name) || (node.is(Kind::Attribute) && isPath(node[0]));
}

class ScopeLowering {
public:
  ScopeLowering(const Program &program, const Scope &scope, source::Routine &routine)
      : program(program), scope(scope), routine(routine), exposures(program, scope) {}

  Code *lowerBody() {
    Code *body = routine.add(Code::Sequence);
    for (const Node *parameter : scope.parameters()) {
      const Node &name = (*parameter)[0];
      Code *binding = assign(name.is(Kind::Splat) ? name[0] : name, routine.add(Code::Opaque));
      // A default may be `None` whatever the annotation says.
      if (name.is(Kind::Name) && !(*parameter)[2].exists())
        applyAnnotation(name, (*parameter)[1].text, *binding);
      body->children.push_back(binding);
    }
    body->children.push_back(lower(scope.parent ? scope.node->last() : *scope.node));
    return body;
  }

private:
  Code *lower(const Node &node) {
    Code *code = lowerKind(node);
    if (code->text.empty())
      code->text = node.text;
    if (node.exists())
      routine.setSyntax(&node, code);
    if (!isAwaited(node))
      return code;
    // Other tasks run meanwhile.
    Code *wait = routine.add(Code::Foreign, code);
    wait->text = node.text;
    return wait;
  }

  /// `await` leaves no node.
  bool isAwaited(const Node &node) const {
    return node.exists() && node.begin != node.up().begin &&
           scope.node->text.starts_with("async") &&
           program.document.text().take_front(node.begin).rtrim(" \t(").ends_with("await");
  }

  Code *over(Code::Kind kind, llvm::ArrayRef<const Node *> parts) {
    Code *code = routine.add(kind);
    for (const Node *part : parts)
      code->children.push_back(lower(*part));
    return code;
  }

  Code *call(StringRef name, Code::Form form, llvm::ArrayRef<const Node *> operands) {
    Code *code = over(Code::Call, operands);
    code->name = name;
    code->form = form;
    return code;
  }

  Code *constant(const Certain &value) {
    Code *code = routine.add(Code::Opaque);
    code->declared = value;
    return code;
  }

  /// Of a name, or of a chain of attributes.
  const source::Variable *variableOf(const Node &path) {
    source::Variable *&variable = variables[path.text];
    if (!variable) {
      variable = routine.addVariable(path.text.str());
      variable->exposure = path.is(Kind::Name) ? exposures.of(path.word)
                                               : "is an attribute, which other code may use";
    }
    return variable;
  }

  Code *use(const Node &path) {
    Code *code = over(Code::Use, path.children);
    code->variable = variableOf(path);
    code->text = path.text;
    return code;
  }

  bool isBuiltin(const Node &name) const {
    return name.is(Kind::Name) && !scope.binderOf(name.word);
  }

  void applyAnnotation(const Node &name, StringRef annotation, Code &binding) {
    const auto [root, member] = annotation.trim("\"' ").split('.');
    const Scope *binder = scope.binderOf(root);
    if (!binder || binder->variables.find(root)->second.imported +
                           (member.empty() ? "" : "." + member.str()) !=
                       "torch.Tensor")
      return;
    // Code that asks what the variable holds does not believe the annotation either.
    if (!findWithin(*scope.node, [&](const Node &test) {
          return (test.is(Kind::Compare) && areSame(test[0], name) && test[1].word == "None") ||
                 (isOneOf(test.calleeName(), {"isinstance", "is_tensor"}) &&
                  areSame(test[1], name));
        }))
      binding.declared.kind = Certain::Tensor;
  }

  Code *assign(const Node &target, Code *value) {
    if (target.is(Kind::Name)) {
      Code *code = routine.add(Code::Assign, value);
      code->variable = variableOf(target);
      return code;
    }
    if (target.is(Kind::Subscript)) {
      Code *write = call("index_put", Code::Operator, target.children);
      write->isInPlace = true;
      write->children.push_back(value);
      return write;
    }
    // Unpacking runs an iterator, and an attribute is shared with other code.
    Code *store = routine.add(Code::Foreign, value);
    if (target.is(Kind::Attribute))
      store->children.push_back(lower(target[0]));
    else
      for (const Node *item : target.children)
        store->children.push_back(assign(*item, routine.add(Code::Opaque)));
    return store;
  }

  Code *lowerAssignment(const Node &node) {
    const Node &target = node[0];
    const Node &value = node[1];
    if (target.is(Kind::Tuple) && value.is(Kind::Tuple) && !target.hasSplat() &&
        !value.hasSplat() && target.children.size() == value.children.size() &&
        node.up().is(Kind::Statement) && isOneByOne(target, value)) {
      Code *all = routine.add(Code::Sequence);
      for (auto [name, item] : llvm::zip(target.children, value.children))
        all->children.push_back(assign(*name, lower(*item)));
      return all;
    }
    Code *binding = assign(target, lower(value));
    StringRef annotation = program.document.text().slice(target.end(), value.begin).ltrim();
    if (annotation.consume_front(":") && !value.is(Kind::Constant))
      applyAnnotation(target, annotation.split('=').first, *binding);
    return binding;
  }

  /// Whether `a, b = f(a), g(b)` is the same as two assignments.
  static bool isOneByOne(const Node &targets, const Node &values) {
    for (auto [index, name] : llvm::enumerate(targets.children))
      if (!name->is(Kind::Name) ||
          llvm::any_of(values.children.drop_front(index + 1),
                       [&, name = name](const Node *later) { return mentions(*later, *name); }))
        return false;
    return true;
  }

  Code *lowerUpdate(const Node &node) {
    Code *update = call(nameOfOperator(node), Code::Operator, node.children);
    update->isInPlace = true;
    return node[0].is(Kind::Name) ? assign(node[0], update) : routine.add(Code::Foreign, update);
  }

  std::optional<DType> dtypeOf(const Node &node) const {
    const std::string path = certainPathOf(program, node);
    StringRef name = path;
    return name.consume_front("torch.") ? source::dtypeNamed(name) : std::nullopt;
  }

  Code *lowerBuiltin(const Node &node) {
    const StringRef name = node.calleeName();
    if (name == "print" || name == "len")
      return call(name, Code::Function, node.children.drop_front());
    if (!isOneOf(name, {"float", "int", "bool"}) || node.children.size() != 2)
      return nullptr;
    if (node[1].is(Kind::String) && name == "float" && isOneOf(node[1].word, {"inf", "-inf"}))
      return constant(Certain::number(DType::Double, node[1].word == "inf" ? INFINITY : -INFINITY));
    Code *read = call("item", Code::Function, &node[1]);
    read->declared = Certain::number(name == "float" ? DType::Double
                                     : name == "int" ? DType::Int64
                                                     : DType::Bool);
    read->truncates = name == "int";
    return read;
  }

  /// Adds the arguments of a function of torch. False if one of them makes it do something else.
  bool addArguments(const Node &node, Code &code) {
    bool isPlain = true;
    for (const Node *argument : node.children.drop_front()) {
      const StringRef keyword = argument->is(Kind::Keyword) ? argument->word : "";
      const Node &given = keyword.empty() ? *argument : (*argument)[0];
      isPlain &=
          !argument->is(Kind::Splat) && !isOneOf(keyword, {"out", "inplace", "requires_grad",
                                                           "layout", "input", "self", "condition"});
      if (const std::optional<DType> type = dtypeOf(given)) {
        code.requested = *type;
        continue;
      }
      if (keyword == "dtype")
        code.requested = DTypes::all();
      code.children.push_back(lower(given));
    }
    return isPlain;
  }

  Code *lowerCall(const Node &node) {
    const Node &callee = node[0];
    if (Code *builtin = isBuiltin(callee) ? lowerBuiltin(node) : nullptr)
      return builtin;
    const std::string path = certainPathOf(program, callee);
    const std::string function = torchNameOf(path);
    if (function.empty() && (!path.empty() || !callee.is(Kind::Attribute)))
      return over(Code::Foreign, node.children);

    const StringRef name = function.empty() ? callee.word : function;
    Code *code = function.empty() ? call(name.rtrim('_'), Code::Method, &callee[0])
                                  : call(name.rtrim('_'), Code::Function, {});
    code->isInPlace = name.ends_with("_");
    // There, `inplace` may be given by its position.
    const bool mayHideInPlace =
        isUnder(path, "torch.nn.functional") && node.argument(1).exists() &&
        (torchFunction(name).has(Trait::Elementwise) || torchFunction(name).has(Trait::Random));
    if (!addArguments(node, *code) || mayHideInPlace || code->children.empty())
      code->kind = Code::Foreign;
    else if (function.empty())
      recogniseMethod(node, *code);
    return code;
  }

  /// Neither NumPy's arrays nor Python's own types have these methods, so they give a tensor.
  void recogniseMethod(const Node &node, Code &code) {
    const StringRef name = node.calleeName();
    const bool hasArguments = node.children.size() > 1;
    if (const std::optional<DType> type = source::dtypeNamed(name); type && !hasArguments) {
      code.name = "to";
      code.requested = *type;
    }
    // Libraries of units convert with `to("m")`.
    const bool moves =
        name == "cuda" || (code.name == "to" && (!node[1].is(Kind::String) ||
                                                 hasPart(node[1].word, {"cpu", "cuda", "xla"})));
    // A module moves and converts too, and so may an object of a class that the file defines.
    if ((moves || isOneOf(name, {"detach", "clone", "contiguous", "unsqueeze"})) &&
        !program.valueOf(node).is(Type::Model, Type::Object, Type::Container) &&
        !program.scopes.functionNames.contains(name))
      code.declared.kind = Certain::Tensor;
  }

  Code *lowerAttribute(const Node &node) {
    if (isOneOf(certainPathOf(program, node), {"math.inf", "torch.inf"}))
      return constant(Certain::number(DType::Double, INFINITY));
    if (isOneOf(node.word, {"shape", "ndim", "dtype", "device"}))
      return call("sizes", Code::Operator, &node[0]);
    return isPath(node) ? use(node) : over(Code::Opaque, node.children);
  }

  /// The iterator is unknown code, which runs before each trip.
  Code *lowerFor(const Node &loop) {
    Code *next = assign(loop[0], over(Code::Foreign, &loop[1]));
    return routine.add(Code::Region,
                       {routine.add(Code::Sequence, {next, lower(loop[2])}), lower(loop[3])});
  }

  Code *lowerWith(const Node &node) {
    Code *code = over(Code::Sequence, node.children);
    code->children.push_back(routine.add(Code::Switch));
    code->children.back()->text = node[0].text;
    if (llvm::all_of(node.children.drop_back(), [&](const Node *item) {
          const Node &manager = item->is(Kind::As) ? (*item)[0] : *item;
          return manager.is(Kind::Call) && (isUnder(certainPathOf(program, manager[0]), "torch") ||
                                            (isBuiltin(manager[0]) && manager[0].word == "open"));
        }))
      return code;
    // Any other context manager may swallow an exception.
    Code *region = routine.add(Code::Region, {code, routine.add(Code::Foreign)});
    region->catches = true;
    return region;
  }

  Code *lowerKind(const Node &node) {
    switch (node.kind) {
    case Kind::Name:
      return use(node);
    case Kind::Number:
    case Kind::Constant:
      return constant(valueOfLiteral(node));
    case Kind::String:
      return call("print", Code::Function, node.children);
    case Kind::Attribute:
      return lowerAttribute(node);
    case Kind::Subscript:
      // A batch that is a dict may have been moved like a tensor.
      return node[1].is(Kind::String) ? over(Code::Opaque, node.children)
                                      : call("index", Code::Operator, node.children);
    case Kind::Call:
      return lowerCall(node);
    case Kind::Binary:
    case Kind::Unary:
    case Kind::Compare:
      return nameOfOperator(node).empty()
                 ? over(Code::Opaque, node.children)
                 : call(nameOfOperator(node), Code::Operator, node.children);
    case Kind::Not:
      return call("is_nonzero", Code::Function, node.children);
    case Kind::Boolean:
      return routine.add(Code::Opaque,
                         routine.add(Code::Branch, {over(Code::Opaque, &node[0]), lower(node[1]),
                                                    routine.add(Code::Opaque)}));
    case Kind::Conditional:
      return over(Code::Branch, {&node[1], &node[0], &node[2]});
    case Kind::If:
      return over(Code::Branch, {&node[0], &node[1], &node[2]});
    case Kind::Assign:
      return lowerAssignment(node);
    case Kind::AugAssign:
      return lowerUpdate(node);
    case Kind::As:
      return assign(node[1], routine.add(Code::Foreign, lower(node[0])));
    case Kind::Block:
    case Kind::Statement:
      return over(Code::Sequence, node.children);
    case Kind::For:
      return lowerFor(node);
    case Kind::With:
      return lowerWith(node);
    case Kind::While:
    case Kind::Match:
    case Kind::Comprehension:
    case Kind::Other: {
      Code *region = over(Code::Region, node.children);
      region->catches = node.is(Kind::Other) && node.text.starts_with("try");
      return region;
    }
    case Kind::Function:
    case Kind::Lambda:
    case Kind::Class:
    case Kind::Import:
    case Kind::ImportFrom:
      return routine.add(Code::Foreign);
    case Kind::ForClause:
    case Kind::Yield:
    case Kind::Splat:
      return over(Code::Foreign, node.children);
    default:
      return over(Code::Opaque, node.children);
    }
  }

  const Program &program;
  const Scope &scope;
  source::Routine &routine;
  const Exposures exposures;
  llvm::StringMap<source::Variable *> variables;
};

} // namespace

std::string certainPathOf(const Program &program, const Node &node) {
  if (node.is(Kind::Attribute)) {
    const std::string object = certainPathOf(program, node[0]);
    return object.empty() ? "" : object + "." + node.word.str();
  }
  const Scope *binder =
      node.is(Kind::Name) ? program.scopes.around(node).binderOf(node.word) : nullptr;
  if (!binder)
    return "";
  // Each `import torch.x` binds `torch` again.
  const Variable &variable = binder->variables.find(node.word)->second;
  return variable.bindings == 1 || variable.imported == node.word ? variable.imported : "";
}

std::unique_ptr<source::Routine> lowerScope(const Program &program, const Scope &scope) {
  auto routine = std::make_unique<source::Routine>();
  routine->analyse(*ScopeLowering(program, scope, *routine).lowerBody());
  return routine;
}

} // namespace tidy::python
