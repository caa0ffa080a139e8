// What the server talks to: cameras, a broker and viewers, each a real process on loopback.
#pragma once

#include "tests/server/process.h"
#include "tests/support/files.h"

#include <map>
#include <memory>

namespace onnxinfer::test {

/// A certificate that is its own authority.
class Identity {
public:
    explicit Identity(const std::string &address = "127.0.0.1");

    std::string certificate() const { return folder_.path() / "certificate.pem"; }
    std::string certificateAndKey() const { return folder_.path() / "identity.pem"; }

private:
    ScratchFolder folder_;
};

/// A program that listens on the same port each time that it is started.
class Peer {
public:
    /// Returns once it listens.
    void start();
    void kill() { process_.reset(); }
    /// Its connections stay open, and new ones are accepted, but nothing is answered.
    void freeze();
    void thaw();

    int port() const { return port_.number(); }

protected:
    ScratchFolder folder;
    Strings command;
    std::string readyMessage;

private:
    ReservedPort port_;
    std::unique_ptr<Process> process_;
};

/// Sends grey H.264, 120 pixels high, at 10 frames a second.
class RtspCamera : public Peer {
public:
    /// `login` is a user and a password, which TLS needs too.
    explicit RtspCamera(int width = 160, const Strings &login = {}, const Identity *tls = nullptr);

    /// Sends what a launch line makes instead, whose payloader is called pay0.
    explicit RtspCamera(const std::string &line) : RtspCamera(line, {}, nullptr) {}

    /// `login` is as it stands in an address, with its "@".
    std::string uri(const std::string &login = "") const;

private:
    RtspCamera(const std::string &line, const Strings &login, const Identity *tls);

    const char *scheme_;
};

class Broker : public Peer {
public:
    /// With a password, it admits only the user "site".
    explicit Broker(const std::string &password = "", const Identity *tls = nullptr,
                    const std::string &address = "127.0.0.1", const std::string &moreSettings = "",
                    const std::string &listenerSettings = "");

    /// The server's [mqtt] group.
    std::string group(const std::string &host = "127.0.0.1") const;
};

class Subscriber {
public:
    /// Returns once it is subscribed to everything.
    explicit Subscriber(const Broker &broker, const Strings &options = {});

    Strings messagesOn(const std::string &topic) const;
    void awaitMessages(const std::string &topic, size_t count) const;
    /// The last on each topic, unless it was empty. At first, that is what the broker retains.
    std::map<std::string, std::string> newest() const;
    void awaitNewest(const std::string &topic, const std::string &message) const;

private:
    ScratchFolder folder_;
    std::unique_ptr<Process> process_;
};

/// ffmpeg, which decodes a stream to RGB on its standard output.
class Viewer {
public:
    /// Without a number of frames, it watches until it is stopped.
    explicit Viewer(const std::string &uri, std::optional<int> frames = std::nullopt);

    Process *operator->() { return process_.get(); }
    void awaitMoreFrames();

private:
    ScratchFolder folder_;
    std::unique_ptr<Process> process_;
};

} // namespace onnxinfer::test
