#include "engine/vision/convert/image_writer.h"

#include "engine/vision/convert/kernels.h"

#include <cstring>

namespace onnxinfer::vision::convert {
namespace {

constexpr int kBandLines = 32;
constexpr size_t kRowsAhead = 8;
constexpr size_t kCacheLine = 64;

/// Copies `lines` dense lines of `pixels` each to the columns of `to`.
template <size_t pixelBytes>
void transpose(const std::byte *from, size_t pixels, int lines, std::byte *to, size_t rowBytes)
{
    for (size_t y = 0; y < pixels; ++y, from += pixelBytes, to += rowBytes) {
        // The CPU does not foresee a walk down the rows.
        if (y + kRowsAhead < pixels) {
            for (size_t byte = 0; byte < lines * pixelBytes; byte += kCacheLine)
                __builtin_prefetch(to + kRowsAhead * rowBytes + byte, 1);
        }
        for (int x = 0; x < lines; ++x)
            std::memcpy(to + x * pixelBytes, from + x * pixels * pixelBytes, pixelBytes);
    }
}

} // namespace

void ImageWriter::start(const ImageFormat &format, const Placement &placement,
                        std::byte *destination)
{
    format_ = format;
    picture_ = placement.picture();
    transposed_ = placement.transposed;
    destination_ = destination;
    planes_ = format.interleaved ? 1 : format.channels;
    pixelValues_ = format.channels / planes_;
    pixelBytes_ = pixelValues_ * sizeOf(format.element);
    linePixels_ = placement.columns.count;

    floats_.resize(std::max<size_t>(linePixels_, format.width) * format.channels);
    padding_.resize(format.width * pixelBytes_);
    if (transposed_)
        band_.resize(planes_ * kBandLines * linePixels_ * pixelBytes_);
}

void ImageWriter::pad(const std::array<float, 3> &values)
{
    if (picture_.width == format_.width && picture_.height == format_.height)
        return;
    const std::span row(floats_.data(), format_.width * pixelValues_);
    const int right = picture_.x + picture_.width;
    for (int plane = 0; plane < planes_; ++plane) {
        for (size_t i = 0; i < row.size(); ++i)
            row[i] = values[format_.interleaved ? i % pixelValues_ : plane];
        storeAs(format_.element, row, padding_.data());

        const auto fill = [&](int x, int y, int count) {
            std::memcpy(pixel(plane, x, y), padding_.data(), count * pixelBytes_);
        };
        for (int y = 0; y < format_.height; ++y) {
            if (y < picture_.y || y >= picture_.y + picture_.height) {
                fill(0, y, format_.width);
            } else {
                fill(0, y, picture_.x);
                fill(right, y, format_.width - right);
            }
        }
    }
}

std::array<float *, 3> ImageWriter::line(int index)
{
    std::array<float *, 3> planes{};
    for (int plane = 0; plane < planes_; ++plane) {
        planes[plane] = format_.element == DataType::Float32
                            ? reinterpret_cast<float *>(target(plane, index))
                            : &floats_[plane * linePixels_];
    }
    return planes;
}

void ImageWriter::commit(int index)
{
    if (format_.element != DataType::Float32) {
        for (int plane = 0; plane < planes_; ++plane) {
            storeAs(format_.element, {&floats_[plane * linePixels_], linePixels_ * pixelValues_},
                    target(plane, index));
        }
    }
    const int waiting = index % kBandLines + 1;
    if (transposed_ && (waiting == kBandLines || index + 1 == picture_.width))
        transposeBand(index + 1 - waiting, waiting);
}

int ImageWriter::linesTogether() const
{
    return transposed_ ? kBandLines : 1;
}

std::byte *ImageWriter::pixel(int plane, int x, int y) const
{
    return destination_ + ((size_t(plane) * format_.height + y) * format_.width + x) * pixelBytes_;
}

std::byte *ImageWriter::target(int plane, int index)
{
    if (transposed_)
        return &band_[(plane * kBandLines + index % kBandLines) * linePixels_ * pixelBytes_];
    return pixel(plane, picture_.x, picture_.y + index);
}

void ImageWriter::transposeBand(int firstLine, int lines)
{
    const auto copy = visitType(format_.element, [&]<typename T>(T) {
        return pixelValues_ == 1 ? &transpose<sizeof(T)> : &transpose<3 * sizeof(T)>;
    });
    for (int plane = 0; plane < planes_; ++plane) {
        copy(target(plane, firstLine), linePixels_, lines,
             pixel(plane, picture_.x + firstLine, picture_.y), format_.width * pixelBytes_);
    }
}

} // namespace onnxinfer::vision::convert
