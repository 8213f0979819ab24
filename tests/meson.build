fs = import('fs')

foreach file : run_command('find', 'unit', '-name', '*.c', check: true).stdout().split()
  name = fs.stem(file)
  test(name, executable('unit-' + name, file, dependencies: core,
      c_args: '-DTEST_DATA="@0@"'.format(meson.current_source_dir() / 'data')),
    protocol: 'tap', args: '--tap')
endforeach

# Programs that the end-to-end tests measure. A sanitizer would change what they do.
foreach file : run_command('find', 'workloads', '-name', '*.c', check: true).stdout().split()
  executable(fs.stem(file), file, dependencies: dependency('threads'),
    override_options: ['b_sanitize=none'])
endforeach

subdir('fuzz')
