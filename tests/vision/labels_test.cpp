#include "engine/settings/labels/builtin.h"
#include "engine/settings/labels/labels.h"
#include "engine/vision/decode/parts/class_names.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

#include <fmt/format.h>

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::string_view_literals;

std::vector<std::string> labelsOf(std::string_view contents, std::string_view extension = "txt")
{
    const ScratchFolder folder;
    return readLabels(folder.write(fmt::format("my labels.{}", extension), contents));
}

std::string refusalOf(const std::string &contents, std::string_view extension = "txt")
{
    return refusal([&] { labelsOf(contents, extension); });
}

/// As Notepad saves ASCII as "Unicode".
std::string inUtf16(std::string_view text)
{
    std::string bytes = "\xff\xfe";
    for (const char letter : text)
        bytes += letter == '\n' ? std::string("\r\0\n\0"sv) : std::string{letter, '\0'};
    return bytes;
}

/// What a detector with this many classes makes of them.
std::vector<std::string> fittedTo(int classCount, std::vector<std::string> labels,
                                  const std::set<int64_t> &lastLayers = {})
{
    const ModelProfile profile{.facts = {.headWidths = {lastLayers}}};
    const vision::Family family{.builtinLabels = vision::LabelSet::Coco, .holdsClassIds = true};
    return vision::classNames({.profile = std::make_shared<ModelProfile>(profile)}, family,
                              classCount, {.labels = std::move(labels)});
}

TEST(Labels, ReadTheSameHoweverTheyWereSaved)
{
    for (const char *contents : {"vélo\nfire hydrant\n", "vélo\r\nfire hydrant\r\n",
                                 "vélo\rfire hydrant\r", "\xef\xbb\xbfvélo\nfire hydrant",
                                 "vélo\nfire hydrant\n\n \r\n\t\n", "  vélo\t\n fire hydrant \n"})
        EXPECT_THAT(labelsOf(contents), ElementsAre("vélo", "fire hydrant")) << contents;
}

TEST(Labels, ComeInManyFormsWhateverTheFileIsCalled)
{
    const std::pair<const char *, const char *> files[] = {
        {"txt", "# pets\n#\n\ncat\n# and\nhot dog\n"},
        {"txt", "1 hot dog\n0 cat\n"},
        {"txt", "0: cat\n\n1:hot dog\n"},
        {"txt", "0.  cat\n1.  hot dog\n"},
        {"txt", "0\tcat\n1\thot dog\n"},
        {"txt", "0: 'cat',\n1: \"hot dog\",\n"},
        {"txt", "n02123045 cat\nn07697537 hot dog\n"},
        {"txt", "cat;hot dog;\n"},
        {"txt", "{0: 'cat',\n 1: \"hot dog\"}"},
        {"txt", "['cat', 'hot dog']"},
        {"txt", "{'hot dog': 1, 'cat': 0}"},
        {"json", "[\n\"cat\",\n\"hot dog\"\n]"},
        {"json", R"({"1": "hot dog", "0": "cat"})"},
        {"json", R"({"hidden_size": 8, "id2label": {"0": "cat", "1": "hot dog"}})"},
        {"json", R"({"label2id": {"cat": "0", "hot dog": "1"}})"},
        {"json", R"({"0": ["n02123045", "cat"], "1": ["n07697537", "hot dog"]})"},
        {"json", R"({"categories": [{"id": 1, "name": "hot dog"}, {"id": 0, "name": "cat"}]})"},
        {"yaml", "path: ../pets\nnames:\n  1: hot dog # food\n  0: cat\n"},
        {"yaml", "nc: 2\nnames: ['cat', hot dog]\n"},
        {"yaml", "names:\n- cat\n- hot dog\n"},
        {"yaml", "---\npets: &pets !!python/tuple [cat, \"hot dog\"]\ntest:\nnames: *pets\n"},
        {"yaml", "names: \r\n  0:\tcat\t\r\n\r\n  1: hot dog\r\n"},
        {"pbtxt", "item {\n name: '/m/1'\n id: 0\n display_name: \"cat\"\n keypoints { id: 5 }\n}\n"
                  "item { id: 1 name: 'hot dog' }"},
        {"csv", "1,hot dog\n0,cat\n"},
        {"csv", "id;name\n0;cat\n;\n1;\"hot dog\"\n"},
        {"csv", "index,mid,display_name\n0,/m/01yrx,cat\n1,/m/01b9xk,hot dog\n"},
    };
    for (const auto &[extension, text] : files) {
        EXPECT_THAT(labelsOf(text, extension), ElementsAre("cat", "hot dog")) << text;
        EXPECT_THAT(labelsOf(inUtf16(text)), ElementsAre("cat", "hot dog")) << text;
    }
}

