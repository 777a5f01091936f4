// Runs single passes on a model and prints the result, for tests and for debugging.

#include "fixits/graph/verify/Verify.h"
#include "lint/support/Files.h"
#include "onnx_import/ModelFile.h"
#include "onnx_import/Schema.h"
#include "passes/graph/Inliner.h"
#include "passes/graph/ShapeAnalysis.h"
#include "passes/graph/operators/Registry.h"
#include "passes/graph/operators/RuntimeSchemas.h"
#include "tools/common/ShapeReport.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/JSON.h"

#include <set>

namespace {

namespace cl = llvm::cl;
using namespace tidy;

enum class Pass : uint8_t { InlineFunctions, PrintSchedule, PrintShapes, PrintDefects };

struct Options {
  cl::OptionCategory category{"tensor-tidy-opt"};
  cl::opt<std::string> input{cl::Positional, cl::desc("<model>"), cl::cat(category)};
  cl::opt<std::string> output{"o", cl::desc("Output file"), cl::init("-"), cl::cat(category)};
  cl::list<std::string> dims{"dim", cl::desc("Pin a dimension: NAME=SIZE"), cl::cat(category)};
  cl::list<std::string> pads{"pad", cl::desc("Pad a dimension: NAME=MAX"), cl::cat(category)};
  cl::opt<std::string> rewritten{
      "verify", cl::desc("Test this rewrite of the model as `fix` would, and print the verdict"),
      cl::cat(category)};
  cl::opt<bool> emitOnnx{"emit-onnx", cl::desc("Write binary ONNX instead of the IR"),
                         cl::cat(category)};
  cl::opt<bool> listOperators{
      "list-operators", cl::desc("List the operators that have a shape rule"), cl::cat(category)};
  cl::opt<bool> listKnown{
      "list-known", cl::desc("Write as JSON the types and the forms of operators that are known"),
      cl::cat(category)};
  cl::list<Pass> passes{
      cl::desc("Passes, run in the order given. If one prints, the model is not written:"),
      cl::cat(category),
      cl::values(
          clEnumValN(Pass::InlineFunctions, "inline-functions", "Inline local functions"),
          clEnumValN(Pass::PrintSchedule, "print-schedule",
                     "Print the nodes in an order that runs"),
          clEnumValN(Pass::PrintShapes, "print-shapes", "Print shapes, with the values followed"),
          clEnumValN(Pass::PrintDefects, "print-defects", "Print what makes the model invalid"))};
};

llvm::Error runPass(Pass pass, ModelFile &file, Pins &pins, llvm::raw_ostream &out) {
  if (pass == Pass::InlineFunctions)
    return inlineFunctions(file.model());
  if (pass == Pass::PrintSchedule) {
    for (mlir::Operation *op : scheduleOf(file.model().getGraph()).order)
      if (auto node = dyn_cast<ir::NodeOp>(op))
        out << printable(node.getLabel()) << '\n';
    return llvm::Error::success();
  }
  auto analysis = ShapeAnalysis::run(file, pins);
  if (!analysis)
    return analysis.takeError();
  if (pass == Pass::PrintShapes)
    writeShapesText(**analysis, out, /*showsValues=*/true);
  else
    for (Defect defect : (*analysis)->defects)
      out << printable(defect.node ? defect.node.getLabel() : "model") << ": "
          << printable(defect.message) << '\n';
  return pins.requireAllUsed();
}

/// All the forms of an operator that its shape rule covers.
llvm::json::Object knownFormsOf(llvm::StringRef op) {
  const auto [domain, name] = op.contains('.') ? op.rsplit('.') : std::pair(llvm::StringRef(), op);
  const RuntimeSchema *own = findRuntimeSchema(op);
  RuntimeSchema all = own ? *own : RuntimeSchema{0, 0};
  llvm::json::Array versions;
  for (const Schema &schema : versionsOf(domain, name)) {
    if (schema.sinceVersion > newestOpset(domain))
      continue;
    versions.push_back(schema.sinceVersion);
    all.maxInputs = std::max(all.maxInputs, schema.maxInputs);
    all.maxOutputs = std::max(all.maxOutputs, schema.maxOutputs);
    for (const AttributeSchema &attribute : schema.attributes)
      all.attributes.emplace_back(attribute.name);
  }
  return llvm::json::Object{
      {"versions", std::move(versions)},
      {"inputs", all.maxInputs},
      {"outputs", all.maxOutputs},
      {"attributes", llvm::json::Array(std::set(all.attributes.begin(), all.attributes.end()))}};
}

llvm::json::Value everythingKnown() {
  llvm::json::Object operators;
  llvm::json::Object opsets;
  for (const std::string &op : Registry::get().names())
    operators[op] = knownFormsOf(op);
  for (const Schema &schema : allSchemas())
    opsets[std::string(schema.domain)] = newestOpset(schema.domain);
  llvm::json::Array types;
  for (int64_t code = 1; dtypeFromCode(code) != DType::Unknown; ++code)
    types.push_back(nameOf(dtypeFromCode(code)));
  return llvm::json::Object{{"irVersion", newestIrVersion},
                            {"runtimeOpset", newestRuntimeOpset},
                            {"opsets", std::move(opsets)},
                            {"types", std::move(types)},
                            {"operators", std::move(operators)}};
}

llvm::Error printVerification(const Options &options, const Pins &pins, llvm::raw_ostream &out) {
  llvm::Expected<Analysed> original = Analysed::open(options.input, pins, Rigour::Exact);
  if (!original)
    return original.takeError();
  llvm::Expected<Analysed> rewritten = Analysed::open(options.rewritten, {}, Rigour::Usual);
  if (!rewritten)
    return rewritten.takeError();
  auto scratch = PendingFile::beside(realPath(options.rewritten));
  if (!scratch)
    return scratch.takeError();
  llvm::Expected<Verification> verdict = verify(*original, *rewritten, {}, **scratch);
  if (!verdict)
    return verdict.takeError();
  out << (verdict->failure ? "rejected: " + printable(verdict->failure->text()) : "verified")
      << '\n';
  return llvm::Error::success();
}

llvm::Error run(const Options &options, llvm::raw_ostream &out) {
  out.enable_colors(false);
  if (options.listOperators) {
    for (const std::string &name : Registry::get().names())
      out << name << '\n';
    return llvm::Error::success();
  }
  if (options.listKnown) {
    out << everythingKnown() << '\n';
    return llvm::Error::success();
  }
  Pins pins;
  for (const std::string &dim : options.dims)
    if (llvm::Error error = pins.add(Pins::Dim, dim))
      return error;
  for (const std::string &pad : options.pads)
    if (llvm::Error error = pins.add(Pins::Pad, pad))
      return error;
  if (!options.rewritten.empty())
    return printVerification(options, pins, out);
  llvm::Expected<ModelFile> file = ModelFile::open(options.input);
  if (!file)
    return file.takeError();
  for (Pass pass : options.passes)
    if (llvm::Error error = runPass(pass, *file, pins, out))
      return error;
  if (failed(mlir::verify(file->model())))
    return makeError("the IR does not verify");

  if (llvm::any_of(options.passes, [](Pass pass) { return pass != Pass::InlineFunctions; }))
    return llvm::Error::success();
  if (options.emitOnnx)
    return file->write(out);
  file->model()->print(out, mlir::OpPrintingFlags().useLocalScope());
  out << '\n';
  return llvm::Error::success();
}

} // namespace

int main(int argc, char **argv) {
  Options options;
  cl::HideUnrelatedOptions(options.category);
  cl::ParseCommandLineOptions(argc, argv, "Runs tensor-tidy's passes on an ONNX model\n");
  llvm::Error error = llvm::writeToOutput(
      options.output, [&](llvm::raw_ostream &out) { return run(options, out); });
  if (!error)
    return 0;
  llvm::errs() << "error: " << printable(options.input + ": " + llvm::toString(std::move(error)))
               << '\n';
  return 2;
}
