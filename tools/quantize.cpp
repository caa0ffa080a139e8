// onnxinfer quantize.
#include "accelerators/npu/profile.h"
#include "accelerators/providers.h"
#include "engine/base/handle.h"
#include "engine/onnx/writer.h"
#include "engine/runtime/thread_pool.h"
#include "engine/settings/carried.h"
#include "engine/settings/modelinfo.h"
#include "tools/model_pair.h"
#include "tools/picture_list.h"
#include "tools/progress.h"
#include "tools/quantize_report.h"
#include "tools/verbs.h"

#include <glib.h>

#include <cmath>
#include <unistd.h>

namespace onnxinfer::tools {
namespace {

namespace fs = std::filesystem;

constexpr size_t kFewestPictures = 4;
constexpr size_t kEnoughPictures = 20;
/// More would only take longer.
constexpr size_t kMostPictures = 1000;
constexpr size_t kOneHeldOutIn = 5;

/// Before the long work, and so that nothing that the original needs is lost.
void requireWritable(const fs::path &out, const Model &original)
{
    std::error_code error;
    for (const fs::path &file : original.files())
        require(!equivalent(out, file, error),
                "--out names '{}', which the model is read from; name a new file", file.string());
    require(out.has_filename() && (!exists(out, error) || is_regular_file(out, error)),
            "--out names '{}', which is not a file; name one, such as int8.onnx", out.string());
    fs::path folder = absolute(out).parent_path();
    while (!exists(folder, error) && folder.has_relative_path())
        folder = folder.parent_path();
    require(is_directory(folder, error) && access(folder.c_str(), W_OK) == 0,
            "cannot write '{}', since '{}' is not a folder that you may write in", out.string(),
            folder.string());
}

/// In one step, so that a failure leaves what was there.
void replaceFile(const fs::path &file, const std::string &contents)
{
    createFolder(absolute(file).parent_path());
    GError *error = nullptr;
    std::error_code ignored;
    const fs::path target = is_symlink(file, ignored) ? weakly_canonical(file, ignored) : file;
    if (!g_file_set_contents(target.c_str(), contents.data(), std::ssize(contents), &error))
        fail("cannot write '{}': {}", file.string(), Handle<GError, g_error_free>(error)->message);
}

quantise::Scheme schemeFor(const ModelRequest &request)
{
    using enum npu::Profile::Integers;
    using enum quantise::Pairs;
    if (!request.usesVendorRuntime())
        return {request.device.device == Device::Npu ? Everywhere : BetweenLayers};
    const npu::Profile::Integers integers = npu::profileFor(request.device.provider).integers;
    // A GPU is as quick in floats between its layers.
    return {.pairs = integers == SymmetricPairs || integers == Floats ? BetweenLayers : Everywhere,
            .isSymmetric = integers == SymmetricPairs,
            .hasScaleForEachFilter = integers != QLinear};
}

/// A layer in floats would divide the model, for a chip that leaves floats to the CPU.
std::optional<double> defaultFloatShare(const ModelRequest &request)
{
    if (request.usesVendorRuntime() && npu::profileFor(request.device.provider).mayLackFloats)
        return 0;
    return std::nullopt;
}

/// In float32 on the CPU, whatever device its settings name.
std::shared_ptr<const Model> onCpu(const ModelRequest &request,
                                   std::shared_ptr<const OnnxModel> model)
{
    return std::make_shared<const Model>(
        request, Runner(std::move(model), {request.providers->openCpu()}, request.threads));
}

PictureSetup setupOf(Stream &stream)
{
    auto setup = PictureSetup::of(stream);
    if (!setup)
        fail("the model takes {}, and not one picture, so pictures cannot calibrate it",
             toString(stream.model().onnx().inputs()));
    return std::move(*setup);
}

/// The corners of the cube of colours, in stripes.
Picture purestColours(int width, int height)
{
    Picture picture(width, height);
    for (size_t i = 0; i < picture.pixels.size(); ++i)
        picture.pixels[i] = (i / 3 % width * 8 / width >> i % 3 & 1) * UINT8_MAX;
    return picture;
}

size_t bytesOnDisk(const OnnxModel &model)
{
    std::error_code ignored;
    size_t size = file_size(model.file(), ignored);
    for (const auto &[location, stamp] : model.source().weightFiles)
        size += file_size(stamp.path(), ignored);
    return size;
}

class Quantizing {
public:
    Quantizing(const ModelOptions &model, const QuantizeOptions &options)
        : options_(options), request_(builtInProviders(), model.model, model.settings),
          stream_(onCpu(request_, std::make_shared<OnnxModel>(model.model, request_.limits))),
          setup_(setupOf(stream_)), report_{model.model, options.out}
    {
    }

