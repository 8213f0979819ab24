test_deps = [core]

# Each C file in these folders is a program.
programs = {}
foreach folder : ['unit', 'workloads']
  programs += {folder: run_command('sh', '-c', 'basename -s .c "$0"/*.c',
    meson.current_source_dir() / folder, check: true).stdout().split()}
endforeach

foreach name : programs['unit']
  if has_bpf or not name.startswith('bpf-')
    test(name, executable('unit-' + name, 'unit' / name + '.c', dependencies: test_deps,
        c_args: '-DTEST_DATA="@0@"'.format(meson.current_source_dir() / 'data')),
      protocol: 'tap', args: '--tap')
  endif
endforeach

# Programs that the end-to-end tests measure. A sanitizer would change what they do.
foreach name : programs['workloads']
  executable(name, 'workloads' / name + '.c', dependencies: dependency('threads'),
    override_options: ['b_sanitize=none'])
endforeach

subdir('fuzz')
