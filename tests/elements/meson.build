subdir('inference')
subdir('output')
