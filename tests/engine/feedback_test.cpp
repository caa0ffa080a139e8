// Outputs that are fed back to inputs.
#include "engine/stream/feedback.h"
#include "tests/engine/staging.h"
#include "tests/support/refusal.h"

#include <onnx/onnx_pb.h>

namespace onnxinfer::test {
namespace {

class FeedbackPairs : public testing::Test {
protected:
    FeedbackPairs()
    {
        ModelBuilder builder;
        builder.input("h:0", floats({2, kFreeAxis}))
            .input("h", floats({kFreeAxis}))
            .input("n", kCount);
        builder.node("Neg", {"h:0"}, {"out:0"}).output("out:0").output("n", DataType::Int64);
        builder.proto()
            .mutable_graph()
            ->mutable_input(0)
            ->mutable_type()
            ->mutable_tensor_type()
            ->mutable_shape()
            ->mutable_dim(1)
            ->set_dim_param("h_0");
        model = load(builder);
    }

    std::shared_ptr<const OnnxModel> model;
};

TEST_F(FeedbackPairs, MayHaveColonsInNamesAndSpacesAround)
{
    for (const char *pairs : {"out:0:h:0,n:n", " n : n , out:0 : h:0 ,"})
        EXPECT_EQ(toString(Feedback(*model, pairs).streamInputs()), "h float32[-1]");
}

TEST_F(FeedbackPairs, SizeTheStateByTheNamesOfItsAxes)
{
    EXPECT_EQ(Feedback(*model, "out:0:h:0").complete(std::vector{floats({7}), kCount})[0].shape,
              (Shape{2, 7}));
}

TEST_F(FeedbackPairs, ThatDoNotFitAreRefusedWithTheModelsNames)
{
    const auto refused = [&](const char *pairs) {
        return refusal([&] { Feedback(*model, pairs); });
    };
    EXPECT_THAT(refused("state:h"), mentions("no output 'state'", "out:0 float32"));
    EXPECT_THAT(refused("n:count"), mentions("no input 'count'", "h:0 float32[2,-1]"));
    EXPECT_THAT(refused("n"), mentions("output:input"));
    EXPECT_THAT(refused("n:h"), mentions("n int64[]", "does not fit", "h float32[-1]"));
    EXPECT_THAT(refused("n:n,n:n"), mentions("'n' is fed twice"));
}

} // namespace
} // namespace onnxinfer::test
