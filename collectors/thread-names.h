/* The compiler threads of HotSpot, OpenJ9 and .NET, as the kernel names them: cut to 15 bytes. */
#pragma once

#define JIT_THREADS "^(C[12] CompilerThre|JVMCI.*Compil|JVMCI-native|JIT Compilation|\\.NET Tiered)"
