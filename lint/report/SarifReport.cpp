// SARIF 2.1.0.

#include "lint/findings/Rule.h"
#include "lint/report/Report.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/xxhash.h"

namespace tidy {
namespace {

using llvm::json::Array;
using llvm::json::Object;

/// In SARIF's text, braces are placeholders and `[a](b)` is a link.
Object sarifText(llvm::ArrayRef<std::string> lines) {
  std::string text;
  for (char c : llvm::join(llvm::map_range(lines, printable), "\n")) {
    if (c == '{' || c == '}')
      text += c;
    else if (c == '(' && text.ends_with(']'))
      text += ' ';
    text += c;
  }
  return Object{{"text", text}};
}

Object artifactAt(llvm::StringRef path) {
  std::string uri = path.starts_with("/") ? "file://" : "";
  for (char c : path)
    uri += llvm::isAlnum(c) || llvm::StringRef("/-._~").contains(c)
               ? std::string(1, c)
               : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return Object{{"uri", uri}};
}

Object locationAt(llvm::StringRef path, Object region) {
  Object physical{{"artifactLocation", artifactAt(path)}};
  if (!region.empty())
    physical["region"] = std::move(region);
  return Object{{"physicalLocation", std::move(physical)}};
}

Object locationOf(const FileReport &file, const Finding &finding) {
  if (const std::optional<Location> &at = finding.location; at && at->cell == 0)
    return locationAt(at->path, Object{{"startLine", at->line},
                                       {"startColumn", characterColumn(*at, 0)},
                                       {"endColumn", characterColumn(*at, at->length)}});
  // A model has no lines, and those of a notebook are not its cells', but GitHub wants one.
  Object location = locationAt(file.path, Object{{"startLine", 1}});
  Array nodes;
  llvm::StringSet<> seen;
  for (const std::string &node : finding.nodes)
    if (seen.insert(validUtf8(node)).second)
      nodes.push_back(Object{{"name", validUtf8(node)}, {"kind", "element"}});
  if (!nodes.empty())
    location["logicalLocations"] = std::move(nodes);
  return location;
}

Object fixOf(const Finding &finding) {
  Array replacements;
  for (const Edit &edit : finding.fix.edits)
    replacements.push_back(
        Object{{"deletedRegion", Object{{"byteOffset", edit.offset}, {"byteLength", edit.length}}},
               {"insertedContent", Object{{"text", validUtf8(edit.text)},
                                          {"binary", llvm::encodeBase64(edit.text)}}}});
  const Fix &fix = finding.fix;
  return Object{
      {"description",
       sarifText(fmt::format("{} ({}: {})", fix.title, nameOf(fix.safety), fix.reason))},
      {"artifactChanges", Array{Object{{"artifactLocation", artifactAt(finding.location->path)},
                                       {"replacements", std::move(replacements)}}}},
      {"properties", Object{{"safety", nameOf(fix.safety)}}}};
}

/// The second version tells apart what a baseline of format 2 does.
Object fingerprintsOf(const Finding &finding) {
  auto hash = [](llvm::StringRef place) { return llvm::utohexstr(llvm::xxh3_64bits(place)); };
  Object fingerprints{{"place/v1", hash(stablePlacesOf(finding).front())}};
  if (const std::vector<std::string> places = exactPlacesOf(finding);
      places != stablePlacesOf(finding))
    fingerprints["place/v2"] = hash(places.front());
  return fingerprints;
}

Object resultOf(const FileReport &file, const Finding &finding, llvm::ArrayRef<Rule> rules) {
  Array targets;
  for (const Impact &impact : finding.impacts)
    targets.push_back(validUtf8(impact.target));
  const auto *rule =
      llvm::find_if(rules, [&](const Rule &each) { return each.name == finding.rule; });
  Object result{{"ruleId", finding.rule},
                {"ruleIndex", rule - rules.begin()},
                {"level", nameOf(finding.severity)},
                {"message", sarifText(plainLinesOf(finding))},
                {"locations", Array{locationOf(file, finding)}},
                {"partialFingerprints", fingerprintsOf(finding)},
                {"properties", Object{{"targets", std::move(targets)}}}};
  if (finding.source && finding.source->line > 0) {
    Object origin = locationAt(finding.source->path, Object{{"startLine", finding.source->line}});
    origin["message"] = Object{{"text", "exported from here"}};
    result["relatedLocations"] = Array{std::move(origin)};
  }
  if (finding.location && !finding.fix.edits.empty())
    result["fixes"] = Array{fixOf(finding)};
  return result;
}

Object notificationOf(const FileReport &file, llvm::StringRef level) {
  return Object{{"level", level},
                {"message", sarifText(file.error)},
                {"locations", Array{locationAt(file.path, {})}}};
}

llvm::json::Value descriptorOf(const Rule &rule) {
  std::string page;
  for (char c : rule.page)
    page.append(c == '{' || c == '}' ? 2 : 1, c);
  return Object{{"id", rule.name},
                {"shortDescription", sarifText(rule.summary)},
                {"fullDescription", sarifText(rule.summary)},
                {"help", Object{{"text", page}, {"markdown", page}}}};
}

} // namespace

void writeSarif(const Report &report, llvm::raw_ostream &out) {
  const std::vector<Rule> rules = allRules();
  Array results;
  Array failures;
  for (const FileReport &file : report.files) {
    if (!file.error.empty())
      failures.push_back(notificationOf(file, "error"));
    for (const Finding &finding : file.findings)
      results.push_back(resultOf(file, finding, rules));
  }
  const bool isWhole = failures.empty();
  for (const FileReport &file : report.skipped)
    failures.push_back(notificationOf(file, "warning"));
  Object verdicts;
  for (const auto &[target, verdict] : verdictsOf(report))
    verdicts[validUtf8(target)] = nameOf(verdict);
  Object run{
      {"tool", Object{{"driver", Object{{"name", "tensor-tidy"},
                                        {"version", TENSOR_TIDY_VERSION},
                                        {"rules", Array(llvm::map_range(rules, descriptorOf))}}}}},
      {"invocations", Array{Object{{"executionSuccessful", isWhole},
                                   {"toolExecutionNotifications", std::move(failures)}}}},
      {"properties", Object{{"verdicts", std::move(verdicts)}}},
      {"columnKind", "unicodeCodePoints"},
      {"results", std::move(results)}};
  llvm::json::OStream(out, 2).value(
      Object{{"$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                         "sarif-schema-2.1.0.json"},
             {"version", "2.1.0"},
             {"runs", Array{std::move(run)}}});
  out << '\n';
}

} // namespace tidy
