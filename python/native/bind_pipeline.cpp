#include "python/native/bindings.h"
#include "python/native/gil.h"
#include "python/native/pipeline.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace onnxinfer::python {
namespace {

void openPipeline(Pipeline *self, const nb::bytes &uri, const nb::bytes &name,
                  std::optional<bool> isLive, std::vector<std::string> elements,
                  const nb::dict &settings)
{
    const PipelineRequest request{uri.c_str(), name.c_str(), isLive, std::move(elements),
                                  toSettings(settings)};
    withoutGil([&] { std::construct_at(self, request); });
}

nb::object takeFrom(Pipeline &pipeline, int milliseconds)
{
    Mailbox::Item item =
        withoutGil([&] { return pipeline.take(std::chrono::milliseconds(milliseconds)); });
    if (auto *frame = std::get_if<Frame>(&item))
        return nb::cast(std::move(*frame));
    if (const auto *warning = std::get_if<Mailbox::Warning>(&item))
        return toText(warning->text);
    if (const auto *end = std::get_if<Mailbox::End>(&item)) {
        if (end->error)
            throw Error(*end->error);
        throw nb::stop_iteration();
    }
    return nb::none();
}

} // namespace

void bindPipeline(nb::module_ &module)
{
    nb::class_<Pipeline>(module, "Pipeline")
        .def("__init__", openPipeline, nb::arg("uri"), nb::arg("name"), nb::arg("live").none(),
             nb::arg("elements"), nb::arg("settings"))
        .def("take", takeFrom)
        .def("close", &Pipeline::close, nb::call_guard<WithoutGil>());
}

} // namespace onnxinfer::python