    QuantizeReport run() &&
    {
        const OnnxModel &original = stream_.model().onnx();
        const std::string context = fmt::format("cannot quantise '{}'", request_.file.string());
        withContext(context, [&] { quantise::requireFloats(original); });
        require(!std::isnan(options_.floatShare.value_or(0)), "--float-share must be from 0 to 1");
        requireWritable(options_.out, stream_.model());
        if (request_.usesVendorRuntime())
            npu::profileFor(request_.device.provider);
        for (const std::string &warning : original.warnings())
            warn(warning);
        if (!setup_.doubt().empty())
            warn(setup_.doubt() +
                 "\nThe new model will suit only the likeliest, and a pipeline will still ask for "
                 "it. Give the right ones here as flags, and it needs no settings");
        choosePictures();

        const auto metadata = metadataCarrying(profileToCarry());
        quantise::Outcome outcome = withContext(context, [&] {
            return quantise::quantiseModel({original, stream_.backend()}, calibration());
        });
        for (const std::string &warning : outcome.warnings)
            warn(warning);
        outcome.model.metadata = metadata;
        const std::string contents = importer::serialiseEdited(outcome.model, request_.file);
        report_.layers = std::move(outcome.summary);
        report_.bytes = {bytesOnDisk(original), contents.size()};
        outcome = {};

        compareWith(contents);
        replaceFile(options_.out, contents);
        writeWhatIsNotCarried();
        warnIfOriginalIsOrphaned();
        return std::move(report_);
    }

private:
    void warn(const std::string &warning)
    {
        progress_.clear();
        printWarning(warning);
        report_.warnings.push_back(warning);
    }

    void choosePictures()
    {
        const std::vector<fs::path> files =
            listPictures(options_.pictures, [&](const std::string &warning) { warn(warning); });
        const size_t count = std::min(files.size(), kMostPictures);
        std::vector<fs::path> readable;
        for (size_t i = 0; i < count; ++i) {
            const fs::path &file = files[i * files.size() / count];
            progress_.show("reading pictures", double(i) / double(count));
            std::error_code missing;
            require(!equivalent(file, options_.out, missing),
                    "--out names '{}', which is one of the pictures; name a new file",
                    file.string());
            try {
                readPicture(file);
                readable.push_back(file);
            } catch (const Error &error) {
                warn(fmt::format("skipping a picture: {}", error.what()));
                report_.skippedPictures.push_back(file);
            }
        }
        require(readable.size() >= kFewestPictures,
                "found {} that can be read, and needs at least {}; give 50 or so PNG or JPEG "
                "files, or a folder of them, like those that the model will see",
                readable.empty()       ? "no picture"
                : readable.size() == 1 ? "only 1 picture"
                                       : fmt::format("only {} pictures", readable.size()),
                kFewestPictures);
        if (readable.size() < kEnoughPictures)
            warn(fmt::format("{} pictures show little of what the model will see, and make the "
                             "report unsure; give 50 or so",
                             readable.size()));
        for (size_t i = 0; i < readable.size(); ++i)
            (i % kOneHeldOutIn == kOneHeldOutIn / 2 ? heldOut_ : calibrating_)
                .push_back(readable[i]);
        report_.calibrationPictures = calibrating_.size();
        report_.heldOutPictures = heldOut_.size();
    }

    /// A model that keeps state gets it from a first look at the picture.
    std::vector<Tensor> inputsFor(const Picture &picture) const
    {
        const Model &model = stream_.model();
        const Tensor tensor = convertWhole(picture.frame(), setup_.inputFor(picture)).first;
        Feedback feedback(model.onnx(), model.settings().text("feedback").value_or(""));
        const std::vector<Tensor> given = setup_.model().inputsWith(tensor);
        if (!feedback.isEmpty()) {
            feedback.adaptTo(typesOf(given));
            feedback.keep(setup_.run(tensor));
        }
        return feedback.complete(given);
    }

