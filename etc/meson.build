bindir = prefix / get_option('bindir')

# Not install_data(), which would overwrite the administrator's changes.
meson.add_install_script(find_program('../scripts/install-config'),
  meson.current_source_dir() / 'perfmnt.conf', prefix / get_option('sysconfdir'))

configure_file(input: 'perfmnt.service.in', output: 'perfmnt.service',
  configuration: {'bindir': bindir}, install_dir: 'lib/systemd/system')

# What mount(8) runs for the type fuse.perfmnt.
install_symlink('mount.fuse.perfmnt', install_dir: get_option('sbindir'),
  pointing_to: run_command('realpath', '-sm', '--relative-to', prefix / get_option('sbindir'),
    bindir / 'perfmnt', check: true).stdout().strip())

install_data('completions/perfmnt.bash', rename: 'perfmnt',
  install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('completions/perfmnt.zsh', rename: '_perfmnt',
  install_dir: get_option('datadir') / 'zsh/site-functions')

# Where the manual's links lead.
install_subdir('.', install_dir: doc_dir / 'etc', strip_directory: true,
  exclude_directories: 'completions', exclude_files: ['meson.build', 'perfmnt.service.in'])
