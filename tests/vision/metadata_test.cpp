// What exporters write about a model. The names are as Python's str() and json.dumps() spell them.
#include "engine/settings/metadata.h"

#include <gmock/gmock.h>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

std::vector<std::string> namesIn(const std::string &text, const char *key = "names")
{
    return labelsFromMetadata({.metadata = {{key, text}}});
}

Settings settingsIn(const char *key, const char *text, const Shape &input)
{
    return inputSettingsFromMetadata(
        {.facts = {.metadata = {{key, text}}, .inputs = {{"images", {DataType::Float32, input}}}}});
}

TEST(Metadata, NamesAreADictionaryOrAnOldList)
{
    const auto both = ElementsAre("person", "traffic light");
    EXPECT_THAT(namesIn("{0: 'person', 1: 'traffic light'}"), both);
    EXPECT_THAT(namesIn("['person', 'traffic light']"), both);
    EXPECT_THAT(namesIn("{\n \"1\": \"traffic light\",\n \"0\": \"person\"\n}", "id2label"), both);
    EXPECT_THAT(namesIn("{0: 'a', 2: 'c'}"), ElementsAre("a", "", "c"));
    EXPECT_THAT(namesIn("[7, 10]"), ElementsAre("7", "10"));
}

TEST(Metadata, NamesKeepTheirPunctuation)
{
    EXPECT_THAT(namesIn(R"({0: "it's", 1: '5" \'nail\'', 2: 'a, 3: b}', 3: 'c:\\', 4: ''})"),
                ElementsAre("it's", "5\" 'nail'", "a, 3: b}", "c:\\", ""));
}

TEST(Metadata, EscapesInNamesBecomeUtf8)
{
    EXPECT_THAT(namesIn(R"(['café', 'caf\xe9', '\u732b', '\U0001f408', "\ud83d\udc08", 'a\tb'])"),
                ElementsAre("café", "café", "猫", "🐈", "🐈", "a\tb"));
    EXPECT_THAT(namesIn(R"(['\ud83d', '\xzz'])"), ElementsAre("\ufffd", "\ufffdzz"));
}

TEST(Metadata, BrokenNamesAreNone)
{
    const std::string whole = R"({0: 'a\u00e9', 1: "b"})";
    for (size_t length = 0; length < whole.size(); ++length)
        EXPECT_THAT(namesIn(whole.substr(0, length)), IsEmpty()) << length;
    for (const char *text : {"None", "{}", "{-1: 'a'}", "{4000000000: 'a'}", "{'a': 0}", "[,]"})
        EXPECT_THAT(namesIn(text), IsEmpty()) << text;
}

TEST(Metadata, ImgszIsHeightThenWidthAndFillsOnlyFreeSides)
{
    const auto size = [](const char *text, int64_t height, int64_t width) {
        const Settings settings = settingsIn("imgsz", text, {kFreeAxis, 3, height, width});
        const auto side = [&](Key<> key) {
            return settings.has(key) ? settings.spelling(key) : "";
        };
        return side("width") + "x" + side("height");
    };
    EXPECT_EQ(size("[384, 640]", kFreeAxis, kFreeAxis), "640x384");
    EXPECT_EQ(size("(384, 640)", kFreeAxis, kFreeAxis), "640x384");
    EXPECT_EQ(size("320", kFreeAxis, kFreeAxis), "320x320");
    EXPECT_EQ(size("[384, 640]", 256, kFreeAxis), "640x");
    EXPECT_EQ(size("[384, 640]", 256, 256), "x");
    EXPECT_EQ(size("None", kFreeAxis, kFreeAxis), "x");
}

TEST(Metadata, OnnxsOwnImageKeysAreOfAnyCase)
{
    const Shape input{1, 3, 8, 8};
    EXPECT_EQ(settingsIn("image.bitmappixelformat", "Bgr8", input).spelling("color-order"), "bgr");
    EXPECT_EQ(settingsIn("Image.NominalPixelRange", "NominalRange_0_255", input).spelling("scale"),
              "1");
    EXPECT_THAT(settingsIn("Image.BitmapPixelFormat", "Yuv", input).entries(), IsEmpty());
}

} // namespace
} // namespace onnxinfer::test
