/* Threads of HotSpot, OpenJ9 and .NET, as the kernel names them: cut to 15 bytes. */
#pragma once

#define JIT_THREADS "^(C[12] CompilerThre|JVMCI.*Compil|JVMCI-native|JIT Compilation|\\.NET Tiered)"
#define GC_THREADS                                                                          \
	"^(GC Thread#|G1 |Z(Worker|Driver|Director|Stat|Unmapper|Uncommitter)|Shenandoah |" \
	"GC (Worker|Slave)|Concurrent Mark|\\.NET (Server GC|BGC|Background))"
