#include "engine/base/error.h"
#include "python/native/bindings.h"
#include "python/native/gil.h"
#include "python/native/shared_stream.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace onnxinfer::python {
namespace {

using InputArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

void loadModel(SharedStream *self, const nb::bytes &file, const nb::dict &values,
               const std::stop_source &stop)
{
    const std::filesystem::path path = file.c_str();
    const Settings settings = toSettings(values);
    const std::stop_token token = stop.get_token();
    const WithoutGil released;
    const Interruptible interruptible(token);
    std::construct_at(self, path, settings);
}

nb::list describeTensors(const std::vector<TensorInfo> &tensors)
{
    nb::list list;
    for (const auto &[name, type] : tensors)
        list.append(nb::make_tuple(toText(name), toText(toString(type.element)), type.shape));
    return list;
}

/// `array` has the input's element type.
NamedTensor borrowInput(const TensorInfo &input, const InputArray &array)
{
    const TensorType type{input.type.element,
                          Shape(array.shape_ptr(), array.shape_ptr() + array.ndim())};
    require(type.byteSize() == array.nbytes(), "the input '{}' must be of {}", input.name,
            toString(type.element));
    // A run only reads its inputs.
    auto *bytes = static_cast<std::byte *>(const_cast<void *>(array.data()));
    return {input.name, Tensor::borrowed(type, {bytes, array.nbytes()})};
}

nb::list runModel(SharedStream &stream, const std::vector<std::optional<InputArray>> &arrays,
                  const std::stop_source &stop)
{
    NamedTensors inputs;
    for (size_t i = 0; i < arrays.size(); ++i) {
        if (const auto &array = arrays[i])
            inputs.push_back(borrowInput(stream.onnx().inputs().at(i), *array));
    }
    nb::list outputs;
    for (const Tensor &output : withoutGil([&] { return stream.run(inputs, stop.get_token()); }))
        outputs.append(toArray(output));
    return outputs;
}

nb::list warningsOf(SharedStream &stream)
{
    nb::list list;
    for (const std::string &warning : stream.takeWarnings())
        list.append(toText(warning));
    return list;
}

} // namespace

void bindModel(nb::module_ &module)
{
    nb::class_<std::stop_source>(module, "Stop")
        .def(nb::init())
        .def("request", [](std::stop_source &stop) { stop.request_stop(); });

    nb::class_<SharedStream>(module, "Model")
        .def("__init__", loadModel)
        .def("inputs", [](const SharedStream &self) { return describeTensors(self.inputs()); })
        .def("all_inputs",
             [](const SharedStream &self) { return describeTensors(self.onnx().inputs()); })
        .def("outputs",
             [](const SharedStream &self) { return describeTensors(self.onnx().outputs()); })
        .def("device", &SharedStream::device, nb::call_guard<WithoutGil>())
        .def("run", runModel)
        .def("forget_state", &SharedStream::forgetState, nb::call_guard<WithoutGil>())
        .def("take_warnings", warningsOf);
}

} // namespace onnxinfer::python
