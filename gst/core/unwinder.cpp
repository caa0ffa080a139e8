// Keeps our exceptions with one unwinder, in a process that has two.
//
// GStreamer brings libunwind, which defines libgcc's _Unwind_* functions over other structures. If
// libstdc++ was loaded before it, as by Python's "import cv2", libstdc++ throws with libgcc while
// the dynamic linker has us resume with libunwind, and the first destructor on the way aborts the
// process. So the linker's --wrap sends us here, to resume with the library that began.

#include <atomic>

#include <dlfcn.h>
#include <unwind.h>

using Resume = void(_Unwind_Exception *);
using Personality = _Unwind_Reason_Code(int, _Unwind_Action, _Unwind_Exception_Class,
                                        _Unwind_Exception *, _Unwind_Context *);

Resume linkedResume asm("__real__Unwind_Resume");
Personality linkedPersonality asm("__real___gxx_personality_v0");
[[gnu::used]] Resume resumeUnwinding asm("__wrap__Unwind_Resume");
[[gnu::used]] Personality notePersonalityCaller asm("__wrap___gxx_personality_v0");

namespace {

std::atomic<Resume *> resumeOfThrower;

Resume *resumeBeside(const void *unwinderCode)
{
    Dl_info unwinder;
    void *library = dladdr(unwinderCode, &unwinder)
                        ? dlopen(unwinder.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                        : nullptr;
    void *resume = library ? dlsym(library, "_Unwind_Resume") : nullptr;
    // An unwinder that is part of the program comes first for everyone.
    return resume ? reinterpret_cast<Resume *>(resume) : linkedResume;
}

} // namespace

/// The unwinder calls this for each of our frames, before any of them can resume.
_Unwind_Reason_Code notePersonalityCaller(int version, _Unwind_Action actions,
                                          _Unwind_Exception_Class kind,
                                          _Unwind_Exception *exception, _Unwind_Context *context)
{
    if (!resumeOfThrower)
        resumeOfThrower = resumeBeside(__builtin_return_address(0));
    return linkedPersonality(version, actions, kind, exception, context);
}

void resumeUnwinding(_Unwind_Exception *exception)
{
    Resume *resume = resumeOfThrower;
    (resume ? resume : linkedResume)(exception);
}
