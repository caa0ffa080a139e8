#include "engine/vision/labels.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::string_view_literals;

std::vector<std::string> labelsOf(std::string_view contents)
{
    const ScratchFolder folder;
    return vision::readLabels(folder.write("my labels.txt", contents));
}

TEST(Labels, ReadTheSameHoweverTheyWereSaved)
{
    for (const char *contents : {"vélo\nfire hydrant\n", "vélo\r\nfire hydrant\r\n",
                                 "vélo\rfire hydrant\r", "\xef\xbb\xbfvélo\nfire hydrant",
                                 "vélo\nfire hydrant\n\n \r\n\t\n", "  vélo\t\n fire hydrant \n"})
        EXPECT_THAT(labelsOf(contents), ElementsAre("vélo", "fire hydrant")) << contents;
}

TEST(Labels, ABlankLineKeepsItsClass)
{
    EXPECT_THAT(labelsOf("\r\ncat\r\n \r\ndog"), ElementsAre("", "cat", "", "dog"));
}

TEST(Labels, ASpaceIsACharacter)
{
    EXPECT_THAT(labelsOf("a\n \n字\n \r\n\n"), ElementsAre("a", " ", "字", " "));
}

TEST(Labels, OtherEncodingsAreRefusedByLine)
{
    EXPECT_THAT(refusal([] { labelsOf("car\nv\xe9lo\n"); }),
                mentions("line 2", "my labels.txt", "save the file as UTF-8"));
    EXPECT_THAT(refusal([] { labelsOf("\xff\xfeh\0i\0"sv); }), mentions("line 1", "UTF-8"));
    EXPECT_THAT(refusal([] { labelsOf("h\0i\0"sv); }), mentions("line 1", "UTF-8"));
}

TEST(Labels, AnEmptyOrMissingFileIsRefused)
{
    EXPECT_THAT(refusal([] { labelsOf(" \n\n"); }), mentions("has no names"));
    EXPECT_THAT(refusal([] { vision::readLabels("missing.txt"); }),
                mentions("labels file 'missing.txt'", "no such file"));
}

TEST(Labels, AListIgnoresSpacesAndEmptyItems)
{
    EXPECT_THAT(splitList(" person ,,traffic light,"), ElementsAre("person", "traffic light"));
    EXPECT_THAT(splitList(" "), IsEmpty());
}

} // namespace
} // namespace onnxinfer::test
