// Results become the data classes of _results.py, when they are first asked for.
#include "engine/vision/draw/annotator.h"
#include "python/native/bindings.h"
#include "python/native/frame.h"
#include "python/native/gil.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace onnxinfer::python {
namespace {

struct FrameMask {
    vision::Mask mask;
    int width;
    int height;
};

Tensor rasterised(const FrameMask &whole)
{
    const auto [area, pixels] = rasterise(whole.mask, whole.width, whole.height);
    const Tensor tensor({DataType::Bool, {whole.height, whole.width}});
    for (int y = 0; y < area.height; ++y) {
        std::ranges::copy(std::span(pixels).subspan(size_t(y) * area.width, area.width),
                          &tensor.values<bool>()[size_t(area.y + y) * whole.width + area.x]);
    }
    return tensor;
}

Tensor plotted(const Frame &frame, const Settings &settings)
{
    const Tensor original = frame.picture->rgb();
    const Tensor copy = Tensor::toFill(original.type());
    std::copy_n(original.bytes(), original.byteSize(), copy.bytes());

    const vision::Rect whole{0, 0, frame.record.width, frame.record.height};
    drawing::Canvas canvas(vision::packedRgb(copy.values<uint8_t>().data(), whole.width,
                                             whole.height, ptrdiff_t{whole.width} * 3),
                           whole, vision::Orientation::Identity);
    // It keeps its fonts, which take a while to load.
    thread_local drawing::Annotator annotator;
    annotator.forget();
    annotator.advance(frame.results, 0);
    annotator.draw(
        canvas, frame.results, whole,
        {.tags = settings.inForce<bool>("tags"), .textSize = settings.integer("text-size")});
    return copy;
}

template <typename Items, typename Convert>
nb::list listOf(const Items &items, Convert convert)
{
    nb::list list;
    for (const auto &item : items)
        list.append(convert(item));
    return list;
}

nb::object textOrNone(std::string_view text)
{
    return text.empty() ? nb::none() : nb::object(toText(text));
}

nb::object arrayOrNone(const std::vector<float> &values, Shape shape = {})
{
    if (shape.empty())
        shape = {std::ssize(values)};
    return values.empty() ? nb::none() : toArray(Tensor::of(std::move(shape), values));
}

nb::object keypointsOf(const vision::Findings &findings)
{
    std::vector<float> values;
    for (const auto &[position, score] : findings.keypoints)
        values.insert(values.end(), {position.x, position.y, score});
    return arrayOrNone(values, {std::ssize(findings.keypoints), 3});
}

class ResultsReader {
public:
    explicit ResultsReader(const Frame &frame) : frame_(frame) {}

    nb::object findings() const { return make("Findings", fieldsOf(frame_.results.findings)); }

    nb::list objects() const
    {
        return listOf(frame_.results.objects, [&](const vision::Object &object) {
            return make("Object", fieldsOf(object));
        });
    }

    nb::list events() const
    {
        return listOf(frame_.results.events,
                      [&](const vision::Event &event) { return make("Event", fieldsOf(event)); });
    }

private:
    nb::object make(const char *type, const nb::dict &fields) const
    {
        return types_.attr(type)(**fields);
    }

    static nb::dict fieldsOf(const vision::Classification &kind, nb::dict fields = {})
    {
        fields["model"] = toText(kind.model);
        fields["label"] = toText(kind.label);
        fields["class_id"] = kind.classId;
        fields["score"] = kind.score;
        return fields;
    }

    nb::dict fieldsOf(const vision::Findings &findings) const
    {
        nb::dict fields;
        fields["classes"] = listOf(findings.classes, [&](const vision::Classification &kind) {
            return make("Classification", fieldsOf(kind));
        });
        fields["keypoints"] = keypointsOf(findings);
        if (findings.text) {
            fields["text"] = toText(*findings.text);
            fields["text_score"] = findings.textScore;
        }
        fields["embedding"] = arrayOrNone(findings.embedding);
        fields["values"] = arrayOrNone(findings.values);
        if (findings.mask)
            fields["_mask"] = FrameMask{*findings.mask, frame_.record.width, frame_.record.height};
        return fields;
    }

