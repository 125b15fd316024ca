/* The method, file and line at each address of managed code, as a rundown lists them. */
#pragma once

#include "attach/languages/dotnet/nettrace.h"
#include "attach/snapshot.h"

struct methods *methods_new(struct target *target);
void methods_free(struct methods *methods);

/* A rundown replaces what the one before it said. */
void methods_begin_rundown(struct methods *methods);
void methods_note(struct methods *methods, const struct nettrace_event *event);
void methods_end_rundown(struct methods *methods);

enum code_kind {
    CODE_UNKNOWN,
    CODE_STUB, /* the runtime's own, which no stack trace shows */
    CODE_METHOD
};

/* The address is within an instruction. Fills `frame`, unless that is NULL, for a method. */
enum code_kind methods_describe(struct methods *methods, uint64_t address,
                                struct snapshot_frame *frame);
