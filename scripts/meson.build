configure_file(input: 'lib/environment.sh.in', output: 'environment.sh',
               configuration: {'COMMANDS': relative['commands from data'],
                               'LIBRARIES': relative['libraries from data']},
               install_dir: data_dir)
