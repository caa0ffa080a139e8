// Letting other Python threads run.
#pragma once

#include <nanobind/nanobind.h>

#include <unistd.h>

namespace onnxinfer::python {

/// As nanobind's gil_scoped_release, but safe in a daemon thread.
class WithoutGil {
public:
    WithoutGil() : state_(PyEval_SaveThread()) {}
    ~WithoutGil()
    {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            // Python is exiting, and ends this thread by unwinding it, which would abort the
            // process here. From 3.14 on, Python itself puts the thread to sleep instead.
            for (;;)
                pause();
        }
    }
    WithoutGil(const WithoutGil &) = delete;
    WithoutGil &operator=(const WithoutGil &) = delete;

private:
    PyThreadState *state_;
};

template <typename Work>
decltype(auto) withoutGil(Work &&work)
{
    const WithoutGil released;
    return work();
}

} // namespace onnxinfer::python
