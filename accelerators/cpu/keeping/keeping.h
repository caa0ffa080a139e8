// Running a program so that its layers keep their outputs, and compute only some cells again.
#pragma once

#include "accelerators/cpu/program.h"

namespace onnxinfer::cpu {

Keeping foreseeKeeping(const Program &program, const PictureInput &picture);

/// `program` must outlive it.
std::unique_ptr<KeepingExecutable> createKeeping(const Program &program,
                                                 const PictureInput &picture, int threads);

} // namespace onnxinfer::cpu
