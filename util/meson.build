sources += files(
  'background.c',
  'cpu-list.c',
  'error.c',
  'io.c',
  'parcel.c',
  'proc-view.c',
  'proc.c',
  'progress-bar.c',
  'reader.c',
  'text.c',
  'topology.c',
  'units.c',
)
