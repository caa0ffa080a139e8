#include "engine/stream/feedback.h"

#include "engine/base/error.h"
#include "engine/runtime/job.h"

#include <utility>

namespace onnxinfer {
namespace {

void skipAny(std::string_view &text, std::string_view characters)
{
    text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

/// Takes the longest of the tensors' names that `text` begins with and `separator` or the end
/// follows. Splitting first would not do, as TensorFlow's names have colons.
std::optional<size_t> takeName(std::string_view &text, std::span<const TensorInfo> tensors,
                               char separator)
{
    skipAny(text, " \t");
    std::optional<size_t> best;
    std::string_view bestRest;
    for (size_t i = 0; i < tensors.size(); ++i) {
        const std::string &name = tensors[i].name;
        if (name.empty() || !text.starts_with(name) ||
            (best && tensors[*best].name.size() >= name.size()))
            continue;
        std::string_view rest = text.substr(name.size());
        skipAny(rest, " \t");
        if (rest.empty() || rest.front() == separator) {
            best = i;
            bestRest = rest.substr(rest.empty() ? 0 : 1);
        }
    }
    if (best)
        text = bestRest;
    return best;
}

} // namespace

Feedback::Feedback(const OnnxModel &model, std::string_view pairs)
    : model_(model), streamInputs_(model.inputs())
{
    withContext(fmt::format("cannot use feedback={}", pairs), [&] {
        for (std::string_view rest = pairs; skipAny(rest, " \t,"), !rest.empty();) {
            const auto output = takeName(rest, model.outputs(), ':');
            const auto input = output ? takeName(rest, model.inputs(), ',') : std::nullopt;
            if (!output || !input)
                fail("the model has no {} '{}'; write output:input pairs with commas between them. "
                     "Its outputs are {}, and its inputs are {}",
                     output ? "input" : "output", rest.substr(0, rest.find(output ? ',' : ':')),
                     toString(model.outputs()), toString(model.inputs()));
            add(*output, *input);
        }
    });
    std::ranges::sort(links_, {}, &Link::input);
}

Feedback::Feedback(const OnnxModel &model, const Settings &stated, const Settings &implied)
    : Feedback(model, stated.over(implied).text("feedback").value_or(""))
{
    yieldsToCaller_ = !stated.has("feedback");
}

void Feedback::add(size_t output, size_t input)
{
    const TensorInfo &from = model_.outputs()[output];
    const TensorInfo &to = model_.inputs()[input];
    require(std::erase(streamInputs_, to) > 0, "the input '{}' is fed twice", to.name);
    std::vector<TensorType> types = typesOf(model_.inputs());
    types[input].element = from.type.element;
    // Without axes, an output may simply not declare them.
    if (from.type.rank() > 0)
        types[input].shape = from.type.shape;
    require(model_.accepts(types), "the output {} does not fit the input {}", toString({&from, 1}),
            toString({&to, 1}));
    links_.push_back({output, input});
}

std::vector<TensorType> Feedback::atStart(TypeList given) const
{
    std::vector<TensorType> types(given.begin(), given.end());
    const bool leavesOut = !isEmpty() && given.size() == streamInputs_.size();
    if (leavesOut) {
        for (const Link &link : links_)
            types.insert(types.begin() + std::ptrdiff_t(link.input),
                         model_.inputs()[link.input].type);
        const std::vector<TensorType> fixed = model_.withAxesFixed(types);
        for (const Link &link : links_)
            types[link.input] = fixed[link.input];
    }
    return types;
}

void Feedback::adaptTo(TypeList given)
{
    const std::vector<TensorType> types = atStart(given);
    for (Link &link : links_) {
        if (link.input < types.size() &&
            std::exchange(link.startedAs, types[link.input]) != types[link.input])
            reset();
    }
}

std::vector<TensorType> Feedback::complete(TypeList given) const
{
    std::vector<TensorType> types = atStart(given);
    if (yieldsToCaller_ && given.size() != streamInputs_.size())
        return types;
    for (const Link &link : links_) {
        if (link.state && types.size() == model_.inputs().size())
            types[link.input] = link.state->type();
    }
    return types;
}

std::vector<Tensor> Feedback::complete(TensorList given) const
{
    std::vector<Tensor> tensors(given.begin(), given.end());
    const bool leavesOut = given.size() == streamInputs_.size();
    const std::vector<TensorType> types = complete(typesOf(given));
    for (const Link &link : links_) {
        if (leavesOut)
            tensors.insert(tensors.begin() + std::ptrdiff_t(link.input),
                           link.state ? *link.state : Tensor(types[link.input]));
        else if (!yieldsToCaller_ && link.state && link.input < tensors.size())
            tensors[link.input] = *link.state;
    }
    return tensors;
}

void Feedback::keep(TensorList outputs)
{
    // Into new memory, since an output may be the old state itself.
    for (Link &link : links_) {
        const Tensor &output = outputs[link.output];
        const Tensor copy(output.type());
        std::copy_n(output.bytes(), output.byteSize(), copy.bytes());
        link.state = copy;
    }
}

bool Feedback::reset()
{
    const bool any = !isEmpty() && links_.front().state;
    for (Link &link : links_)
        link.state.reset();
    return any;
}

} // namespace onnxinfer
