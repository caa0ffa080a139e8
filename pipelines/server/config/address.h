// Where a camera's video comes from.
#pragma once

#include "pipelines/server/config/group_reader.h"

namespace onnxinfer::server {

struct Login {
    bool operator==(const Login &) const = default;

    std::string user;
    std::string password;
};

struct Address {
    enum class Kind { Rtsp, V4l2, File };

    /// A URI or a path. Its errors never quote a password.
    static Address parse(const std::string &text, const GroupReader &reader);

    bool operator==(const Address &) const = default;

    Kind kind = Kind::Rtsp;
    /// A URI without the login, which GStreamer would repeat in its messages; or else a path.
    std::string location;
    Login login;
};

} // namespace onnxinfer::server
