#include "passes/graph/support/NodeSubject.h"

namespace tidy {
namespace {

class OnnxLexicon : public Lexicon {
public:
  std::vector<std::string> dtypes() const override {
    std::vector<std::string> names;
    for (int64_t code = 1; dtypeFromCode(code) != DType::Unknown; ++code)
      names.push_back(nameOf(dtypeFromCode(code)).str());
    return names;
  }

  std::vector<std::string> operators() const override {
    std::vector<std::string> names;
    for (const Schema &schema : allSchemas())
      if (schema.domain.empty() && (names.empty() || names.back() != schema.name))
        names.emplace_back(schema.name);
    return names;
  }

  std::vector<std::string> operandsOf(llvm::StringRef op) const override {
    std::vector<std::string> names = namesIn(op, [](const Schema &schema) {
      return llvm::concat<const Formal>(schema.inputs, schema.outputs);
    });
    if (op == "Loop")
      names.emplace_back(bodyCondition);
    return names;
  }

  std::vector<std::string> attributesOf(llvm::StringRef op) const override {
    return namesIn(op, [](const Schema &schema) { return schema.attributes; });
  }

private:
  static std::vector<std::string> namesIn(llvm::StringRef op, auto membersOf) {
    const auto [domain, name] =
        op.contains('.') ? op.rsplit('.') : std::pair(llvm::StringRef(), op);
    std::vector<std::string> names;
    for (const Schema &schema : versionsOf(domain, name))
      for (const auto &member : membersOf(schema))
        if (!llvm::is_contained(names, member.name))
          names.emplace_back(member.name);
    return names;
  }
};

} // namespace

const Lexicon &onnxLexicon() {
  static const OnnxLexicon lexicon;
  return lexicon;
}

} // namespace tidy
