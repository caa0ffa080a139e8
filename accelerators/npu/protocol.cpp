#include "accelerators/npu/protocol.h"

#include <cstring>
#include <sys/socket.h>

namespace onnxinfer::npu {
namespace {

struct Packet {
    Packet(char *text, size_t size) : part{text, size} {}
    Packet(const Packet &) = delete;
    Packet &operator=(const Packet &) = delete;

    iovec part;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    // Only as much as one descriptor needs, so that the kernel drops any others.
    msghdr header{.msg_iov = &part,
                  .msg_iovlen = 1,
                  .msg_control = control.data(),
                  .msg_controllen = CMSG_LEN(sizeof(int))};
};

} // namespace

bool sendMessage(int socket, const Json &body, int descriptor)
{
    std::string text = body.dump(-1, ' ', false, Json::error_handler_t::replace);
    Packet packet(text.data(), text.size());
    if (descriptor >= 0) {
        cmsghdr *rights = CMSG_FIRSTHDR(&packet.header);
        *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(CMSG_DATA(rights), &descriptor, sizeof(int));
    } else {
        packet.header.msg_controllen = 0;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &packet.header, MSG_NOSIGNAL | MSG_DONTWAIT)) >= 0;
}

std::optional<Message> receiveMessage(int socket)
{
    const auto text = std::make_unique_for_overwrite<char[]>(kLongestMessage);
    Packet packet(text.get(), kLongestMessage);
    const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &packet.header, MSG_CMSG_CLOEXEC));
    if (size <= 0)
        return std::nullopt;
    int descriptor = -1;
    if (cmsghdr *rights = CMSG_FIRSTHDR(&packet.header); rights && rights->cmsg_type == SCM_RIGHTS)
        std::memcpy(&descriptor, CMSG_DATA(rights), sizeof(int));
    return Message{Json::parse(text.get(), text.get() + size, nullptr, false),
                   Descriptor(descriptor)};
}

} // namespace onnxinfer::npu
