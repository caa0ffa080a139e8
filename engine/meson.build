subdir('base')
subdir('vision')
