libbpf = dependency('libbpf', version: '>= 1.0', required: get_option('bpf'))
clang = find_program('clang', required: get_option('bpf'))
has_bpf = libbpf.found() and clang.found()

sources += files('broker.c', 'session.c', 'source.c')

if has_bpf
  # The BPF target does not know where <asm/types.h> is, so the C compiler is asked.
  asm_dir = ''
  foreach word : run_command(cc.cmd_array(), '-M', '-include', 'asm/types.h', '-xc', '/dev/null',
      check: true).stdout().split()
    if word.endswith('/asm/types.h')
      asm_dir = word.split('/asm/types.h')[0]
    endif
  endforeach
  foreach name : ['tenancy', 'waits']
    sources += embed.process(custom_target(name + '.bpf.o',
      input: name + '.bpf.c', output: name + '.bpf.o',
      depend_files: ['kernel-types.h', 'shared.h', 'tasks.bpf.h', 'waits-shared.h'],
      command: [clang, '-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel',
        '-O2', '-g', '-Wall', '-fno-stack-protector', '-I', meson.project_source_root(),
        '-idirafter', libbpf.get_variable(pkgconfig: 'includedir'),
        '-idirafter', asm_dir, '-c', '@INPUT@', '-o', '@OUTPUT@']))
  endforeach
  sources += files('object.c', 'program.c', 'viewer.c', 'waits-program.c')
  deps += libbpf
else
  sources += files('absent.c')
endif