TEST(Labels, ATablesColumnsAreToldApart)
{
    for (const char *text :
         {"name\ncat\ndog\n", "cat,dog\n", "dog,1\ncat,0\n", "label,name\n1,dog\n0,cat\n",
          "Pets\n\nClassId,Animal\n1,dog\n0,cat\n", "name,count\ncat,70\ndog,12\n",
          "/m/01yrx,cat\n/m/0bt9lr,dog\n", "sep=;\nid;name\n0;cat\n1;dog\n"})
        EXPECT_THAT(labelsOf(text, "csv"), ElementsAre("cat", "dog")) << text;
    EXPECT_THAT(labelsOf("0,\"tabby, cat\"\n", "csv"), ElementsAre("tabby, cat"));
    EXPECT_THAT(labelsOf("tabby, cat\ndog\n", "csv"), ElementsAre("tabby, cat", "dog"));
    EXPECT_THAT(labelsOf("id,name\n0,30\n1,50\n", "csv"), ElementsAre("30", "50"));
    EXPECT_THAT(refusalOf("id,name\n1,dog\n0,cat\ntotal,2\n"), mentions("'total'", "numbers"));
    EXPECT_THAT(refusalOf("id,name\n0,\n1,\n"), mentions("no names"));
    EXPECT_THAT(refusalOf("0,cat,animal\n1,car,thing\n", "csv"), mentions("add a header"));
}

TEST(Labels, NumbersAreObeyed)
{
    EXPECT_THAT(labelsOf("0  cat\n2  dog\n"), ElementsAre("cat", "", "dog"));
    EXPECT_THAT(labelsOf("1 cat\n2 dog\n"), ElementsAre("", "cat", "dog"));
    EXPECT_THAT(labelsOf(R"({"50": 1, "30": 0})"), ElementsAre("30", "50"));
    EXPECT_THAT(labelsOf("names: [no, 007, 30]", "yaml"), ElementsAre("no", "007", "30"));
    EXPECT_THAT(labelsOf("[\n\"face\"\n]"), ElementsAre("face"));
}

TEST(Labels, NamesMayLookLikeAnyOfThat)
{
    const std::vector<std::string> lists[] = {{"0", "1", "2"},
                                              {"#", "[", "\"", ";", "]"},
                                              {"[", "'", "a"},
                                              {"10", "11", "12"},
                                              {"20 mph", "30 mph", "stop"},
                                              {"1 star", "2 stars", "3 stars"},
                                              {"0 degrees", "90 degrees"},
                                              {"7 up", "3 musketeers"},
                                              {"0-2", "3-9"},
                                              {"4:3", "16:9"},
                                              {"001.Albatross", "002.Auklet"},
                                              {"[blank]", "#1 fan", "[UNK]"},
                                              {"tench, Tinca tinca"}};
    for (const auto &names : lists)
        EXPECT_EQ(labelsOf(fmt::format("{}\n", fmt::join(names, "\n"))), names);
}

TEST(Labels, DamageIsNamed)
{
    EXPECT_THAT(refusalOf("0 cat\n1 dog\n1 cow\n"), mentions("'dog' and 'cow'", "number 1"));
    EXPECT_THAT(refusalOf("0 cat\n1 dog\ncow\n3 hen\n"), mentions("'cow' does not"));
    EXPECT_THAT(refusalOf("[\"cat\",\n\"dog\""), mentions("my labels.txt", "JSON", "line 3"));
    EXPECT_THAT(refusalOf("{0: 'cat', 1: 'do"), mentions("missing quote"));
    EXPECT_THAT(refusalOf("names: [cat,\n}"), mentions("YAML", "line 2"));
    EXPECT_THAT(refusalOf("path: pets\n", "yaml"), mentions("'path'", "'names'"));
    EXPECT_THAT(refusalOf("item {\n id: one\n}"), mentions("label map", "line 2"));
    EXPECT_THAT(refusalOf("item { name: 'cat' }"), mentions("label map", "id"));
    EXPECT_THAT(refusalOf("0,cat\n1,\"dog\n"), mentions("CSV", "row 2"));
}

