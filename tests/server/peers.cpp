#include "tests/server/peers.h"

#include "engine/base/error.h"

#include <glib.h>

#include <csignal>

namespace onnxinfer::test {
namespace {

/// A subscriber prints messages so, since a picture has line breaks.
std::string fromHex(std::string_view digits)
{
    std::string bytes;
    for (size_t i = 0; i + 1 < digits.size(); i += 2)
        bytes += char(16 * g_ascii_xdigit_value(digits[i]) + g_ascii_xdigit_value(digits[i + 1]));
    return bytes;
}

} // namespace

Identity::Identity(const std::string &address)
{
    const std::string key = folder_.path() / "key.pem";
    Process maker({"openssl", "req", "-x509", "-noenc", "-newkey", "ec", "-pkeyopt",
                   "ec_paramgen_curve:P-256", "-subj", "/CN=peer", "-addext",
                   "subjectAltName=DNS:localhost,IP:" + address, "-keyout", key, "-out",
                   certificate()},
                  key);
    require(maker.wait() == 0, "openssl failed");
    folder_.write("identity.pem", contentsOf(certificate()) + contentsOf(key));
}

void Peer::start()
{
    process_ = std::make_unique<Process>(command, folder.path() / "peer");
    process_->awaitMessage(readyMessage);
}

void Peer::freeze()
{
    process_->signal(SIGSTOP);
}

void Peer::thaw()
{
    process_->signal(SIGCONT);
}

RtspCamera::RtspCamera(int width, const Strings &login, const Identity *tls)
    : RtspCamera(fmt::format("videotestsrc is-live=true pattern=solid-color "
                             "foreground-color=0xff808080 "
                             "! video/x-raw,format=I420,width={},height=120,framerate=10/1 "
                             "! x264enc tune=zerolatency speed-preset=ultrafast threads=1 "
                             "key-int-max=10 ! rtph264pay name=pay0 config-interval=-1",
                             width),
                 login, tls)
{
}

RtspCamera::RtspCamera(const std::string &line, const Strings &login, const Identity *tls)
    : scheme_(tls ? "rtsps" : "rtsp")
{
    command = {fromEnvironment("ONNXINFER_TEST_CAMERA"), std::to_string(port()), line};
    command.insert(command.end(), login.begin(), login.end());
    if (tls)
        command.insert(command.begin(),
                       {"env", "TEST_CAMERA_IDENTITY=" + tls->certificateAndKey()});
    readyMessage = "listening";
    start();
}

std::string RtspCamera::uri(const std::string &login) const
{
    return fmt::format("{}://{}127.0.0.1:{}/stream", scheme_, login, port());
}

Broker::Broker(const std::string &password, const Identity *tls, const std::string &address,
               const std::string &moreSettings, const std::string &listenerSettings)
{
    // Root would otherwise become a user who cannot read the folder, and outlive a crashed test.
    std::string settings = fmt::format("user root\n{}listener {} {}\n{}", moreSettings, port(),
                                       address, listenerSettings);
    if (tls)
        settings += fmt::format("certfile {0}\nkeyfile {0}\n", tls->certificateAndKey());
    if (password.empty()) {
        settings += "allow_anonymous true\n";
    } else {
        const std::string file = folder.path() / "passwords";
        Process maker({"mosquitto_passwd", "-c", "-b", file, "site", password}, file);
        require(maker.wait() == 0, "mosquitto_passwd failed");
        settings += fmt::format("password_file {}\n", file);
    }
    // Debian's is not on an ordinary user's PATH.
    const char *program = "/usr/sbin/mosquitto";
    command = {std::filesystem::exists(program) ? program : "mosquitto", "-c",
               folder.write("mosquitto.conf", settings)};
    readyMessage = " running";
    start();
}

std::string Broker::group(const std::string &host) const
{
    return fmt::format("[mqtt]\nhost={}\nport={}\nclient-id=test\n", host, port());
}

Subscriber::Subscriber(const Broker &broker, const Strings &options)
{
    Strings command{"mosquitto_sub",
                    "-h",
                    "127.0.0.1",
                    "-p",
                    std::to_string(broker.port()),
                    "-t",
                    "#",
                    "-t",
                    "$SYS/broker/version",
                    "-F",
                    "%t\t%x"};
    command.insert(command.end(), options.begin(), options.end());
    process_ = std::make_unique<Process>(command, folder_.path() / "subscriber");
    // This one is retained, so it comes as soon as the subscription holds.
    awaitMessages("$SYS/broker/version", 1);
}

Strings Subscriber::messagesOn(const std::string &topic) const
{
    const std::string opening = topic + '\t';
    Strings messages = linesOf(process_->output());
    std::erase_if(messages, [&](const std::string &line) { return !line.starts_with(opening); });
    for (std::string &message : messages)
        message = fromHex(message.substr(opening.size()));
    return messages;
}

void Subscriber::awaitMessages(const std::string &topic, size_t count) const
{
    await("messages on " + topic, [&] { return messagesOn(topic).size() >= count; });
}

std::map<std::string, std::string> Subscriber::newest() const
{
    std::map<std::string, std::string> messages;
    for (const std::string &line : linesOf(process_->output())) {
        const size_t tab = line.find('\t');
        messages[line.substr(0, tab)] = fromHex(line.substr(tab + 1));
    }
    std::erase_if(messages,
                  [](const auto &entry) { return entry.first[0] == '$' || entry.second.empty(); });
    return messages;
}

void Subscriber::awaitNewest(const std::string &topic, const std::string &message) const
{
    await(fmt::format("'{}' on {}", message, topic), [&] {
        const Strings messages = messagesOn(topic);
        return !messages.empty() && messages.back() == message;
    });
}

Viewer::Viewer(const std::string &uri, std::optional<int> frames)
{
    Strings command{"ffmpeg", "-nostdin",   "-loglevel", "error",       "-rtsp_transport",
                    "tcp",    "-probesize", "32",        "-threads",    "1",
                    "-i",     uri,          "-vsync",    "passthrough", "-pix_fmt",
                    "rgb24",  "-f",         "rawvideo"};
    if (frames)
        command.insert(command.end(), {"-frames:v", std::to_string(*frames)});
    command.emplace_back("-");
    process_ = std::make_unique<Process>(command, folder_.path() / "viewer");
}

void Viewer::awaitMoreFrames()
{
    const auto size = [&] { return file_size(folder_.path() / "viewer.out"); };
    const auto wanted = size() + 5 * 160 * 120 * 3;
    await("frames in ffmpeg", [&] {
        if (!process_->isRunning())
            fail("ffmpeg has exited: {}", process_->errors());
        return size() >= wanted;
    });
}

} // namespace onnxinfer::test
