/*
 * Threads of HotSpot, GraalVM, OpenJ9 and .NET, as the kernel names them. A name has 15 bytes.
 * Most runtimes cut off the end of a longer one. HotSpot 26 and later put ".." in place of its
 * middle, as in "C2 Comp..hread4"; where it splits is not promised, so any split is accepted.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define THREAD_NAME_BYTES 15

#define JIT_THREADS                                                                        \
	"^(C[12] CompilerThre|JVMCI.*Compil|JVMCI-native|TruffleCompiler|JIT Compilation|" \
	"\\.NET Tiered|(C[12] C|JVMC|Truf)[^.]*\\.\\.[A-Za-z]*-?[0-9]+$)"
#define GC_THREADS                                                                          \
	"^(GC Thread#|G1 |Z(Worker|Driver|Director|Stat|Unmapper|Uncommitter)|Shenandoah |" \
	"GC (Worker|Slave)|Concurrent Mark|\\.NET (Server GC|BGC|Background)|"              \
	"(ZWor|ZUnc|Shen)[A-Za-z]*\\.\\.)"

/* Whether the kernel's @name can stand for the thread that its runtime calls @full. */
static inline bool thread_name_is(const char *name, const char *full)
{
	const char *gap = strstr(name, "..");

	if (!gap)
		return strncmp(name, full, THREAD_NAME_BYTES) == 0;
	/* Less than this would fit too many names. */
	return strlen(name) >= THREAD_NAME_BYTES - 3 && strncmp(name, full, gap - name) == 0 &&
	       g_str_has_suffix(full, gap + 2);
}
