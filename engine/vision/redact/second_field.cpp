#include "engine/vision/redact/second_field.h"

#include "engine/vision/redact/plane.h"

#include <algorithm>
#include <vector>

namespace onnxinfer::redaction {

void replaceSecondField(const vision::Frame &frame)
{
    if (frame.scan == vision::Scan::Progressive)
        return;
    for (int c = 0; c < Plane::countIn(frame); ++c) {
        const Plane plane(frame, c);
        const vision::Rect samples = plane.samplesOf({0, 0, frame.width, frame.height});
        std::vector<Level> above(samples.width);
        std::vector<Level> below(samples.width);
        for (int row = frame.scan == vision::Scan::EvenRowsFirst ? 1 : 0;
             row < samples.height && samples.height > 1; row += 2) {
            plane.read(0, row > 0 ? row - 1 : row + 1, above);
            plane.read(0, row + 1 < samples.height ? row + 1 : row - 1, below);
            std::ranges::transform(above, below, above.begin(),
                                   [](Level a, Level b) { return Level((a + b) / 2); });
            plane.write(0, row, above);
        }
    }
}

} // namespace onnxinfer::redaction
