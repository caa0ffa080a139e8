// onnxinfer predict.
#include "tests/tools/command.h"
#include "tools/picture_files.h"

#include <sstream>
#include <sys/stat.h>

namespace onnxinfer::test {
namespace {

using namespace std::string_literals;

/// The corners, in reading order, at which EXIF's orientations 1 to 8 show a stored top left one.
constexpr int kShownCorner[] = {0, 1, 3, 2, 0, 1, 3, 2};

class Predict : public Command {
protected:
    /// Its classes are a picture's quarters, in reading order, and the reddest wins.
    void SetUp() override
    {
        Command::SetUp();
        const Tensor weights({DataType::Float32, {4, 3, 16, 16}});
        for (int i = 0; i < 256; ++i)
            weights.values<float>()[(i / 128 * 2 + i % 16 / 8) * 768 + i] = 0.1f;
        ModelBuilder()
            .input("x", {DataType::Float32, {1, 3, 16, 16}})
            .constant("w", weights)
            .node("Conv", {"x", "w"}, {"map"})
            .node("Flatten", {"map"}, {"logits"})
            .node("Softmax", {"logits"}, {"y"})
            .output("y", {DataType::Float32, {1, 4}})
            .save(folder.path() / "corner.onnx");
        folder.write("corner.modelinfo", "[onnxinfer]\ncolor-order=rgb\nscale=1/255\nmean=0\n"
                                         "std=1\nfit=stretch\ndecoder=classes\nlabels=a,b,c,d\n");
    }

    /// 192x96, and red in one quarter.
    void save(const std::string &name, int corner = 0) const
    {
        tools::Picture picture(192, 96);
        for (size_t i = 0; i < picture.pixels.size() / 3; ++i)
            picture.pixels[3 * i] = int(i / 192 / 48 * 2 + i % 192 / 96) == corner ? 255 : 0;
        create_directories((folder.path() / name).parent_path());
        tools::writePicture(folder.path() / name, picture);
    }

    void addExif(const std::string &name, int orientation) const
    {
        const std::string tiff = "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s +
                                 char(orientation) + "\0\0\0\0\0\0"s;
        // Decoders skip such a chunk whatever its checksum.
        folder.write(name, tools::namesJpeg(name)
                               ? read(name).insert(2, "\xff\xe1\0\x22"s + "Exif\0\0"s + tiff)
                               : read(name).insert(33, "\0\0\0\x1a"s + "eXIf" + tiff + "1234"));
    }

    static std::vector<Json> linesOf(const Outcome &outcome)
    {
        std::vector<Json> lines;
        std::istringstream text(outcome.output);
        for (std::string line; std::getline(text, line);)
            lines.push_back(Json::parse(line));
        return lines;
    }

