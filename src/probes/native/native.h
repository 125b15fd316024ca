/* C and C++. A frame's key is its function's address, and its place is the stack pointer. */
#pragma once

#include "probes/console/console.h"

/* The stack pointer that the caller of the running function has. */
#define CALLER_PLACE() ((uintptr_t)__builtin_dwarf_cfa())

extern __attribute__((visibility("hidden"))) struct probe_table native_functions;

/* Names and judges the function at an address, and adds it to native_functions. */
probe_function native_define(uintptr_t address);

/* How many of the thread's frames a C++ exception in flight may unwind; 0 if there is none. */
extern PROBE_LOCAL size_t native_throw_depth;
/* Before leaving one of those frames. */
void native_mark_thrown(struct probe_thread *thread);
/* Whether any instrumented code has run in this process. */
extern atomic_bool native_is_traced;
