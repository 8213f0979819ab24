project('perfmnt', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=3', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
prefix = get_option('prefix')
launcher_dir = get_option('libexecdir') / 'perfmnt'
# The program finds its launcher relative to itself, so an installed tree can be moved.
launcher_from_bin = run_command('realpath', '-sm', '--relative-to', prefix / get_option('bindir'),
  prefix / launcher_dir, check: true).stdout().strip()

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DFUSE_USE_VERSION=35',
  '-DPERFMNT_VERSION="@0@"'.format(meson.project_version()),
  '-DPERFMNT_SYSCONFDIR="@0@"'.format(prefix / get_option('sysconfdir')),
  '-DPERFMNT_LAUNCHER_DIR="@0@"'.format(launcher_from_bin),
  cc.get_supported_arguments('-Wshadow', '-Wformat=2', '-Wno-format-nonliteral',
    '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wno-overlength-strings'),
  language: 'c')

fuse = dependency('fuse3', version: '>= 3.10', include_type: 'system')
if cc.compiles('''#define FUSE_USE_VERSION 35
    #include <fuse_lowlevel.h>
    struct fuse_file_info file = { .noflush = 1 };''', dependencies: fuse, name: 'noflush')
  add_project_arguments('-DHAVE_FUSE_NOFLUSH', language: 'c')
endif

root = include_directories('.')
deps = [
  dependency('glib-2.0', version: '>= 2.72', include_type: 'system'),
  fuse,
  dependency('inih'),
  dependency('jansson'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('threads'),
  cc.find_library('pfm'),
  cc.find_library('iberty'),
  cc.find_library('m'),
]

# NAME.js becomes NAME.js.inc: its bytes and a NUL, as the initialiser of a char array.
embed = generator(find_program('scripts/embed'),
  output: '@PLAINNAME@.inc', arguments: ['@INPUT@', '@OUTPUT@'])

# Every file in the six folders is built, so a new one needs no line here.
list_sources = find_program('scripts/sources')
sources = []
cli_sources = []
launcher_sources = []
foreach path : run_command(list_sources, 'util', 'results', 'collectors', 'runner', 'fs', 'cli',
    check: true).stdout().split()
  if not path.endswith('.c')
    sources += embed.process(path)
  elif path.startswith('cli/')
    cli_sources += files(path)
  elif path.startswith('runner/process/launcher/')
    launcher_sources += files(path)
  elif not path.startswith('collectors/tenancy/bpf/')
    sources += files(path)
  endif
endforeach
subdir('collectors/tenancy/bpf')

library = static_library('perfmnt', sources, include_directories: root, dependencies: deps,
  c_args: get_option('fuzz') ? ['-fsanitize=fuzzer-no-link'] : [])
core = declare_dependency(link_with: library, include_directories: root, dependencies: deps)

executable('perfmnt', cli_sources, dependencies: core, install: true)

# Static and never sanitized: a command's peak RSS starts from this program's.
executable('perfmnt-launcher', launcher_sources,
  include_directories: root, override_options: ['b_sanitize=none'],
  link_args: cc.get_supported_link_arguments('-static'),
  install: true, install_dir: launcher_dir)

# The manual keeps the layout of the source tree there, so that its links hold.
doc_dir = get_option('datadir') / 'doc/perfmnt'
install_data('README.md', 'LICENSE', install_dir: doc_dir)
subdir('docs')
subdir('etc')

if get_option('tests')
  subdir('tests')
endif
