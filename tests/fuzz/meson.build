targets = run_command('find', 'targets', '-name', '*.c', check: true).stdout().split()

if not get_option('fuzz')
  # Gives the linters a command for each file.
  static_library('fuzz', 'fuzz.c', 'kernel.c', targets, dependencies: core, build_by_default: false)
  subdir_done()
endif
if not get_option('b_sanitize').contains('address')
  error('-Dfuzz=true needs clang and -Db_sanitize=address,undefined')
endif

fuzz_common = static_library('fuzz', 'fuzz.c', dependencies: core)
# The targets that read perf records play the kernel: see kernel.h.
fuzz_kernel = static_library('fuzz-kernel', 'kernel.c', dependencies: core)
kernel_calls = ['-Wl,--wrap=perf_event_open_fd', '-Wl,--wrap=perf_ring_new']

foreach file : targets
  name = fs.stem(file)
  plays_kernel = name.endswith('-records')
  executable('fuzz-' + name, file, dependencies: core, c_args: '-fsanitize=fuzzer-no-link',
    link_whole: [fuzz_common] + (plays_kernel ? [fuzz_kernel] : []),
    link_args: ['-fsanitize=fuzzer'] + (plays_kernel ? kernel_calls : []))
endforeach
