cli_sources = files(
  'check.c',
  'command.c',
  'compare.c',
  'flame.c',
  'main.c',
  'mount.c',
  'run.c',
  'spec-file.c',
  'spikes.c',
  'tenancy.c',
  'unmount.c',
  'worker.c',
)
