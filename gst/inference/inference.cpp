#include "gst/inference/inference.h"

#include "engine/vision/image_input.h"

#include <numeric>

namespace onnxinfer::gst {
namespace {

/// Tensors go to inputs by name if the names are the model's own, and by position otherwise.
std::vector<size_t> feedOrder(const Model &model, std::span<const TensorInfo> given)
{
    std::vector<size_t> order(given.size());
    std::iota(order.begin(), order.end(), 0);
    if (std::ranges::is_permutation(given, model.inputs(), {}, &TensorInfo::name,
                                    &TensorInfo::name)) {
        for (size_t i = 0; i < order.size(); ++i) {
            order[i] =
                std::ranges::find(given, model.inputs()[i].name, &TensorInfo::name) - given.begin();
        }
    }
    return order;
}

template <typename Range>
auto reordered(const Range &values, std::span<const size_t> order)
{
    require(values.size() == order.size(), "a buffer holds {} tensors, but its caps name {}",
            values.size(), order.size());
    std::vector<typename Range::value_type> result(order.size());
    std::ranges::transform(order, result.begin(), [&](size_t i) { return values[i]; });
    return result;
}

/// Keeps a mapping true when an earlier model has changed the picture's size.
void rescale(vision::Mapping &mapping, const vision::ImageFormat &picture)
{
    const float x = float(mapping.inputWidth) / float(picture.width);
    const float y = float(mapping.inputHeight) / float(picture.height);
    vision::Affine &to = mapping.toFrame;
    to = {to.xx * x, to.xy * y, to.x0, to.yx * x, to.yy * y, to.y0};
    mapping.inputWidth = picture.width;
    mapping.inputHeight = picture.height;
}

} // namespace

CapsPtr inputCaps(const Model &model)
{
    CapsPtr caps(gst_caps_new_empty());
    const auto offer = [&](CapsPtr more) { gst_caps_append(caps.get(), more.release()); };
    if (const auto image = vision::findImageInput(model.inputs());
        image && image->canBeChannelsLast())
        offer(makeTensorCaps(model.inputs(), Layout::ChannelsLast));
    offer(makeTensorCaps(model.inputs(), Layout::Model));

    // A free axis does not intersect with a length.
    CapsPtr anyShape = makeTensorCaps(model.inputs(), Layout::Model);
    gst_structure_remove_field(gst_caps_get_structure(anyShape.get(), 0), "shapes");
    offer(std::move(anyShape));
    offer(anyTensorCaps());
    return caps;
}

bool Inference::tryPrepare(const Feed &feed)
{
    try {
        prepare(feed);
        return true;
    } catch (const Error &) {
        return false;
    }
}

std::vector<TensorInfo> Inference::prepare(const Feed &feed)
{
    order_ = feedOrder(model(), feed.tensors);
    picture_.reset();
    const std::vector<TensorType> types = reordered(typesOf(feed.tensors), order_);
    if (!std::ranges::all_of(types, isConcrete, &TensorType::shape)) {
        model().requireAccepts(types);
        return model().outputs();
    }
    const Session &session = runner_.sessionFor(types, feed.layout);
    if (const auto image = vision::findImageInput(model().inputs()))
        picture_ = image->formatOf(types[0].shape);
    return withTypes(model().outputs(), session.outputTypes());
}

ModelAnnouncement Inference::announcement() const
{
    const vision::ImageFormat size = picture_.value_or(vision::ImageFormat{});
    return {model().name(), size.width, size.height};
}

BufferPtr Inference::run(BufferPtr input, const std::stop_token &stop)
{
    const Payload given = readPayload(input.get(), {});
    const auto sessionFor = [&](const Item &item) -> Session & {
        return runner_.sessionFor(reordered(item.types(), order_), given.layout);
    };

    Payload result{.items = given.items, .source = given.source};
    size_t size = 0;
    for (Item &item : result.items) {
        item.slots = appendSlots(sessionFor(item).outputTypes(), size);
        if (picture_ && given.source)
            rescale(item.mapping, *picture_);
    }

    BufferPtr output = pool_.acquire(size);
    {
        const MappedBuffer from(input.get(), GST_MAP_READ);
        const MappedBuffer to(output.get(), GST_MAP_WRITE);
        for (size_t i = 0; i < given.items.size(); ++i) {
            if (!sessionFor(given.items[i])
                     .run(reordered(inputs_.read(from, given.items[i]), order_),
                          outputs_.prepare(to, result.items[i]), stop))
                return nullptr;
            outputs_.commit(to, result.items[i]);
        }
    }
    gst_buffer_copy_into(output.get(), input.get(), GST_BUFFER_COPY_METADATA, 0, -1);
    attachPayload(output.get(), std::move(result));
    return output;
}

} // namespace onnxinfer::gst
