// The table of settings, and what follows from it.
#include "engine/base/file.h"
#include "engine/settings/settings.h"
#include "tests/support/refusal.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

namespace onnxinfer::test {
namespace {

using Owner = Setting::Owner;

TEST(SettingsTable, DeclaresEachNameOnce)
{
    for (const Setting &setting : kSettings)
        EXPECT_EQ(findSetting(setting.name), &setting) << setting.name;
}

TEST(Settings, AValueThatLeavesTheChoiceOpenGivesWay)
{
    const Settings file(
        "color-order=bgr fit=crop width=64 height=32 video-direction=90r device=gpu "
        "device-index=1 precision=fp16 decoder=yolox threshold=0.3 "
        "iou-threshold=0.4 max-detections=7",
        "a file");
    const Settings open("color-order=auto fit=AUTO width=0 height=0 video-direction=auto "
                        "device=auto device-index=-1 precision=auto decoder=auto threshold=-1 "
                        "iou-threshold=-0.5 max-detections=-1",
                        kUserSource);
    EXPECT_EQ(open.over(file), file);
}

TEST(Settings, AnyOtherValueHoldsEvenIfItIsTheUsualOne)
{
    const Settings file("threads=2 max-latency-ms=50 batch-size=4 threshold=0.3 fallback=false "
                        "region=objects device-index=1",
                        "a file");
    const Settings user("threads=0 max-latency-ms=0 batch-size=1 threshold=0 fallback=true "
                        "region=frame device-index=0",
                        kUserSource);
    EXPECT_EQ(user.over(file), user);
}

TEST(Settings, AreHeldToTheirTypesAndRanges)
{
    const auto complaint = [](const char *pair) {
        const Settings settings(pair, "a file");
        return refusal([&] { settings.spelling(*findSetting(settings.entries().begin()->first)); });
    };
    EXPECT_THAT(complaint("batch-size=257"), mentions("'257' in a file", "from 1 to 256"));
    EXPECT_THAT(complaint("batch-size=2.5"), mentions("a whole number"));
    EXPECT_THAT(complaint("device-index=-2"), mentions("from 0 to"));
    EXPECT_THAT(complaint("threshold=high"), mentions("not a number"));
    EXPECT_THAT(complaint("fallback=perhaps"), mentions("one of false, true"));
    EXPECT_THAT(complaint("device=tpu"), mentions("one of auto, cpu, gpu, npu"));
}

TEST(Settings, HaveOneSpellingForEachValue)
{
    const Settings settings("scale=1/4 device=GPU fallback=False max-nodes=1e3", "a file");
    EXPECT_EQ(settings.spelling("scale"), "0.25");
    EXPECT_EQ(settings.spelling("device"), "gpu");
    EXPECT_EQ(settings.spelling("fallback"), "false");
    EXPECT_EQ(settings.spelling("max-nodes"), "1000");
    EXPECT_EQ(settings.spelling("batch-timeout-ms"), "20");
    EXPECT_EQ(settings.spelling("video-direction"), "auto");
}

class Manual : public testing::Test {
protected:
    static std::filesystem::path pathOf(const char *page)
    {
        const char *folder = std::getenv("ONNXINFER_DOCS");
        return std::filesystem::path(folder ? folder : "") / page;
    }

    static std::string textOf(const char *page) { return readFile(pathOf(page), "page", 1 << 20); }

    static std::string rowFor(const Setting &setting)
    {
        const std::string usual = Settings().spelling(setting);
        std::string meaning = setting.help;
        if (setting.type == Setting::Type::Integer && setting.highest < INT32_MAX)
            meaning += fmt::format(". At most {:.0f}", setting.highest);
        for (const Setting::Option &choice : setting.choices)
            meaning += fmt::format("{}`{}`", &choice == setting.choices.data() ? ". One of " : ", ",
                                   choice.name);
        return fmt::format("| `{}` | {} | {} |\n", setting.property,
                           usual.empty() ? "" : "`" + usual + "`", meaning);
    }

    /// The table under the comment with that name.
    static void expectTable(const char *page, std::string_view name, Owner owner,
                            bool ofLimits = false)
    {
        std::string table = fmt::format("<!-- From engine/settings/table.h: {} -->\n"
                                        "| Property | Default | Meaning |\n|---|---|---|\n",
                                        name);
        for (const Setting &setting : kSettings) {
            if (setting.owner == owner && (setting.limit != nullptr) == ofLimits)
                table += rowFor(setting);
        }
        std::string text = textOf(page);
        const size_t start = text.find(table.substr(0, table.find('\n')));
        ASSERT_NE(start, std::string::npos) << name;
        const size_t length = text.find("\n\n", start) + 1 - start;
        if (std::getenv("ONNXINFER_UPDATE_INTERFACE"))
            std::ofstream(pathOf(page)) << text.replace(start, length, table);
        else
            EXPECT_EQ(text.substr(start, length), table) << "See docs/development.md";
    }
};

TEST_F(Manual, HasTheTablesProperties)
{
    expectTable("elements.md", "tensorconvert", Owner::Convert);
    expectTable("elements.md", "onnxinfer", Owner::Infer);
    expectTable("elements.md", "tensordecode", Owner::Decode);
    expectTable("tracking.md", "tensortrack", Owner::Track);
    expectTable("events.md", "tensorevents", Owner::Events);
    expectTable("elements.md", "tensoroverlay", Owner::Overlay);
    expectTable("elements.md", "tensorjson", Owner::Json);
    expectTable("redaction.md", "tensorredact", Owner::Redact);
    expectTable("models.md", "limits", Owner::Infer, true);
}

TEST_F(Manual, DescribesEachKeyOfAHead)
{
    const std::string text = textOf("decoders.md") + textOf("metadata.md") +
                             textOf("configuration.md") + textOf("sound.md");
    for (const Setting &setting : kSettings) {
        EXPECT_TRUE(setting.owner != Owner::Head ||
                    text.find(fmt::format("`{}`", setting.name)) != std::string::npos)
            << setting.name;
    }
}

} // namespace
} // namespace onnxinfer::test
