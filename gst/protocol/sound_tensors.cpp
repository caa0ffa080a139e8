#include "gst/protocol/sound_tensors.h"

#include "engine/audio/front_end.h"

namespace onnxinfer::gst {

BufferPtr tensorsOfWindow(std::shared_ptr<const SourceFrame> source, const audio::Recipe &recipe,
                          std::span<const float> samples, BufferPool &pool)
{
    Payload payload{.source = std::move(source)};
    std::vector<Tensor> inputs;
    size_t size = 0;
    if (!payload.source->skipped) {
        inputs = audio::inputsFor(recipe, samples);
        // To a decoder it is one row, as long as the model takes it to be.
        const int width = int(recipe.framing.samplesFor(recipe.lengthFor(std::ssize(samples))));
        payload.items.push_back(
            {.slots = appendSlots(recipe.typesFor(std::ssize(samples)), size),
             .mapping = {.inputWidth = width, .inputHeight = 1, .region = {0, 0, width, 1}}});
    }
    BufferPtr tensors = inputs.empty() ? BufferPtr(gst_buffer_new()) : pool.acquire(size);
    for (size_t i = 0; i < inputs.size(); ++i) {
        gst_buffer_fill(tensors.get(), payload.items[0].slots[i].offset, inputs[i].bytes(),
                        inputs[i].byteSize());
    }
    gst_buffer_copy_into(tensors.get(), payload.source->buffer.get(),
                         GstBufferCopyFlags(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS), 0,
                         -1);
    attachPayload(tensors.get(), std::move(payload));
    return tensors;
}

} // namespace onnxinfer::gst
