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

std::string examples(std::initializer_list<std::string_view> commands)
{
    std::string text = "Examples:";
    for (const std::string_view command : commands)
        text += fmt::format("\n  onnxinfer {}", command);
    return text;
}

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

/// A flag that stands for the property of its name.
CLI::Option *addSetting(CLI::App &verb, const Setting &setting, ModelOptions &options)
{
    const auto store = [&options, &setting](const std::string &value) {
        options.settings.offer(setting, value, kUserSource);
    };
    if (setting.type != Setting::Type::Flag)
        return verb.add_option_function<std::string>(fmt::format("--{}", setting.name), store,
                                                     setting.help);
    if (setting.usual == 0)
        return verb.add_flag_callback(fmt::format("--{}", setting.name),
                                      std::bind_front(store, "true"), setting.help);
    return verb.add_flag_callback(fmt::format("--no-{}", setting.name),
                                  std::bind_front(store, "false"),
                                  fmt::format("Sets {}=false. {}", setting.name, setting.help));
}

/// These are read as a .modelinfo's keys are, and so take fractions and capitals.
void addPictureFlags(CLI::App &verb, ModelOptions &options)
{
    for (const Setting &setting : kSettings) {
        if (setting.verbs != Setting::Verbs::OnPictures)
            continue;
        CLI::Option *flag = addSetting(verb, setting, options);
        if (setting.owner != Setting::Owner::Infer)
            flag->group(setting.owner == Setting::Owner::Decode ? "Results" : "Pictures");
    }
}

void addFlagGroup(CLI::App &verb, ModelOptions &options, const char *group,
                  std::initializer_list<Key<>> keys)
{
    for (const Key<> key : keys)
        addSetting(verb, *key, options)->group(group);
}

void addFramingFlags(CLI::App &verb, ModelOptions &options)
{
    addFlagGroup(verb, options, "Pictures", {"region", "tile-size", "tile-overlap", "area"});
}

void addModelFlags(CLI::App &verb, ModelOptions &options)
{
    for (const Setting &setting : kSettings) {
        if (setting.verbs != Setting::Verbs::All)
            continue;
        CLI::Option *flag = addSetting(verb, setting, options);
        if (setting.type == Setting::Type::Choice) {
            std::vector<std::string> names(setting.choices.size());
            std::ranges::transform(setting.choices, names.begin(), &Setting::Option::name);
            flag->check(CLI::IsMember(names));
        } else if (setting.type == Setting::Type::Integer) {
            flag->check(CLI::Range(int(setting.lowestOfProperty()), int(setting.highest)))
                ->default_str(Settings().spelling(setting));
        }
        if (setting.limit)
            flag->group("Limits");
    }
}

