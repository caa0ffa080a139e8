// The entry point that Python calls.
#include "engine/base/device_bytes.h"
#include "engine/base/error.h"
#include "engine/base/interruption.h"
#include "python/native/bindings.h"

namespace onnxinfer::python {
namespace {

/// Empty for a key that is no element's property.
const char *elementOf(Setting::Owner owner)
{
    switch (owner) {
    case Setting::Owner::Convert: return "tensorconvert";
    case Setting::Owner::Infer: return "onnxinfer";
    case Setting::Owner::Decode: return "tensordecode";
    case Setting::Owner::Track: return "tensortrack";
    case Setting::Owner::Events: return "tensorevents";
    case Setting::Owner::Redact: return "tensorredact";
    case Setting::Owner::Overlay: return "tensoroverlay";
    case Setting::Owner::Json: return "tensorjson";
    case Setting::Owner::Head: break;
    }
    return "";
}

void raiseError(std::string_view message)
{
    PyErr_SetObject(nb::module_::import_("onnxinfer._errors").attr("Error").ptr(),
                    toText(message).ptr());
}

void translate(const std::exception_ptr &exception, void * /*payload*/)
{
    try {
        std::rethrow_exception(exception);
    } catch (const Error &error) {
        raiseError(error.what());
    } catch (const DeviceFailure &failure) {
        raiseError(failure.what());
    } catch (const Interrupted &) {
        PyErr_SetNone(PyExc_KeyboardInterrupt);
    }
}

} // namespace
} // namespace onnxinfer::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own.
NB_MODULE(_native, module)
{
    using namespace onnxinfer::python;

    // A daemon thread may rightly hold our objects when Python exits.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate);

    nb::dict owners;
    for (const onnxinfer::Setting &setting : onnxinfer::kSettings)
        owners[setting.name] = elementOf(setting.owner);
    module.attr("SETTING_OWNERS") = owners;
    module.attr("VERSION") = ONNXINFER_VERSION;

    bindFrame(module);
    bindModel(module);
    bindPipeline(module);
}