    nb::dict fieldsOf(const vision::Object &object) const
    {
        nb::dict fields = fieldsOf(object.kind, fieldsOf(object.findings));
        const auto [x, y, w, h] = boundsOf(object);
        fields["box"] = nb::make_tuple(x, y, x + w, y + h);
        if (object.angle) {
            const vision::Point centre = centreOf(object.box);
            fields["turned_box"] =
                nb::make_tuple(centre.x, centre.y, object.box.w, object.box.h, *object.angle);
        }
        fields["id"] = object.id;
        fields["track_id"] = object.trackId;
        fields["predicted"] = object.predicted;
        fields["tentative"] = object.tentative;
        fields["stationary"] = object.stationary;
        fields["zones"] = listOf(object.zones, toText);
        return fields;
    }

    static nb::dict fieldsOf(const vision::Event &event)
    {
        nb::dict fields;
        fields["type"] = nameOf(event.type);
        fields["track_id"] = event.trackId;
        fields["label"] = toText(event.label);
        fields["rule"] = textOrNone(event.rule);
        fields["direction"] = textOrNone(event.direction ? nameOf(*event.direction) : "");
        fields["dwell_ms"] = event.dwellMs;
        return fields;
    }

    const Frame &frame_;
    const nb::module_ types_ = nb::module_::import_("onnxinfer._results");
};

nb::dict countsOf(const Frame &frame)
{
    nb::dict all;
    for (const vision::RuleCounts &counts : frame.results.rules) {
        nb::dict totals;
        if (counts.rule->kind == vision::Rule::Kind::Line) {
            totals["forward"] = counts.forward;
            totals["backward"] = counts.backward;
        } else if (counts.rule->kind == vision::Rule::Kind::Zone) {
            totals["inside"] = counts.inside;
            totals["entered"] = counts.entered;
        } else {
            continue;
        }
        all[toText(counts.rule->name)] = totals;
    }
    return all;
}

} // namespace

void bindFrame(nb::module_ &module)
{
    nb::class_<FrameMask>(module, "Mask").def("rasterise", [](const FrameMask &mask) {
        return toArray(withoutGil([&] { return rasterised(mask); }));
    });

    nb::class_<Frame>(module, "Frame")
        .def_prop_ro("number", [](const Frame &frame) { return frame.record.number; })
        .def_prop_ro("pts", [](const Frame &frame) { return frame.record.pts; })
        .def_prop_ro("time", [](const Frame &frame) { return frame.record.time; })
        .def_prop_ro("width", [](const Frame &frame) { return frame.record.width; })
        .def_prop_ro("height", [](const Frame &frame) { return frame.record.height; })
        .def_prop_ro("inferred", [](const Frame &frame) { return frame.results.inferred; })
        .def("findings", [](const Frame &frame) { return ResultsReader(frame).findings(); })
        .def("objects", [](const Frame &frame) { return ResultsReader(frame).objects(); })
        .def("events", [](const Frame &frame) { return ResultsReader(frame).events(); })
        .def("counts", countsOf)
        .def("image",
             [](const Frame &frame) {
                 return toArray(withoutGil([&] { return frame.picture->rgb(); }));
             })
        .def("plot",
             [](const Frame &frame, const nb::dict &values) {
                 const Settings settings = toSettings(values);
                 return toArray(withoutGil([&] { return plotted(frame, settings); }));
             })
        .def(
            "to_json",
            [](const Frame &frame, const std::vector<std::string> &omit) {
                return toJson(frame.record, frame.results, {}, vision::JsonKeys(omit));
            },
            nb::call_guard<WithoutGil>());
}

} // namespace onnxinfer::python