CLI::App &addVerb(CLI::App &app, const std::string &name, const std::string &help,
                  ModelOptions &options)
{
    CLI::App &verb = *app.add_subcommand(name, help);
    verb.add_option("MODEL", options.model, "An ONNX file")->required();
    addModelFlags(verb, options);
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
    app.footer(examples({"check model.onnx", "predict model.onnx photos --out drawn",
                         "explain model.onnx photo.jpg --out seen", "bench model.onnx",
                         "verify model.onnx --device gpu", "check --help"}));
    ModelOptions model;

    CheckOptions checkOptions;
    CLI::App &checkVerb =
        addVerb(app, "check",
                "Show a model's tensors, its settings, its problems and where it runs", model);
    checkVerb.add_flag("--json", checkOptions.json, "Print JSON");
    checkVerb.add_flag("--write-modelinfo", checkOptions.writeModelInfo,
                       "Draft a .modelinfo beside the model, with the settings in force");
    addPictureFlags(checkVerb, model);
    addFlagGroup(checkVerb, model, "Sound",
                 {"sample-rate", "window", "hop", "context", "features", "normalize"});
    checkVerb.footer(
        examples({"check model.onnx", "check model.onnx --device npu --provider vsinpu",
                  "check model.onnx --color-order bgr --scale 1 --write-modelinfo"}));
    checkVerb.callback([&] { check(model, checkOptions); });

    ExplainOptions explainOptions;
    CLI::App &explainVerb =
        addVerb(app, "explain", "Write what a model saw in a picture, and what it found", model);
    explainVerb.add_option("PICTURE", explainOptions.picture, "A PNG or JPEG file")->required();
    explainVerb.add_option("--out", explainOptions.folder, "The folder for the pictures")
        ->required();
    explainVerb.add_flag("--compare", explainOptions.compare,
                         "Compare the usual colour orders and ranges even if scores are high");
    addPictureFlags(explainVerb, model);
    addFramingFlags(explainVerb, model);
    explainVerb.remove_option(explainVerb.get_option("--shape"));
    explainVerb.footer(
        examples({"explain model.onnx photo.jpg --out seen",
                  "explain model.onnx photo.jpg --out seen --color-order bgr --compare"}));
    explainVerb.callback([&] { explain(model, explainOptions); });

    int status = 0;
    PredictOptions predictOptions;
    CLI::App &predictVerb = addVerb(app, "predict", "Print a line of JSON for each picture", model);
    predictVerb
        .add_option("PICTURES", predictOptions.pictures, "PNG or JPEG files, or folders of them")
        ->required();
    predictVerb.add_option_function<std::string>(
        "--out", [&](const std::string &folder) { predictOptions.folder = folder; },
        "A folder for the pictures, with their results drawn on them");
    addPictureFlags(predictVerb, model);
    addFramingFlags(predictVerb, model);
    predictVerb.remove_option(predictVerb.get_option("--shape"));
    predictVerb.footer("Exits with 3 if some pictures have an error in place of results.\n\n" +
                       examples({"predict model.onnx photos > results.jsonl",
                                 "predict model.onnx *.jpg --threshold 0.5 --out drawn"}));
    predictVerb.callback([&] { status = predict(model, predictOptions); });

    RunVerbOptions runOptions;
    CLI::App &runVerb = addVerb(app, "run", "Run a model once and write its outputs", model);
    runVerb.add_option("INPUT", runOptions.inputs,
                       ".npy or TensorProto .pb files in the graph's order; zeros if none");
    runVerb.add_option("--out", runOptions.folder, "The folder for output_N files")->required();
    addChoice(runVerb, "--format", runOptions.format, {"npy", "pb"}, "The outputs' format");
    runVerb.footer(examples({"run model.onnx input.npy --out results",
                             "run model.onnx input_0.pb input_1.pb --out results --format pb"}));
    runVerb.callback([&] { run(model, runOptions); });

    BenchOptions benchOptions;
    CLI::App &benchVerb = addVerb(app, "bench", "Time whole runs on random input", model);
    benchVerb.add_option("--runs", benchOptions.runs, "How many runs to time")
        ->check(CLI::Range(1, 10'000'000))
        ->capture_default_str();
    benchVerb.add_flag("--json", benchOptions.json, "Print JSON");
    benchVerb.add_flag("--profile", benchOptions.profile, "Also time each node");
    benchVerb.footer(examples({"bench model.onnx --threads 1 --profile",
                               "bench model.onnx --shape images=1x3x640x640 --device gpu --json"}));
    benchVerb.callback([&] { bench(model, benchOptions); });

    VerifyOptions verifyOptions;
    CLI::App &verifyVerb =
        addVerb(app, "verify",
                "Hold a device or a precision against the CPU's float32, node by node", model);
    verifyVerb.add_option("PICTURE", verifyOptions.inputs,
                          "A PNG or JPEG file, or .npy or .pb files in the graph's order; made-up "
                          "input if none");
    verifyVerb.add_flag("--json", verifyOptions.json, "Print JSON");
    addPictureFlags(verifyVerb, model);
    verifyVerb.remove_option(verifyVerb.get_option("--no-fallback"));
    verifyVerb.footer("Exits with 0 if the device is right, 3 if it is wrong, 4 if it rounds too "
                      "coarsely, 5 if it did not run, and 6 if there is no telling.\n\n" +
                      examples({"verify model.onnx photo.jpg --device gpu --precision reduced",
                                "verify model.onnx --device npu --provider qnn --json"}));
    verifyVerb.callback([&] { status = verify(model, verifyOptions); });

    ExportOptions exportOptions;
    CLI::App &exportVerb = addVerb(
        app, "export", "Write a provider's partitions as ONNX, for its offline compiler", model);
    exportVerb.get_option("--provider")->required();
    exportVerb.add_option("--out", exportOptions.folder, "The folder for the files")->required();
    exportVerb.footer(examples({"export model.onnx --provider tidl --out partitions"}));
    exportVerb.callback([&] { exportPartitions(model, exportOptions); });

    QuantizeOptions quantizeOptions;
    CLI::App &quantizeVerb =
        addVerb(app, "quantize", "Write a model in 8 bits, calibrated on your pictures", model);
    quantizeVerb
        .add_option("PICTURES", quantizeOptions.pictures,
                    "50 or so PNG or JPEG files, or folders of them, like those that it will see")
        ->required();
    quantizeVerb.add_option("--out", quantizeOptions.out, "The ONNX file to write")->required();
    quantizeVerb
        .add_option("--float-share", quantizeOptions.floatShare,
                    "The share of the work that the most sensitive layers keep in floats; unless "
                    "set, what their errors are worth")
        ->check(CLI::Range(0.0, 1.0));
    quantizeVerb.add_flag("--json", quantizeOptions.json, "Print JSON");
    addPictureFlags(quantizeVerb, model);
    // It runs on the CPU, and these two only say what the model is for.
    quantizeVerb.get_option("--device")->description("With npu, it is written as NPUs need it");
    quantizeVerb.get_option("--provider")->description("With a vendor's, as with --device npu");
    for (const char *flag : {"--device-index", "--no-fallback", "--precision", "--provider-options",
                             "--runtime-library", "--shape"})
        quantizeVerb.remove_option(quantizeVerb.get_option(flag));
    quantizeVerb.footer(
        examples({"quantize model.onnx pictures --out int8.onnx",
                  "quantize model.onnx day night/*.jpg --out int8.onnx --provider vsinpu"}));
    quantizeVerb.callback([&] { quantize(model, quantizeOptions); });

    app.add_subcommand("operators", "List the ONNX operators that run, in Markdown")
        ->footer(examples({"operators | grep Resize"}))
        ->callback([] { fmt::print("{}", importer::describeOperators()); });

    try {
        requireVerb(app, argc > 1 ? argv[1] : "");
        app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : kWrongUsage;
    }
    return status;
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
