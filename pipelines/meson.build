have_server = true
# It has no file for pkg-config.
server_deps = [cpp.find_library('SQLiteCpp', has_headers: 'SQLiteCpp/SQLiteCpp.h',
                                required: get_option('server'))]
foreach name : ['gstreamer-app-1.0', 'gstreamer-rtsp-server-1.0', 'libavcodec', 'libavformat',
                'libavutil', 'libmosquitto', 'libsoup-3.0', 'libturbojpeg', 'sqlite3']
  server_deps += dependency(name, required: get_option('server'), include_type: 'system')
endforeach
foreach found : server_deps
  have_server = have_server and found.found()
endforeach

summary('Server', have_server, bool_yn: true)
if have_server
  subdir('server')
endif

if have_overlay
  executable('onnxinfer-camera', 'camera/camera.cpp', dependencies: [application_dep, gst_video_dep],
             install: true, install_rpath: libraries_from_commands)
endif
# For the linter. The tests compile it as a user does, against the installed files.
executable('print-objects', 'examples/print-objects.c', dependencies: application_dep,
           build_by_default: false)
install_data('camera/camera.cpp', 'examples/custom_decoder.py', 'examples/print-objects.c',
             install_dir: data_dir / 'examples')
