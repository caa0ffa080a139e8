// Copies of tensors that cannot be used where they lie.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer {

/// But for those that are the same memory.
inline void copyValues(TensorList from, TensorList to)
{
    for (size_t i = 0; i < from.size(); ++i) {
        if (from[i].bytes() != to[i].bytes())
            std::copy_n(from[i].bytes(), from[i].byteSize(), to[i].bytes());
    }
}

/// Stands in for tensors that kernels cannot use where they lie, and keeps that memory for the
/// next.
class Staging {
public:
    /// To be written, and then given to copyValues().
    std::vector<Tensor> usable(TensorList tensors)
    {
        copies_.resize(tensors.size());
        std::vector<Tensor> result(tensors.begin(), tensors.end());
        for (size_t i = 0; i < tensors.size(); ++i) {
            if (!tensors[i].needsStaging())
                continue;
            if (!copies_[i].bytes() || copies_[i].type() != tensors[i].type())
                copies_[i] = Tensor(tensors[i].type());
            result[i] = copies_[i];
        }
        return result;
    }

    std::vector<Tensor> read(TensorList tensors)
    {
        std::vector<Tensor> result = usable(tensors);
        copyValues(tensors, result);
        return result;
    }

private:
    std::vector<Tensor> copies_;
};

} // namespace onnxinfer
