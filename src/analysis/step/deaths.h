/* The processes of a run that a signal ended. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

struct db;

/* From the most telling. */
enum death_kind {
    DEATH_CRASH,
    DEATH_OF_PROGRAM, /* by another signal, of the process that was started */
    DEATH_BY_KILL,    /* SIGKILL, which comes with no warning */
    DEATH_OF_CHILD,
};

struct death {
    enum death_kind kind;
    bool is_program;
    int64_t pid, time;
    int64_t call;  /* the frame that got the signal; 0 if that is not known */
    uint32_t lane; /* that got it; 0 if only the parent saw it */
    char *signal;
    char *name;   /* of the process, or its command line */
    char *detail; /* the fault or the sender; may be empty */
};

typedef ARRAY(struct death) death_list;

/* By kind, and then by time. A child's SIGPIPE is how a pipeline ends, and is left out. */
void deaths_find(struct db *db, death_list *deaths);
void deaths_free(death_list *deaths);
/* Adds a sentence such as "worker (pid 12) crashed with SIGSEGV: unmapped address 0x8". */
void death_describe(struct db *db, const struct death *death, struct buffer *words);
