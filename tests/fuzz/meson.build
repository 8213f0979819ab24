targets = []
foreach path : run_command(list_sources, 'tests/fuzz/targets', check: true).stdout().split()
  targets += 'targets' / path.split('/')[-1]
endforeach

if not get_option('fuzz')
  # Gives the linters a command for each file.
  static_library('fuzz', 'fuzz.c', 'kernel.c', targets, dependencies: test_deps, build_by_default: false)
  subdir_done()
endif
if not get_option('b_sanitize').contains('address')
  error('-Dfuzz=true needs clang and -Db_sanitize=address,undefined')
endif

fuzz_common = static_library('fuzz', 'fuzz.c', dependencies: test_deps)
# The targets that read perf records play the kernel: see kernel.h.
fuzz_kernel = static_library('fuzz-kernel', 'kernel.c', dependencies: test_deps)
kernel_calls = ['-Wl,--wrap=perf_event_open_fd', '-Wl,--wrap=perf_ring_new']

foreach file : targets
  name = import('fs').stem(file)
  plays_kernel = name.endswith('-records')
  executable('fuzz-' + name, file, dependencies: test_deps, c_args: '-fsanitize=fuzzer-no-link',
    link_whole: [fuzz_common] + (plays_kernel ? [fuzz_kernel] : []),
    link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=g_intern_string,--wrap=g_intern_static_string']
      + (plays_kernel ? kernel_calls : []))
endforeach
