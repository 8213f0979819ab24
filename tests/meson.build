# The tests read perfmnt's JSON with a parser that is not its own.
test_deps = [core, dependency('jansson')]

unit_tests = [
  'command-line',
  'cpu-list',
  'daemon-config',
  'daemon-input',
  'events',
  'flame',
  'host',
  'jvm',
  'large-runs',
  'load-output',
  'log-tail',
  'metric-scan',
  'plan',
  'probe',
  'profile-names',
  'prometheus',
  'properties',
  'queue',
  'record',
  'spec',
  'spikes',
  'statistics',
  'stopping',
  'switch-replay',
  'units',
  'validity',
]
if has_bpf
  unit_tests += 'bpf-program'
endif
foreach name : unit_tests
  test(name, executable('unit-' + name, 'unit' / name + '.c', dependencies: test_deps,
      c_args: '-DTEST_DATA="@0@"'.format(meson.current_source_dir() / 'data')),
    protocol: 'tap', args: '--tap')
endforeach

# Programs that the end-to-end tests measure. A sanitizer would change what they do.
workloads = [
  'arithmetic',
  'crowd',
  'hold-perf-memory',
  'http-server',
  'jit-code',
  'no-perf',
  'ping-pong',
  'read-loop',
  'threads',
  'three-to-one',
  'touch-memory',
  'write-trace',
]
foreach name : workloads
  executable(name, 'workloads' / name + '.c', dependencies: dependency('threads'),
    override_options: ['b_sanitize=none'])
endforeach

subdir('fuzz')
