web_sources = files(
  'access.cpp',
  'api/clip_index.cpp',
  'api/csv.cpp',
  'api/history.cpp',
  'api/live_pictures.cpp',
  'api/state.cpp',
  'guess_limit.cpp',
  'http/client_list.cpp',
  'http/exchange.cpp',
  'http/file_response.cpp',
  'http/http_server.cpp',
  'http/messages.cpp',
  'http/query.cpp',
  'http/workers.cpp',
  'page_files.cpp',
  'routes.cpp',
)
page_lib = static_library(
  'onnxinfer-page',
  import('gnome').compile_resources('page_resource', 'page.gresource.xml', source_dir: 'page',
                                    c_name: 'page')[0],
  dependencies: dependency('gio-2.0', include_type: 'system'), override_options: 'unity=off')
web_dep = declare_dependency(link_with: page_lib, dependencies: cpp.find_library('csv'))
