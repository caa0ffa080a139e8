// The onnxinfer command: its flags, and its exit status.
#include "engine/base/error.h"
#include "engine/onnx/catalogue.h"
#include "tools/verbs.h"

#include <CLI/CLI.hpp>

namespace {

using namespace onnxinfer;
using namespace onnxinfer::tools;

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

/// A flag whose values are the names of an enumeration's, in order.
template <typename Enum>
void addChoice(CLI::App &verb, const std::string &flag, Enum &value,
               const std::vector<std::string> &names, const std::string &help)
{
    const auto choose = [&value, names](const std::string &name) {
        value = static_cast<Enum>(std::ranges::find(names, name) - names.begin());
    };
    verb.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(names));
}

CLI::App &addVerb(CLI::App &app, const std::string &name, const std::string &help,
                  ModelOptions &options)
{
    CLI::App &verb = *app.add_subcommand(name, help);
    verb.add_option("MODEL", options.model, "An ONNX file")->required();
    addChoice(verb, "--device", options.device, {std::begin(kDeviceNames), std::end(kDeviceNames)},
              "Where the model runs");
    verb.add_flag("--no-fallback", options.noFallback, "Fail rather than fall back on the CPU");
    verb.add_option("--threads", options.threads, "The most threads to use; 0 means all")
        ->check(CLI::Range(0, 1 << 16));
    const auto addShapes = [&options](const std::vector<std::string> &flags) {
        for (const std::string &flag : flags) {
            const auto shape = parseShapeFlag(flag);
            if (!shape)
                throw CLI::ValidationError("--shape",
                                           "'" + flag + "' is not like images=1x3x640x640");
            options.shapes[shape->first] = shape->second;
        }
    };
    verb.add_option_function<std::vector<std::string>>(
            "--shape", addShapes, "The shape of an input that has free axes; may be repeated")
        ->type_name("NAME=1x3x640x640")
        ->allow_extra_args(false);
    for (const LimitSetting &limit : kLimitSettings) {
        verb.add_option(fmt::format("--{}", limit.name), options.limits.*limit.value,
                        limit.description)
            ->check(CLI::Range(1, limit.highest))
            ->capture_default_str()
            ->group("Limits");
    }
    return verb;
}

/// CLI11 would say only that a subcommand is required.
void requireVerb(const CLI::App &app, const std::string &word)
{
    std::string verbs;
    for (const CLI::App *verb : app.get_subcommands({})) {
        if (verb->get_name() == word)
            return;
        verbs += (verbs.empty() ? "" : ", ") + verb->get_name();
    }
    if (!word.empty() && !word.starts_with('-'))
        throw CLI::ValidationError("'" + word + "' is not a verb; begin with one of " + verbs);
}

int parseAndRun(int argc, char **argv)
{
    CLI::App app("Checks, runs and times ONNX models.", "onnxinfer");
    app.set_version_flag("--version", ONNXINFER_VERSION);
    app.require_subcommand(1);
    app.footer("Examples:\n"
               "  onnxinfer check model.onnx\n"
               "  onnxinfer run model.onnx input.npy --out results\n"
               "  onnxinfer bench model.onnx --shape images=1x3x640x640 --threads 1 --profile");
    ModelOptions model;

    CheckOptions checkOptions;
    CLI::App &checkVerb =
        addVerb(app, "check", "Show a model's tensors, its problems and where it runs", model);
    checkVerb.add_flag("--json", checkOptions.json, "Print JSON");
    checkVerb.callback([&] { check(model, checkOptions); });

    RunOptions runOptions;
    CLI::App &runVerb = addVerb(app, "run", "Run a model once and write its outputs", model);
    runVerb.add_option("INPUT", runOptions.inputs,
                       ".npy or TensorProto .pb files in the graph's order; zeros if none");
    runVerb.add_option("--out", runOptions.folder, "The folder for output_N files")->required();
    addChoice(runVerb, "--format", runOptions.format, {"npy", "pb"}, "The outputs' format");
    runVerb.callback([&] { run(model, runOptions); });

    BenchOptions benchOptions;
    CLI::App &benchVerb = addVerb(app, "bench", "Time whole runs on random input", model);
    benchVerb.add_option("--runs", benchOptions.runs, "How many runs to time")
        ->check(CLI::Range(1, 10'000'000))
        ->capture_default_str();
    benchVerb.add_flag("--json", benchOptions.json, "Print JSON");
    benchVerb.add_flag("--profile", benchOptions.profile, "Also time each node");
    benchVerb.callback([&] { bench(model, benchOptions); });

    app.add_subcommand("operators", "List the ONNX operators that run, in Markdown")->callback([] {
        fmt::print("{}", importer::describeOperators());
    });

    try {
        requireVerb(app, argc > 1 ? argv[1] : "");
        app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : kWrongUsage;
    }
    return 0;
}

} // namespace

int main(int argc, char **argv)
{
    try {
        const int status = parseAndRun(argc, argv);
        // A script must not take a report that a full disk cut short for a whole one.
        require(std::fflush(stdout) == 0 && std::ferror(stdout) == 0,
                "cannot write to standard output");
        return status;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "onnxinfer: %s\n", error.what());
        return kRefused;
    }
}
