// Cameras and brokers behind TLS: those that can be trusted, and those that cannot.
#include "tests/server/site.h"

namespace onnxinfer::test {
namespace {

using namespace ::testing;

class Tls : public Site {
protected:
    static std::string trusting(const Identity &authority)
    {
        return fmt::format("ca-file={}\n", authority.certificate());
    }

    const Identity identity;
    const Identity elsewhere{"127.0.0.2"};
};

TEST_F(Tls, ACameraIsServedOnlyIfItsCertificateIsTrusted)
{
    const RtspCamera camera(160, {"admin", "C0rrect"}, &identity);
    const RtspCamera impostor(160, {"admin", "C0rrect"}, &elsewhere);
    const std::string uri = camera.uri("admin:C0rrect@");
    RunningServer server(configure(
        kFinder + cameraGroup("trusted", uri) + trusting(identity) + cameraGroup("unchecked", uri) +
        "verify-certificate=false\n" + cameraGroup("unknown", uri) +
        cameraGroup("misnamed", impostor.uri("admin:C0rrect@")) + trusting(elsewhere)));
    server.awaitResult("trusted", wasInferred);
    server.awaitResult("unchecked", wasInferred);
    for (const char *name : {"unknown", "misnamed"}) {
        server.process().awaitMessage(fmt::format("camera '{}' is down: ", name));
        EXPECT_THAT(server.results(name), IsEmpty());
    }
    EXPECT_THAT(linesOf(server.log()), Contains(mentions("'unknown'", "certificate", "ca-file")));
    EXPECT_THAT(linesOf(server.log()), Contains(mentions("'misnamed'", "certificate", "address")));
}

TEST_F(Tls, ResultsReachATrustedBrokerAlsoAfterItsRestart)
{
    const RtspCamera camera;
    Broker broker("", &identity);
    RunningServer server(
        configure(kFinder + broker.group() + trusting(identity) + steadyCamera("gate", camera)));
    for (int life = 1; life <= 2; ++life) {
        server.process().awaitMessage(fmt::format(":{} is up", broker.port()), life);
        Subscriber(broker, {"--cafile", identity.certificate()})
            .awaitMessages("onnxinfer/cameras/gate", 3);
        broker.kill();
        broker.start();
    }
}

TEST_F(Tls, TheSystemsBundleOfAuthoritiesServesAsABrokersCaFile)
{
    const Broker broker("", &identity);
    const std::string bundle = contentsOf("/etc/ssl/certs/ca-certificates.crt") +
                               contentsOf(elsewhere.certificate()) +
                               contentsOf(identity.certificate());
    folder.write("bundle.crt", bundle);
    RunningServer server(configure(kFinder + broker.group() + "ca-file=bundle.crt\n"));
    server.process().awaitMessage(fmt::format(":{} is up", broker.port()));
}

TEST_F(Tls, ABrokerThatCannotBeTrustedGetsNothing)
{
    const Broker broker("", &elsewhere);
    for (const Identity *authority : {&identity, &elsewhere}) {
        RunningServer server(configure(kFinder + broker.group() + trusting(*authority)));
        server.process().awaitMessage(" is down: ");
        EXPECT_EQ(server.metric("mqtt_up"), 0);
        EXPECT_THAT(server.log(), mentions("certificate", "ca-file"));
    }
}

TEST_F(Tls, ABrokerMayDemandAClientCertificateAndEachMistakeIsNamed)
{
    const Identity client;
    const Broker broker("", &identity, "127.0.0.1", "",
                        fmt::format("require_certificate true\ncafile {}\n", client.certificate()));
    const std::string locked = folder.path() / "locked.pem";
    ASSERT_EQ(Process({"openssl", "pkey", "-in", client.certificateAndKey(), "-aes128", "-passout",
                       "pass:word", "-out", locked},
                      locked)
                  .wait(),
              0);
    const auto files = [](const std::string &certificate, const std::string &key) {
        return fmt::format("cert-file={}\nkey-file={}\n", certificate, key);
    };
    const std::vector<std::pair<std::string, std::string>> cases{
        {files(client.certificate(), client.certificateAndKey()), " is up"},
        {"", "set cert-file and key-file"},
        {files(elsewhere.certificate(), elsewhere.certificateAndKey()), "an issuer that it trusts"},
        {files(client.certificate(), elsewhere.certificateAndKey()), "is not the key of"},
        {files(client.certificate(), locked), "is encrypted"},
        {files(client.certificate(), client.certificate()), "has no private key"},
        {files(locked, client.certificateAndKey()), "has no usable certificate"}};
    const std::string site = kFinder + broker.group() + trusting(identity);
    for (const auto &[keys, words] : cases) {
        RunningServer server(configure(site + keys));
        server.process().awaitMessage(words);
    }
}

} // namespace
} // namespace onnxinfer::test
