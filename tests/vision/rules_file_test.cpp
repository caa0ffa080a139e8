#include "engine/vision/events/rules_file.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onnxinfer::vision {
namespace {

using namespace ::testing;

class RulesFile : public Test {
protected:
    std::vector<Rule> read(std::string_view text) const
    {
        return readRules(folder_.write("shop.rules", text));
    }

private:
    test::ScratchFolder folder_;
};

TEST_F(RulesFile, HasLinesZonesAndMasks)
{
    EXPECT_THAT(
        read("[line door]\npoints=0.5,0;0.5,1\nlabels=person,car\n\n"
             "[zone the till]\npoints=0,0;1,0;1,1\nloiter-ms=30000\ncrowd=3\nanchor=centre\n"
             "[mask signpost]\npoints=0,0;1,0;1,1\n"),
        ElementsAre(Rule{Rule::Kind::Line, "door", {{0.5f, 0}, {0.5f, 1}}, {"person", "car"}},
                    Rule{Rule::Kind::Zone,
                         "the till",
                         {{0, 0}, {1, 0}, {1, 1}},
                         {},
                         Rule::Anchor::Centre,
                         30000,
                         3},
                    Rule{Rule::Kind::Mask, "signpost", {{0, 0}, {1, 0}, {1, 1}}}));
}

TEST_F(RulesFile, IsTheSameHoweverItWasSavedOrSpaced)
{
    const std::string clean = "[zone a]\npoints=0,0;0.5,0;0.5,1\nanchor=centre\nlabels=person,car";
    std::string wide = "\xff\xfe";
    for (const char letter : clean)
        wide += {letter, '\0'};
    EXPECT_EQ(read(wide), read(clean));
    EXPECT_EQ(read("\xef\xbb\xbf# Ours\r\n [Zone  a ]\r\n\tpoints = 0, 0; .5, 0 ; 1/2,1.0; 0,0;\r\n"
                   "anchor = Center \r\nlabels = person, car\r\n"),
              read(clean));
}

TEST_F(RulesFile, NamesEachMistakeWithItsLine)
{
    const std::tuple<const char *, int, const char *> cases[] = {
        {"[line a]\n\npoints=384,0;384,576", 3, "not pixels"},
        {"[line a]\npoints=0,5,0;0,5,1", 2, "decimal points"},
        {"[line a]\npoints=0.5,0 0.5,1", 2, "semicolon"},
        {"[line a]\npoints=nan,0;0.5,1", 2, "nan,0"},
        {"[line a]\npoints=0.5,0;0.5,0", 2, "two different points"},
        {"[line a]\npoints=0.001,0.5;0.004,0.5", 2, "two different points"},
        {"[line a]\npoints=0,0;1,1 # the door", 2, "line of its own"},
        {"[zone a]\npoints=0,0;1,1", 2, "three corners"},
        {"[zone a]\npoints=0,0;1,1;1,0;0,1", 2, "sides cross"},
        {"[mask a]\npoints=0,0;0.5,0.5;1,1", 2, "one line"},
        {"[line a]\nlabels=person", 1, "no points"},
        {"[line a]\npoint=0,0;1,1", 2, "did you mean points"},
        {"[line a]\ndirection=in", 2, "a line has points, labels, anchor"},
        {"[line a]\ncrowd=2", 2, "only a zone"},
        {"[zone a]\ncrowd=0", 2, "whole number"},
        {"[zone a]\nloiter-ms=30s", 2, "whole number"},
        {"[zone a]\nloiter-ms=30,000", 2, "whole number"},
        {"[line a]\nanchor=top", 2, "bottom nor centre"},
        {"[line a]\nlabels=person;car", 2, "commas"},
        {"[line a]\nlabels=a\nlabels=b", 3, "line 2"},
        {"[line a]\npoints=0,0;1,1\n[zone a]", 3, "already used on line 1"},
        {"\n[line]", 2, "needs a name"},
        {"[tripwire a]", 1, "[line NAME]"},
        {"points=0,0;1,1", 1, "heading"},
        {"[line a]\npoints", 2, "key=value"},
    };
    for (const auto &[text, line, words] : cases) {
        EXPECT_THAT(test::refusal([&, text = text] { read(text); }),
                    test::mentions(fmt::format("shop.rules, line {}: ", line), words))
            << text;
    }
}

TEST_F(RulesFile, RefusesWhatIsPastItsLimits)
{
    std::string rules, points = "[line a]\npoints=";
    for (int i = 0; i <= 256; ++i) {
        rules += fmt::format("[line {}]\npoints=0,0;1,1\n", i);
        points += fmt::format("{},1;", i % 2);
    }
    EXPECT_THAT(test::refusal([&] { read(rules); }), test::mentions("line 513", "256 rules"));
    EXPECT_THAT(test::refusal([&] { read(points); }), test::mentions("line 2", "at most 256"));
}

} // namespace
} // namespace onnxinfer::vision
