// Writes small ONNX files for tests.
#pragma once

#include "engine/base/tensor.h"

#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace onnx {
class ModelProto;
}

namespace onnxinfer::test {

/// Checks nothing, so that it can write broken models too.
class ModelBuilder {
public:
    struct Attribute {
        std::string name;
        std::variant<int64_t, float, std::string, Shape, std::vector<float>, Tensor> value;
    };

    explicit ModelBuilder(int opset = 13);
    /// Starts from the model in a file.
    static ModelBuilder from(const std::filesystem::path &file);
    ~ModelBuilder();
    ModelBuilder(ModelBuilder &&) noexcept;
    ModelBuilder &operator=(ModelBuilder &&) noexcept;

    /// An axis of length kFreeAxis gets a symbolic name.
    ModelBuilder &input(const std::string &name, const TensorType &type);
    ModelBuilder &output(const std::string &name, const TensorType &type);
    /// An output that leaves its shape to the reader.
    ModelBuilder &output(const std::string &name, DataType element = DataType::Float32);
    ModelBuilder &constant(const std::string &name, const Tensor &values);
    /// `bytes` need not be as many as `type` takes.
    ModelBuilder &rawConstant(const std::string &name, const TensorType &type,
                              const std::string &bytes);
    /// A constant whose bytes are in the file `location`.
    ModelBuilder &externalConstant(const std::string &name, const TensorType &type,
                                   const std::string &location, size_t offset = 0);
    /// The node is called "TYPE_FIRSTOUTPUT". A `type` such as "com.example:Relu" has a domain.
    ModelBuilder &node(const std::string &type, const std::vector<std::string> &inputs,
                       const std::vector<std::string> &outputs,
                       const std::vector<Attribute> &attributes = {});
    /// Gives the last node the graph of `body` as an attribute.
    ModelBuilder &subgraph(const std::string &attribute, const ModelBuilder &body);
    /// `type` has a domain, as in node().
    ModelBuilder &function(const std::string &type, const ModelBuilder &body);
    ModelBuilder &metadata(const std::string &key, const std::string &value);

    /// For what the methods above cannot say; needs <onnx/onnx_pb.h>.
    onnx::ModelProto &proto() { return *model_; }

    std::string serialise() const;
    /// Returns `path`.
    std::filesystem::path save(const std::filesystem::path &path) const;

private:
    std::unique_ptr<onnx::ModelProto> model_;
};

} // namespace onnxinfer::test
