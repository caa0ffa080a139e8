// Adding nodes and constants to the ONNX model that a provider gets.
#pragma once

#include "accelerators/npu/profile.h"
#include "engine/graph/graph.h"
#include "engine/onnx/source.h"

namespace onnxinfer::npu {

using importer::Attributes;
/// Of a value in the ONNX model.
using Name = std::string;

struct Written {
    importer::SourceModel model;
    /// What each of its nodes stands for in the user's file.
    std::map<std::string, Origins> origins;
    /// How it falls short of what the model was made for, to follow "the provider NAME".
    std::string caveat;
};

class Emitter {
public:
    /// Unless `withWeights`, the result only shows whether the provider would take it.
    Emitter(const Profile &profile, bool withWeights);

    const Profile &profile() const { return profile_; }
    void setOrigins(Origins origins) { origins_ = std::move(origins); }
    void setCaveat(std::string caveat) { written_.caveat = std::move(caveat); }
    bool withWeights() const { return withWeights_; }
    void needOpset(int opset) { written_.model.opset = std::max(written_.model.opset, opset); }

    Name input(const TensorType &type);
    /// Throws Unfit if the provider lacks the operator.
    Name node(std::string_view type, std::vector<Name> inputs, Attributes attributes = {});
    /// A part of one of the profile's patterns, or an operator of another domain.
    Name uncheckedNode(std::string_view type, std::vector<Name> inputs, Attributes attributes = {},
                       std::string domain = {});
    /// `x` plus, times or divided by a number.
    Name withNumber(std::string_view type, const Name &x, float value);
    Name constant(Tensor value);
    Name number(float value) { return constant(Tensor::of<float>({}, {value})); }
    Name list(const Shape &values) { return constant(Tensor::of({std::ssize(values)}, values)); }
    /// From [M, ..., C] to [M, C, kernel...].
    Name filters(const Tensor &channelsLast, const Shape &kernel);
    void output(const Name &value, const TensorType &type);

    Written finish() && { return std::move(written_); }

private:
    const Profile &profile_;
    bool withWeights_;
    Written written_;
    Origins origins_;
};

} // namespace onnxinfer::npu
