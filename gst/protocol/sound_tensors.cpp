#include "gst/protocol/sound_tensors.h"

#include "engine/audio/front_end.h"

namespace onnxinfer::gst {

BufferPtr tensorsOfWindow(std::shared_ptr<const SourceFrame> source, const audio::Recipe &recipe,
                          std::span<const float> samples, BufferPool &pool)
{
    Payload payload{.source = std::move(source)};
    BufferPtr tensors(gst_buffer_new());
    if (!payload.source->skipped) {
        size_t size = 0;
        // To a decoder it is one row, as long as the model takes it to be.
        const vision::Rect row{
            0, 0, int(recipe.framing.samplesFor(recipe.lengthFor(std::ssize(samples)))), 1};
        const Item &item = payload.items.emplace_back(
            Item{.slots = appendSlots(recipe.typesFor(std::ssize(samples)), size),
                 .mapping = {.inputWidth = row.width, .inputHeight = 1, .region = row}});
        tensors = pool.acquire(size);
        for (size_t i = 0; const Tensor &input : audio::inputsFor(recipe, samples))
            gst_buffer_fill(tensors.get(), item.slots[i++].offset, input.bytes(), input.byteSize());
    }
    gst_buffer_copy_into(tensors.get(), payload.source->buffer.get(),
                         GstBufferCopyFlags(GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS), 0,
                         -1);
    attachPayload(tensors.get(), std::move(payload));
    return tensors;
}

} // namespace onnxinfer::gst
