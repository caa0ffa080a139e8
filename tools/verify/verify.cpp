// onnxinfer verify. The text is a view of the JSON.
#include "accelerators/providers.h"
#include "tools/progress.h"
#include "tools/verbs.h"
#include "tools/verify/verification.h"

#include <fmt/format.h>

#include <unistd.h>

namespace onnxinfer::tools {
namespace {

constexpr size_t kMostListed = 6;

std::string textAt(const Json &object, const char *key)
{
    return object[key].get<std::string>();
}

std::string errorText(const Json &error)
{
    return error.is_null() ? "infinite" : fmt::format("{:.2g}", error.get<double>());
}

std::string someOf(const std::vector<std::string> &names)
{
    const size_t shown = std::min(names.size(), kMostListed);
    return fmt::format("{}{}", fmt::join(std::span(names).first(shown), ", "),
                       shown < names.size() ? fmt::format(" and {} more", names.size() - shown)
                                            : "");
}

std::string nodeText(const Json &departure)
{
    return departure["node"].is_null()
               ? fmt::format("a {} that onnxinfer adds", textAt(departure, "type"))
               : fmt::format("'{}' ({})", textAt(departure, "node"), textAt(departure, "type"));
}

void printField(std::string name, const std::string &value)
{
    std::ranges::replace(name, '_', ' ');
    fmt::print("  {:<11} {}\n", name, value);
}

void printVerdict(const Json &report)
{
    const std::string verdict = report["verdict"];
    if (verdict == "untested") {
        const std::string reason = textAt(report, "reason");
        fmt::print("UNTESTED: {}{}\n", reason, reason.ends_with('.') ? "" : ".");
        return;
    }
    const std::string device = report["device"]["name"];
    if (verdict == "right")
        fmt::print("RIGHT: {} agrees with the CPU.\n", device);
    else if (verdict == "unsure")
        fmt::print("UNSURE: {} cannot be run in pieces, and its error may be rounding or a fault. "
                   "With a picture, the decoded results would tell.\n",
                   device);
    else if (verdict == "wrong")
        fmt::print("WRONG: {} does not compute what the CPU does.\n", device);
    else
        fmt::print("INEXACT: no node is found broken, but {} rounds too coarsely for this model.\n",
                   device);
}

void printDeparture(const Json &departure)
{
    static const std::map<std::string, const char *> explanations = {
        {"rounding", "That is rounding: its error is {}, and the tolerance is {:.2g}."},
        {"accumulation", "It is not broken. The roundings before it have added up to an error of "
                         "{}, and the tolerance is {:.2g}."},
        {"unlocated", "Its error is {}, and the tolerance is {:.2g}. The fault lies there or "
                      "earlier: it did not show in any shorter piece of the model, so it may come "
                      "and go."},
        {"context",
         "It is right alone, but among the nodes before it the error is {}, and the "
         "tolerance is {:.2g}. Suspect how the device fuses them, or reuses their memory."},
        {"overflow", "Its numbers pass 65504, the largest in float16, so the model needs float32. "
                     "Its error is {}, and the limit is {:.2g}."},
        {"broken", "It is broken: it adds an error of {} by itself, and rounding explains at most "
                   "{:.2g}."},
    };
    fmt::print("\nThe first node that {} is {}.\n{}\n",
               departure["cause"] == "accumulation" || departure["cause"] == "unlocated"
                   ? "is seen to be too far off"
                   : "differs",
               nodeText(departure),
               fmt::format(fmt::runtime(explanations.at(departure["cause"])),
                           errorText(departure["error"]), departure["limit"].get<double>()));
    if (std::vector<std::string> others = departure["step"]; others.size() > 1) {
        std::erase(others, textAt(departure, "node"));
        fmt::print("It is computed in one step with {}.\n", someOf(others));
    }
}

void printFindings(const Json &report)
{
    if (!report["first_difference"].is_null())
        printDeparture(report["first_difference"]);
    std::vector<std::string> later;
    for (const Json &departure : report["later_faults"])
        later.push_back(nodeText(departure));
    if (!later.empty())
        fmt::print("Also wrong: {}.\n", someOf(later));

    fmt::print("\nerrors of the outputs:\n");
    for (const Json &output : report["outputs"]) {
        fmt::print("  {:<11} {}  {}{}\n",
                   output.contains("type_on_device") ? "-" : errorText(output["error"]),
                   textAt(output, "name"), textAt(output, "type"),
                   output.contains("type_on_device")
                       ? ", but " + textAt(output, "type_on_device") + " from the device"
                       : "");
    }
    if (report["reordered"] == true)
        fmt::print("  The model ranks or selects its results, and rounding can change their order "
                   "and number.\n  So the device is judged by its parts, before that choice.\n");

    fmt::print("\nerrors of the parts on the device:\n");
    for (const Json &part : report["parts"]) {
        printField(
            errorText(part["error"]),
            fmt::format("of at most {}; {}", part["tolerance"].get<double>(),
                        part["steps"] > 0
                            ? fmt::format("the worst of {} steps adds {}", part["steps"].get<int>(),
                                          errorText(part["largest_step_error"]))
                            : "no step was checked alone"));
        if (part.contains("obstacle"))
            printField("", "it cannot be run in pieces: " + textAt(part, "obstacle"));
    }

    if (report.contains("results")) {
        const Json &results = report["results"];
        fmt::print("\nThe results of the decoder {} {}{}\n", textAt(results, "decoder"),
                   results["agree"] == true ? "agree" : "differ",
                   results["measures"].empty() ? ", as neither finds anything in this picture."
                                               : ":");
        for (const auto &[name, measure] : results["measures"].items())
            printField(name, measure["summary"]);
    }
    fmt::print("\nA run takes {:.2f} ms, and {:.2f} ms on the CPU (threads: {}).\n",
               report["min_ms"]["device"].get<double>(), report["min_ms"]["cpu"].get<double>(),
               report["threads"].get<int>());
}

void printPlacement(const Json &report)
{
    fmt::print("\nnodes:\n");
    std::map<std::string, size_t> counts;
    std::map<std::string, std::vector<std::string>> refused;
    for (const Json &partition : report["partitions"]) {
        counts[partition["device"]] += partition["nodes"].size();
        for (const Json &step : partition["steps"]) {
            if (!step.contains("reason"))
                continue;
            std::vector<std::string> &names = refused[step["reason"]];
            for (const Json &name : step["nodes"]) {
                if (std::ranges::count(names, name.get<std::string>()) == 0)
                    names.push_back(name);
            }
        }
    }
    for (const auto &[device, count] : counts)
        fmt::print("  {:4}  on the {}\n", count, device);
    if (report.contains("narrow_layers"))
        fmt::print("  {:4}  layers of them in 16 bits\n", report["narrow_layers"].size());
    for (const auto &[reason, names] : refused)
        fmt::print("        {}{}\n", reason, names.empty() ? "" : " (" + someOf(names) + ")");
}

void printSetup(const Json &report)
{
    fmt::print("\nsetup:\n");
    printField("model", report["model"]);
    printField("input", fmt::format("{}, as {}", textAt(report["input"], "source"),
                                    someOf(report["input"]["types"])));
    std::vector<std::string> settings;
    for (const auto &[name, value] : report["settings"].items())
        settings.push_back(name + "=" + value.get<std::string>());
    if (!settings.empty())
        printField("settings", fmt::format("{}", fmt::join(settings, " ")));
    if (report.contains("device")) {
        printField("device", report["device"]["name"]);
        for (const auto &[name, value] : report["device"]["details"].items())
            printField(name, value);
    }
    for (const auto &[name, value] : report["environment"].items())
        printField(name, value);
}

void printVerification(const Json &report)
{
    printVerdict(report);
    for (const Json &warning : report["warnings"])
        fmt::print("Warning: {}.\n", warning.get<std::string>());
    if (report["verdict"] != "untested")
        printFindings(report);
    if (report.contains("partitions"))
        printPlacement(report);
    printSetup(report);
}

} // namespace

int verify(const ModelOptions &model, const VerifyOptions &options)
{
    Progress progress;
    // A log gets nothing but the report.
    const Json report = verification(builtInProviders(), model, options.inputs,
                                     [&](std::string_view task, double done) {
                                         if (isatty(STDERR_FILENO) != 0)
                                             progress.show(task, done);
                                     });
    progress.clear();
    if (options.json)
        printJson(report);
    else
        printVerification(report);
    static const std::map<std::string, int> statuses = {
        {"right", 0}, {"wrong", 3}, {"inexact", 4}, {"untested", 5}, {"unsure", 6}};
    return statuses.at(report["verdict"]);
}

} // namespace onnxinfer::tools
