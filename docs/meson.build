install_subdir('.', install_dir: doc_dir / 'docs', strip_directory: true,
  exclude_files: 'meson.build')

lowdown = find_program('lowdown', required: get_option('man'))
man_page = find_program('../scripts/man-page')

# The name, the section, what it is, and the pages that it is made of.
man_pages = [
  ['perfmnt', '1', 'measure and compare commands, and keep the results as files', ['commands.md']],
  ['perfmnt-spec', '5', 'what perfmnt runs, and how it measures it', ['spec.md']],
  ['perfmnt', '7', 'the files of the mount, and of a run', ['mount.md', 'files.md']],
]

foreach page : lowdown.found() ? man_pages : []
  custom_target(output: page[0] + '.' + page[1], input: page[3], capture: true,
    command: [man_page, page[0], page[1], page[2], '@INPUT@'],
    env: {
      'LOWDOWN': lowdown.full_path(),
      'VERSION': meson.project_version(),
      'MANUAL_DIR': prefix / doc_dir / 'docs',
    },
    install: true, install_dir: get_option('mandir') / 'man' + page[1])
endforeach
