server_deps = []
have_server = true
foreach name : ['gstreamer-app-1.0', 'gstreamer-rtsp-server-1.0', 'libmosquitto', 'libsoup-3.0']
  found = dependency(name, required: get_option('server'), include_type: 'system')
  server_deps += found
  have_server = have_server and found.found()
endforeach

if have_server
  subdir('server')
endif
