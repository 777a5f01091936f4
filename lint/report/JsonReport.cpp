#include "lint/report/Report.h"
#include "lint/support/Text.h"

#include "llvm/Support/JSON.h"

namespace tidy {
namespace {

using llvm::json::OStream;

void writeIfSet(OStream &json, llvm::StringRef key, llvm::StringRef text) {
  if (!text.empty())
    json.attribute(key, validUtf8(text));
}

void writeIfSet(OStream &json, llvm::StringRef key, const std::vector<std::string> &texts) {
  if (texts.empty())
    return;
  json.attributeArray(key, [&] {
    for (const std::string &text : texts)
      json.value(validUtf8(text));
  });
}

void writeVerdicts(OStream &json, const Verdicts &verdicts) {
  json.attributeObject("verdicts", [&] {
    for (const auto &[target, verdict] : verdicts)
      json.attribute(validUtf8(target), nameOf(verdict));
  });
}

void writeFile(OStream &json, const FileReport &file) {
  json.attribute("path", validUtf8(file.path));
  if (!file.error.empty())
    return writeIfSet(json, "error", file.error);
  if (file.suppressed > 0)
    json.attribute("suppressed", file.suppressed);
  if (file.known > 0)
    json.attribute("in_baseline", file.known);
  if (file.earlier > 0)
    json.attribute("in_revision", file.earlier);
  writeVerdicts(json, file.verdicts);
}

void writeImpact(OStream &json, const Impact &impact) {
  const Behaviour &behaviour = impact.behaviour;
  writeIfSet(json, "target", impact.target);
  json.attribute("effect", effectNames[static_cast<size_t>(behaviour.effect)]);
  writeIfSet(json, "cost", behaviour.cost);
  writeIfSet(json, "ref", behaviour.source.ref);
  writeIfSet(json, "evidence", behaviour.source.evidence);
}

void writeFix(OStream &json, const Finding &finding) {
  const Fix &fix = finding.fix;
  json.attribute("safety", nameOf(fix.safety));
  writeIfSet(json, "title", fix.isAutomatic() ? fix.title : finding.help);
  writeIfSet(json, "reason", fix.reason);
  writeIfSet(json, "command", fix.command);
  if (!fix.isTried)
    json.attribute("tried", false);
  if (!fix.isAutomatic() || !finding.location)
    return;
  json.attributeArray("edits", [&] {
    for (const Edit &edit : fix.edits)
      json.object([&] {
        json.attribute("offset", edit.offset);
        json.attribute("length", edit.length);
        json.attribute("text", validUtf8(edit.text));
      });
  });
}

void writePartition(OStream &json, const Partition &partition) {
  json.attribute("pieces", partition.pieces);
  json.attribute("device_pieces", partition.devicePieces);
  json.attribute("nodes", partition.nodes);
  json.attribute("device_nodes", partition.deviceNodes);
  json.attribute("crossing_bytes", partition.crossingBytes);
  json.attribute("bytes_are_exact", partition.areBytesExact);
}

void writeFinding(OStream &json, const FileReport &file, const Finding &finding) {
  json.attribute("rule", finding.rule);
  json.attribute("severity", nameOf(finding.severity));
  json.attributeArray("targets", [&] {
    for (const Impact &impact : finding.impacts)
      json.value(validUtf8(impact.target));
  });
  json.attribute("path", validUtf8(pathOf(file, finding)));
  if (finding.location) {
    if (finding.location->cell > 0)
      json.attribute("cell", finding.location->cell);
    json.attribute("line", finding.location->line);
    json.attribute("column", finding.location->column);
  }
  writeIfSet(json, "message", finding.message);
  writeIfSet(json, "op", finding.op);
  writeIfSet(json, "nodes", finding.nodes);
  writeIfSet(json, "dimension", finding.dimension);
  if (finding.affected)
    json.attribute("affected", *finding.affected);
  if (finding.source) {
    json.attributeObject("source", [&] {
      json.attribute("path", validUtf8(finding.source->path));
      json.attribute("line", finding.source->line);
    });
  }
  writeIfSet(json, "module", finding.module);
  if (!finding.chain.empty()) {
    json.attributeArray("chain", [&] {
      for (const ChainLink &step : finding.chain)
        json.object([&] {
          json.attribute("role", step.role);
          writeIfSet(json, "text", step.text);
        });
    });
  }
  if (finding.partition)
    json.attributeObject("partition", [&] { writePartition(json, *finding.partition); });
  if (finding.rejoined)
    json.attributeObject("rejoined", [&] {
      writeIfSet(json, "without", finding.rejoined->first);
      writePartition(json, finding.rejoined->second);
    });
  json.attributeArray("impacts", [&] {
    for (const Impact &impact : finding.impacts)
      json.object([&] { writeImpact(json, impact); });
  });
  writeIfSet(json, "notes", finding.notes);
  if (!finding.help.empty() || finding.fix.isAutomatic())
    json.attributeObject("fix", [&] { writeFix(json, finding); });
}

} // namespace

void writeJson(const Report &report, llvm::raw_ostream &out) {
  writeJsonWith(report, out, [](OStream &) {});
}

void writeJsonWith(const Report &report, llvm::raw_ostream &out,
                   llvm::function_ref<void(OStream &)> writeMore) {
  OStream json(out, 2);
  json.object([&] {
    json.attribute("schema", 1);
    writeIfSet(json, "text", report.text);
    writeMore(json);
    if (report.fixed > 0)
      json.attribute("fixed", report.fixed);
    json.attributeArray("files", [&] {
      for (const FileReport &file : report.files)
        json.object([&] { writeFile(json, file); });
    });
    if (!report.skipped.empty())
      json.attributeArray("skipped", [&] {
        for (const FileReport &file : report.skipped)
          json.object([&] {
            json.attribute("path", validUtf8(file.path));
            json.attribute("reason", validUtf8(file.error));
          });
      });
    writeVerdicts(json, verdictsOf(report));
    json.attributeArray("findings", [&] {
      for (const FileReport &file : report.files)
        for (const Finding &finding : file.findings)
          json.object([&] { writeFinding(json, file, finding); });
    });
  });
  out << '\n';
}

} // namespace tidy