    /// Each line's file, with its best class or else -1.
    using Answers = std::vector<std::pair<std::string, int>>;
    Answers answersTo(const std::string &arguments, int status = 0) const
    {
        const Outcome outcome = onnxinfer("predict corner.onnx " + arguments);
        EXPECT_EQ(outcome.status, status) << outcome.errors;
        Answers answers;
        for (Json &line : linesOf(outcome))
            answers.emplace_back(line["file"],
                                 line.contains("error") ? -1 : int(line["classes"][0]["class_id"]));
        return answers;
    }
};

TEST_F(Predict, NamesEachPictureOnceAndInOrder)
{
    save("z.png", 3);
    save("photos/b.JPG", 1);
    save("photos/a \"1\".png", 2);
    save("photos/day/c.jpeg", 0);
    save("photos/.hidden.png");
    folder.write("photos/notes.txt", "words");
    EXPECT_EQ(answersTo("z.png photos ./z.png"), Answers({{"z.png", 3},
                                                          {"photos/a \"1\".png", 2},
                                                          {"photos/b.JPG", 1},
                                                          {"photos/day/c.jpeg", 0}}));
}

TEST_F(Predict, SeesEachPictureUpright)
{
    for (const std::string suffix : {".jpg", ".png"}) {
        std::string names;
        for (int exif = 1; exif <= 8; ++exif) {
            const std::string name = std::to_string(exif) + suffix;
            save(name);
            addExif(name, exif);
            names += " " + name;
        }
        std::vector<Json> lines = linesOf(onnxinfer("predict corner.onnx" + names));
        ASSERT_EQ(lines.size(), 8);
        for (int i = 0; i < 8; ++i) {
            EXPECT_EQ(lines[i]["classes"][0]["class_id"], kShownCorner[i]) << lines[i];
            EXPECT_EQ(lines[i]["width"], i < 4 ? 192 : 96) << lines[i];
        }
    }
}

TEST_F(Predict, GoesOnPastWhatItCannotRead)
{
    save("a.png", 1);
    save("z.png", 2);
    for (const std::string name : {"cut.png", "cut.jpg"}) {
        save(name);
        folder.write(name, read(name).substr(0, read(name).size() - 40));
    }
    folder.write("empty.jpg", "");
    folder.write("notes.png", "words");
    ASSERT_EQ(mkfifo((folder.path() / "pipe.png").c_str(), 0600), 0);
    EXPECT_EQ(answersTo("a.png cut.png cut.jpg empty.jpg notes.png gone.png pipe.png z.png", 3),
              Answers({{"a.png", 1},
                       {"cut.png", -1},
                       {"cut.jpg", -1},
                       {"empty.jpg", -1},
                       {"notes.png", -1},
                       {"gone.png", -1},
                       {"pipe.png", -1},
                       {"z.png", 2}}));
    expectWords(read("stderr"), {"cut.png", "notes.png", "gone.png"});
}

TEST_F(Predict, TellsAWholeGifFromOneThatIsCutShort)
{
    // One black pixel.
    const std::string gif = "GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff"
                            ",\0\0\0\0\1\0\1\0\0\2\2D\1\0;"s;
    folder.write("whole.gif", gif);
    folder.write("padded.gif", gif + "\0\n"s);
    folder.write("cut.gif", gif.substr(0, gif.size() - 3));
    EXPECT_EQ(onnxinfer("predict corner.onnx whole.gif padded.gif").status, 0);
    EXPECT_EQ(answersTo("cut.gif", 3), Answers({{"cut.gif", -1}}));
    expectWords(read("stderr"), {"cut short"});
}

TEST_F(Predict, RefusesAVastPictureByItsHeader)
{
    save("vast.jpg");
    std::string file = read("vast.jpg");
    folder.write("vast.jpg", file.replace(file.find("\xff\xc0") + 5, 4, "\xea\x60\xea\x60"));
    EXPECT_EQ(answersTo("vast.jpg", 3), Answers({{"vast.jpg", -1}}));
    expectWords(read("stderr"), {"60000x60000 pixels", "limit"});
}

TEST_F(Predict, DrawsIntoFoldersLikeThoseThatItRead)
{
    save("photos/day/1.jpg", 3);
    save("photos/night/1.png", 3);
    const Answers expected{{"photos/day/1.jpg", 3}, {"photos/night/1.png", 3}};
    // The second run must not take the first's drawings for pictures.
    for (int run = 0; run < 2; ++run)
        EXPECT_EQ(answersTo("photos --out photos/drawn"), expected);
    EXPECT_TRUE(read("photos/drawn/day/1.jpg").starts_with("\xff\xd8"));
    const tools::Picture drawn = tools::readPicture(folder.path() / "photos/drawn/night/1.png");
    const tools::Picture plain = tools::readPicture(folder.path() / "photos/night/1.png");
    EXPECT_EQ(drawn.pixels.size(), plain.pixels.size());
    EXPECT_NE(drawn.pixels, plain.pixels);

    save("night/1.jpg");
    answersTo("photos/day/1.jpg night/1.jpg --out both");
    EXPECT_NE(read("both/photos/day/1.jpg"), read("both/night/1.jpg"));
}

TEST_F(Predict, NeverDrawsOverAPicture)
{
    save("photos/1.png");
    save("photos/best/1.png");
    const std::string before = read("photos/1.png");
    create_directory_symlink("photos", folder.path() / "link");
    create_directories(folder.path() / "out");
    create_hard_link(folder.path() / "photos/1.png", folder.path() / "out/1.png");
    for (const std::string arguments :
         {"photos --out photos", "photos/1.png --out link", "photos --out out",
          "photos --out photos/new/..", "photos --out photos/best"})
        expectFailure(1, "predict corner.onnx " + arguments, {"replace"});
    EXPECT_EQ(read("photos/1.png"), before);
    EXPECT_EQ(read("photos/best/1.png"), before);
}

TEST_F(Predict, ALinkIsAPictureOfItsOwnName)
{
    save("store/a.png", 2);
    create_directories(folder.path() / "set");
    create_symlink("../store/a.png", folder.path() / "set/1.png");
    create_symlink("../store/a.png", folder.path() / "set/2.png");
    EXPECT_EQ(answersTo("set --out drawn"), Answers({{"set/1.png", 2}, {"set/2.png", 2}}));
    EXPECT_EQ(read("drawn/1.png"), read("drawn/2.png"));
}

TEST_F(Predict, WritesThePicturesThatAModelMakes)
{
    ModelBuilder()
        .input("x", {DataType::Float32, {1, 3, kFreeAxis, kFreeAxis}})
        .constant("one", Tensor::of<float>({}, {1}))
        .node("Sub", {"one", "x"}, {"y"})
        .output("y")
        .save(folder.path() / "negative.onnx");
    folder.write("negative.modelinfo",
                 "[onnxinfer]\ncolor-order=rgb\nscale=1/255\nmean=0\nstd=1\ndecoder=image\n");
    save("1.png");
    save("2.jpg");
    expectFailure(1, "predict negative.onnx 1.png", {"makes pictures", "--out"});
    EXPECT_EQ(onnxinfer("predict negative.onnx 1.png 2.jpg --out made").status, 0);
    EXPECT_TRUE(read("made/2.jpg.png").starts_with("\x89PNG"));
    const tools::Picture made = tools::readPicture(folder.path() / "made/1.png");
    EXPECT_EQ(std::vector(made.pixels.begin(), made.pixels.begin() + 3),
              std::vector<uint8_t>({0, 255, 255}));
}

TEST_F(Predict, LooksAtAnArea)
{
    save("1.png", 3);
    // The red is then the right half, where two classes tie.
    std::vector<Json> lines = linesOf(onnxinfer("predict corner.onnx 1.png --area 0,0.5,1,0.5"));
    ASSERT_EQ(lines.size(), 1);
    EXPECT_NEAR(lines[0]["classes"][0]["score"], 0.5, 0.01);
}

TEST_F(Predict, RefusesOnceWhatIsNoPicturesFault)
{
    save("photos/1.png");
    create_directories(folder.path() / "none");
    expectFailure(1, "predict corner.onnx none", {"no picture", "none"});
    expectFailure(1, "predict corner.onnx photos --out ''", {"cannot create"});
    expectFailure(1, "predict shift.onnx photos", {"not one picture"});
    expectFailure(1, "predict corner.onnx photos --decoder yolox", {"does not fit"});
    expectFailure(1, "predict corner.onnx photos --decoder raw", {"onnxinfer run"});
    expectFailure(1, "predict corner.onnx photos >/dev/full", {"standard output"});
    remove(folder.path() / "corner.modelinfo");
    expectFailure(1, "predict corner.onnx photos", {"does not show which range"});
}

} // namespace
} // namespace onnxinfer::test
