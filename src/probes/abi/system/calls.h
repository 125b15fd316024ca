/* From a system call to its event. The probe describes its own process's calls with this, and a
 * watcher those of a thread that it has stopped. Nothing here allocates memory. */
#pragma once

#include "probes/abi/kernel.h"
#include "probes/abi/system_record.h"
#include "values/command_words.h"

#include <sys/socket.h>

#define SYSTEM_RING_NOTICE \
    "programs with an io_uring, whose work there is not among the system events"

/* Whose calls they are. */
struct system_source {
    pid_t pid, tid; /* the second is 0 for the calling thread */
    /* Gives how many bytes could be read, of at most a page. */
    size_t (*fetch)(const struct system_source *source, void *to, uintptr_t address, size_t size);
    struct masker *masker;
    const struct known *known;
};

/* Text of a bounded size. An ellipsis marks a cut. */
struct phrase {
    char *data;
    size_t size, room;
};

/* An event in the making. It is too large for a program's stack. */
struct system_draft {
    const struct system_source *source;
    struct raw_system head;
    enum system_kind kind;
    const char *operation;
    struct phrase target, error, detail;
    char texts[SYSTEM_WORD_MOST + SYSTEM_DETAIL_MOST + SYSTEM_TARGET_MOST + 1];
    char word[SYSTEM_TARGET_MOST];
    struct masked_text masked;
};

/* Whether a call of this number can make an event, or settle a connect. */
bool system_call_matters(long number);
/* `result` is the kernel's: minus an errno for a failure. False if the call makes no event, as an
 * exec that is yet to be made and a call that settles a connect do not. */
bool system_describe(struct system_draft *draft, const struct system_source *source,
                     const kernel_request request, long result);

void draft_begin(struct system_draft *draft, const struct system_source *source,
                 enum system_kind kind, const char *operation);
struct system_event draft_event(const struct system_draft *draft);
void phrase_add(struct phrase *phrase, struct text text);
/* There must be room for a NUL after it, as there is after a draft's target. */
const char *phrase_string(struct phrase *phrase);
void phrase_add_number(struct phrase *phrase, const char *before, long number);
/* Adds a string of the program's, such as a name, without the secrets that it has. */
void draft_add_name(struct system_draft *draft, struct phrase *phrase, struct text name);

/* files.c */

/* Adds a name as an absolute path. `directory` is a descriptor or AT_FDCWD. */
void draft_add_path(struct system_draft *draft, struct phrase *phrase, int directory,
                    struct text name);

/* children.c */

/* Adds the command line of a list of words in the program's memory. */
void draft_add_command(struct system_draft *draft, struct phrase *phrase, uintptr_t words);
/* An exec that succeeds, and so is described before it is made. `pid` is the process that runs it.
 */
void system_describe_exec(struct system_draft *draft, const struct system_source *source,
                          const kernel_request request, pid_t pid);
void system_describe_fork(struct system_draft *draft, const struct system_source *source,
                          pid_t child);

/* network.c */

/* Adds it as 127.0.0.1:80, [::1]:80, a path or @name; a port of 0 only if `has_port`. False for
 * another family. */
bool draft_add_address(struct system_draft *draft, struct phrase *phrase,
                       const struct sockaddr *address, size_t size, bool has_port);
/* A descriptor here for one of the program's, or -1; and giving it back. */
int socket_borrow(const struct system_source *source, int descriptor);
void socket_return(const struct system_source *source, int borrowed);

/* For the files of this folder. */

/* A string in the program's memory, valid until the next is read; with no data if it cannot be
 * read. If the kernel has just read it, so can the probe. */
struct text draft_read(struct system_draft *draft, uintptr_t address, bool was_read);
/* Whether the kernel is sure to have read the call's name or address. */
bool kernel_has_read(long result);
struct command_words draft_words(struct system_draft *draft, struct phrase *phrase);
bool files_have_call(long number);
typedef bool system_describer(struct system_draft *draft, const kernel_request request,
                              long result);
system_describer describe_file, describe_address, describe_listen, describe_failed_exec,
    describe_wait, describe_waitid, describe_kill;