TEST(Labels, HaveLimits)
{
    const auto nested = [](std::string_view opening, std::string_view closing) {
        std::string text;
        for (int i = 0; i < 5000; ++i)
            text = fmt::format("{}{}{}", opening, text, closing);
        return text;
    };
    EXPECT_THAT(refusalOf(nested("[", "]"), "json"), mentions("32 deep"));
    EXPECT_THAT(refusalOf(nested("[", "]"), "yaml"), mentions("32 deep"));
    EXPECT_THAT(refusalOf(nested("a{", "}"), "pbtxt"), mentions("too deep"));
    EXPECT_THAT(refusalOf("names: &a [*a]"), mentions("*a", "not defined"));
    EXPECT_THAT(refusalOf(fmt::format("a: &a {0}x{1}\nnames: {0}*a{1}", std::string(20, '['),
                                      std::string(20, ']'))),
                mentions("32 deep"));
    std::string bomb = "a0: &a0 " + std::string(1000, 'x') + "\n";
    for (int i = 1; i < 30; ++i)
        bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    EXPECT_THAT(refusalOf(bomb, "yaml"), mentions("aliases", "limit"));
    EXPECT_THAT(refusalOf("999999999: cat\n"), mentions("999999999", "limit"));
}

TEST(Labels, MayCountFromABackgroundThatTheModelLacks)
{
    for (const char *first : {"", "background", "__background__", "???"})
        EXPECT_THAT(fittedTo(2, {first, "cat", "dog"}), ElementsAre("cat", "dog"));
    EXPECT_THAT(fittedTo(3, {"", "cat", "dog"}), ElementsAre("", "cat", "dog"));
    EXPECT_THAT(fittedTo(0, {"", "cat", "dog"}, {3, 12}), ElementsAre("", "cat", "dog"));
    EXPECT_THAT(fittedTo(0, {"", "cat", "dog"}, {2, 4}), ElementsAre("cat", "dog"));
}

TEST(Labels, CocosIdsFitItsClassesHoweverEachIsCounted)
{
    const std::vector<std::string> fromOne = sparseCocoLabels();
    const std::vector<std::string> fromZero(fromOne.begin() + 1, fromOne.end());
    const std::vector<std::string> lists[] = {cocoLabels(), fromZero, fromOne};
    for (const auto &ofFile : lists) {
        for (const auto &ofModel : lists)
            EXPECT_EQ(fittedTo(int(ofModel.size()), ofFile), ofModel);
    }
}

TEST(Labels, ClassIdsAreNoExcuseForAnotherCount)
{
    const std::string message = refusal([] { fittedTo(2, {"cow", "cat", "dog"}); });
    EXPECT_THAT(message, mentions("3 names", "2 classes", "class-count"));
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
    EXPECT_THAT(refusal([] { labelsOf("\xff\xfeh\0i"sv); }), mentions("UTF-16", "UTF-8"));
    EXPECT_THAT(refusal([] { labelsOf("h\0i\0"sv); }), mentions("line 1", "UTF-8"));
}

TEST(Labels, AnEmptyOrMissingFileIsRefused)
{
    EXPECT_THAT(refusal([] { labelsOf(" \n\n"); }), mentions("has no names"));
    EXPECT_THAT(refusal([] { readLabels("missing.txt"); }),
                mentions("labels file 'missing.txt'", "no such file"));
}

TEST(Labels, AListIgnoresSpacesAndEmptyItems)
{
    EXPECT_THAT(splitList(" person ,,traffic light,"), ElementsAre("person", "traffic light"));
    EXPECT_THAT(splitList(" "), IsEmpty());
}

} // namespace
} // namespace onnxinfer::test
