// Writes ONNX's schema registry as the constant tables that Schema.cpp includes.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <onnx/defs/schema.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <optional>
#include <set>

namespace {

using onnx::OpSchema;

/// The element type in a name such as "tensor(float)".
std::optional<int> elementCodeOf(std::string_view type) {
  constexpr std::string_view prefix = "tensor(";
  if (!type.starts_with(prefix))
    return std::nullopt;
  std::string name(type.substr(prefix.size(), type.size() - prefix.size() - 1));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  onnx::TensorProto::DataType code{};
  if (!onnx::TensorProto::DataType_Parse(name, &code))
    throw std::runtime_error("unknown element type " + name);
  return code;
}

std::string formalRow(const OpSchema &schema, const OpSchema::FormalParameter &formal) {
  const auto &constraints = schema.typeConstraintParams();
  auto variable = std::ranges::find(constraints, formal.GetTypeStr(),
                                    &OpSchema::TypeConstraintParam::type_param_str);
  bool tied = variable != constraints.end() && formal.GetIsHomogeneous();
  uint64_t dtypes = 0;
  for (onnx::DataType type : formal.GetTypes())
    if (std::optional<int> code = elementCodeOf(*type))
      dtypes |= uint64_t{1} << *code;
  return fmt::format("{{\"{}\", {}, {:#x}, {}}},", formal.GetName(),
                     tied ? variable - constraints.begin() : -1, dtypes,
                     formal.GetOption() == OpSchema::Single);
}

std::string literalOf(const onnx::AttributeProto &value) {
  if (value.has_i())
    return std::to_string(value.i());
  if (value.has_f())
    return fmt::format("{}", value.f());
  if (value.has_s())
    return fmt::format("'{}'", value.s());
  if (value.ints_size() > 0)
    return fmt::format("[{}]", fmt::join(value.ints(), ","));
  return value.strings_size() > 0 ? fmt::format("['{}']", fmt::join(value.strings(), "','")) : "";
}

std::string attributeRow(const OpSchema::Attribute &attribute) {
  const onnx::AttributeProto &fallback = attribute.default_value;
  return fmt::format("{{\"{}\", {}, R\"({})\", R\"({})\"}},", attribute.name, attribute.required,
                     fallback.has_i() ? std::to_string(fallback.i()) : fallback.s(),
                     literalOf(fallback));
}

/// Defines each distinct array once, and returns an initialiser for an `ArrayRef` to it.
std::string arrayOf(std::ostream &out, std::string_view type, const std::string &rows) {
  static std::map<std::string, std::string> names;
  if (rows.empty())
    return "{}";
  auto [entry, isNew] = names.try_emplace(rows, fmt::format("array{}", names.size()));
  if (isNew)
    out << fmt::format("constexpr {} {}[] = {{{}}};\n", type, entry->second, rows);
  return entry->second;
}

bool hasFunction(const OpSchema &schema) {
  return schema.HasFunction() || schema.HasContextDependentFunction();
}

/// For each standard operator with a definition, the function of ONNX that builds its schema.
void writeBuilders(std::ostream &out) {
  std::set<std::string> rows;
  for (const OpSchema &schema : onnx::OpSchemaRegistry::get_all_schemas_with_history())
    if (schema.domain().empty() && hasFunction(schema))
      rows.insert(fmt::format("{{\"{0}\", {1}, onnx::GetOpSchema<onnx::{0}_Onnx_ver{1}>}},\n",
                              schema.Name(), schema.SinceVersion()));
  out << fmt::format("{}", fmt::join(rows, ""));
}

void writeTables(std::ostream &out) {
  std::vector<OpSchema> schemas = onnx::OpSchemaRegistry::get_all_schemas_with_history();
  std::ranges::sort(schemas, {}, [](const OpSchema &schema) {
    return std::tuple(schema.domain(), schema.Name(), schema.SinceVersion());
  });

  std::string table;
  for (const OpSchema &schema : schemas) {
    std::string inputs;
    std::string outputs;
    std::map<std::string, std::string> attributesByName;
    std::string attributes;
    for (const auto &formal : schema.inputs())
      inputs += formalRow(schema, formal);
    for (const auto &formal : schema.outputs())
      outputs += formalRow(schema, formal);
    for (const auto &[name, attribute] : schema.attributes())
      attributesByName[name] = attributeRow(attribute);
    for (const auto &[name, row] : attributesByName)
      attributes += row;
    table += fmt::format("{{\"{}\", \"{}\", {}, {}, {}, {}, {}, {}, {}, {}}},\n", schema.domain(),
                         schema.Name(), schema.SinceVersion(), schema.min_input(),
                         schema.max_input(), schema.max_output(), arrayOf(out, "Formal", inputs),
                         arrayOf(out, "Formal", outputs),
                         arrayOf(out, "AttributeSchema", attributes), hasFunction(schema));
  }
  out << "constexpr Schema schemas[] = {\n" << table << "};\n";
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 3)
    return 2;
  std::ofstream out(argv[1]);
  writeTables(out);
  std::ofstream builders(argv[2]);
  writeBuilders(builders);
  return out.flush() && builders.flush() ? 0 : 1;
} catch (const std::exception &error) {
  std::fputs(error.what(), stderr);
  return 1;
}
