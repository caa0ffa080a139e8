#include "gst/library/custom_decoders.h"

#include "gst/library/outputs_box.h"
#include "gst/library/results_box.h"

#include <onnxinfer/decoder.h>

#include <map>
#include <mutex>
#include <utility>

using namespace onnxinfer;
using namespace onnxinfer::gst;

namespace {

struct RegisteredDecoder {
    std::string name;
    OnnxInferDecodeFunc function;
    std::shared_ptr<void> userData;

    vision::Results operator()(const GstStructure &item) const
    {
        const BoxPtr<OnnxInferOutputs> outputs = outputsOfItem(item);
        const vision::Rect input{0, 0, outputs->mapping.inputWidth, outputs->mapping.inputHeight};
        const BoxPtr<OnnxInferResults> results(newBox(OnnxInferResults{.picture = input}));
        g_autoptr(GError) error = nullptr;
        if (!function(outputs.get(), results.get(), userData.get(), &error)) {
            fail("the custom decoder '{}' failed on the outputs of '{}': {}", name, outputs->model,
                 error ? error->message : "it did not return TRUE");
        }
        return std::move(results->value);
    }
};

struct DecoderRegistry {
    std::mutex mutex;
    std::map<std::string, CustomDecoder> decoders;
};

/// Never destroyed: at exit, an interpreter can no longer free the data of its callbacks.
DecoderRegistry &decoderRegistry()
{
    static auto *const registry = new DecoderRegistry;
    return *registry;
}

/// An empty one removes the name. The earlier one goes outside the lock, since the application's
/// `destroy` may call us.
void replaceDecoder(const std::string &name, CustomDecoder decoder)
{
    DecoderRegistry &registry = decoderRegistry();
    const std::scoped_lock lock(registry.mutex);
    std::swap(registry.decoders[name], decoder);
    if (!registry.decoders[name])
        registry.decoders.erase(name);
}

} // namespace

CustomDecoder gst::findCustomDecoder(const std::string &name)
{
    DecoderRegistry &registry = decoderRegistry();
    const std::scoped_lock lock(registry.mutex);
    std::string others;
    for (const auto &[registered, decoder] : registry.decoders) {
        if (registered == name)
            return decoder;
        others += (others.empty() ? ". There are: " : ", ") + registered;
    }
    fail("no custom decoder is registered as '{}'; the application must call "
         "onnx_infer_register_decoder() before the stream starts{}",
         name, others);
}

void onnx_infer_register_decoder(const gchar *name, OnnxInferDecodeFunc func, gpointer user_data,
                                 GDestroyNotify destroy)
{
    g_return_if_fail(name && *name && func);
    complaining(__func__, [&] {
        replaceDecoder(name, RegisteredDecoder{name, func, shareUserData(user_data, destroy)});
    });
}

void onnx_infer_unregister_decoder(const gchar *name)
{
    g_return_if_fail(name);
    complaining(__func__, [&] { replaceDecoder(name, nullptr); });
}