    quantise::Request calibration()
    {
        const auto picture = [this](size_t i) { return inputsFor(readPicture(calibrating_[i])); };
        const auto colours = [this](size_t) {
            const Picture first = readPicture(calibrating_[0]);
            return inputsFor(purestColours(first.width, first.height));
        };
        return {.samples = {calibrating_.size(), picture},
                .extremes = {1, colours},
                .scheme = schemeFor(request_),
                .floatShare =
                    options_.floatShare ? options_.floatShare : defaultFloatShare(request_),
                .progress = std::bind_front(&Progress::show, &progress_)};
    }

    /// All that decides the original's results, however it was found.
    ModelProfile profileToCarry() const
    {
        ModelProfile profile = *stream_.model().profile();
        const Settings &stated = stream_.model().settings();
        const bool hasLabelsFile = stated.has("labels-file");
        profile.settings = settingsWhere(stated, [&](const Statement &entry) {
            return !hasLabelsFile || entry.name != "labels";
        });
        profile.published = settingsWhere(setup_.settings(), [&](const Statement &entry) {
            return !stated.has(*findSetting(entry.name));
        });
        // The pairs may hide what showed the family.
        const auto decoder = findDecoder(setup_, setup_.inputFor(readPicture(calibrating_[0])));
        if (decoder)
            profile.settings.offer("decoder", decoder->family(), kUserSource);
        if (hasLabelsFile)
            profile.labels = decoder && !decoder->labels().empty()
                                 ? decoder->labels()
                                 : vision::readDecodeSettings(stated).labels;
        return profile;
    }

    /// As a pipeline would find it at its place, with no property set.
    void compareWith(const std::string &contents)
    {
        if (const auto file = findModelInfo(options_.out))
            warn(fmt::format("'{}' is there already, and goes before the settings in the new model",
                             file->string()));
        ModelRequest request(builtInProviders(), options_.out, {});
        request.threads = request_.threads;
        Stream stream(
            onCpu(request, std::make_shared<OnnxModel>(options_.out, contents, request_.limits)));
        const PictureSetup quantised = setupOf(stream);

        Agreement agreement;
        for (size_t i = 0; i < heldOut_.size(); ++i) {
            progress_.show("comparing results", double(i) / double(heldOut_.size()));
            compareOn(readPicture(heldOut_[i]), setup_, quantised, agreement);
        }
        report_.measures = agreement.measures();
        if (report_.measures.empty())
            warn("neither model finds anything in the pictures that were held out, so the results "
                 "are unchecked; give pictures of what it looks for");
        progress_.show("timing both", 0);
        report_.milliseconds = timeOn(readPicture(heldOut_[0]), setup_, quantised);
        report_.threads = ThreadPool::shared()->resolve(request_.threads);
    }

    /// What the original's .modelinfo says of the device, the threads and the limits.
    void writeWhatIsNotCarried()
    {
        const Settings rest = settingsWhere(request_.stated.settings, [](const Statement &entry) {
            // What a vendor's tools compiled is of the original.
            return !mayBeCarried(*findSetting(entry.name)) && entry.name != "labels-file" &&
                   entry.text.find("artifacts_folder") == std::string::npos;
        });
        if (!rest.entries().empty() && !findModelInfo(options_.out))
            replaceFile(modelInfoPaths(options_.out)[0],
                        writeModelInfo(options_.out, {}, {}, rest));
    }

    /// Some files that come with a model count only while it is the one model beside them.
    void warnIfOriginalIsOrphaned()
    {
        const ModelProfile &before = *stream_.model().profile();
        const auto now = request_.profileOf(stream_.model().onnx());
        if (now->published != before.published || now->labels != before.labels)
            warn(fmt::format("the files beside '{}' no longer count for it, now that they have "
                             "another model beside them; move '{}' to another folder",
                             request_.file.string(), options_.out.string()));
    }

    const QuantizeOptions &options_;
    Progress progress_;
    ModelRequest request_;
    Stream stream_;
    PictureSetup setup_;
    std::vector<fs::path> calibrating_;
    std::vector<fs::path> heldOut_;
    QuantizeReport report_;
};

} // namespace

void quantize(const ModelOptions &model, const QuantizeOptions &options)
{
    const QuantizeReport report = Quantizing(model, options).run();
    if (options.json)
        printJson(report.toJson());
    else
        report.print();
}

} // namespace onnxinfer::tools
