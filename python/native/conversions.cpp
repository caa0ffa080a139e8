#include "python/native/conversions.h"

#include "engine/base/error.h"

#include <nanobind/ndarray.h>

namespace onnxinfer::python {
namespace {

nb::dlpack::dtype dtypeOf(DataType type)
{
    return visitType(type, []<typename T>(T) {
        if constexpr (std::is_same_v<T, Half>)
            return nb::dlpack::dtype{uint8_t(nb::dlpack::dtype_code::Float), 16, 1};
        else
            return nb::dtype<T>();
    });
}

} // namespace

nb::str toText(std::string_view text)
{
    PyObject *decoded = PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "replace");
    if (!decoded)
        throw nb::python_error();
    return nb::steal<nb::str>(decoded);
}

nb::object toArray(const Tensor &tensor)
{
    auto kept = std::make_unique<Tensor>(tensor);
    const nb::capsule owner(kept.get(),
                            [](void *own) noexcept { delete static_cast<Tensor *>(own); });
    std::ignore = kept.release();
    const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
    return nb::ndarray<nb::numpy>(tensor.bytes(), shape.size(), shape.data(), owner, nullptr,
                                  dtypeOf(tensor.element()))
        .cast();
}

Settings toSettings(const nb::dict &values)
{
    Settings settings;
    for (const auto &[key, value] : values) {
        const nb::str name(key);
        const Setting *setting = findSetting(name.c_str());
        require(setting != nullptr, "'{}' is no setting", name.c_str());
        settings.offer(*setting, nb::cast<nb::bytes>(value).c_str(), kUserSource);
    }
    return settings;
}

} // namespace onnxinfer::python
