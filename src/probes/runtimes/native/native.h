/* C and C++. A frame's key is its function's address, its place is the stack pointer, and its site
 * is its return address. */
#pragma once

#include "probes/console/console.h"

/* The stack pointer that the caller of the running function has. */
#define CALLER_PLACE() ((uintptr_t)__builtin_dwarf_cfa())

extern __attribute__((visibility("hidden"))) struct probe_table native_functions;

/* Names and judges the function at an address, and adds it to native_functions. */
void native_define(uintptr_t address);

/* The untraced half of probe_calibrate. */
void native_call_plain(int calls);

/* How many of the thread's frames a C++ exception in flight may unwind; 0 if there is none. */
extern PROBE_LOCAL size_t native_throw_depth;
/* Before leaving one of those frames. */
void native_mark_thrown(struct probe_thread *thread);
/* Before entering a function then: leaves the frames that have been unwound already. */
void native_enter_in_throw(struct probe_thread *thread, uintptr_t place, uintptr_t site);
/* Whether any instrumented code has run in this process. */
extern atomic_bool native_is_traced;
/* A Rust panic has unwound the frames below this place. */
void native_land_panic(uintptr_t place);

/* A library that is loaded privately may bring a C++ runtime of its own, so what is not found
 * globally is looked up for each caller. */
struct lookup {
    const void *caller;
    void *next;
};

void *native_next_for(void *global, struct lookup *last, const void *caller, const char *name);
#define NEXT_FOR_CALLER(function)                                                         \
    (__extension__({                                                                      \
        static PROBE_LOCAL struct lookup last;                                            \
        (__typeof__(&(function)))native_next_for((void *)NEXT(function), &last,           \
                                                 __builtin_return_address(0), #function); \
    }))
