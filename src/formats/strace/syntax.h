/* How strace spells a line, a call and a value. */
#pragma once

#include "base/buffer.h"

enum stamp {
    STAMP_NONE,
    STAMP_EPOCH,
    STAMP_TIME_OF_DAY,
    STAMP_RELATIVE
};

enum line_kind {
    LINE_CALL,    /* name(rest */
    LINE_RESUMED, /* <... name resumed>rest */
    LINE_SIGNAL,  /* --- rest --- */
    LINE_EXIT,    /* +++ rest +++ */
};

struct strace_line {
    int64_t pid;       /* 0 if the line has none */
    bool is_from_file; /* the pid is bare, as with -o, so no other text is mixed in */
    struct text command;
    enum stamp stamp;
    int64_t time;
    enum line_kind kind;
    struct text name, rest;
};

bool strace_parse_line(struct text text, struct strace_line *line);

struct ending {
    struct text arguments, result;
    int64_t duration; /* or UNKNOWN */
};

/* Splits "arguments) = result <duration>". */
bool strace_parse_ending(struct text rest, struct ending *ending);
/* Takes "<unfinished ...>" or the like off the end. */
bool strace_take_unfinished(struct text *rest);

struct text strace_take_argument(struct text *rest);
/* Takes the name off an argument. strace gives some one, as in flags=SIGCHLD, and with -N all. */
struct text strace_take_name(struct text *value);
/* Without its name. */
struct text strace_argument(struct text arguments, int index);
/* The number that starts a value: decimal, or with -e raw, hex. -1 if none does. */
int64_t strace_number(struct text value);
/* Adds the bytes of the quoted string that starts `rest`. False if there is none, or strace cut it
 * short. */
bool strace_take_string(struct text *rest, struct buffer *bytes);
/* Adds a value with its strings made readable, where strace wrote text as hex or octal. */
void strace_add_readable(struct buffer *out, struct text value, struct buffer *scratch);

/* The numbers are Linux's on x86 and Arm, for logs written with -X raw. */
enum {
    RAW_O_CLOEXEC = 0x80000,
    RAW_CLONE_FILES = 0x400,
    RAW_CLOSE_RANGE_UNSHARE = 2,
    RAW_CLOSE_RANGE_CLOEXEC = 4,
    RAW_F_DUPFD = 0,
    RAW_F_SETFD = 2,
    RAW_F_DUPFD_CLOEXEC = 0x406,
    RAW_CLONE_THREAD = 0x10000
};

/* Whether a set of flags has one, by name or, for -X raw, by number. */
bool strace_has_flag(struct text flags, const char *name, uint64_t bit);
/* The same for a value that is one constant. */
bool strace_is_constant(struct text argument, const char *name, uint64_t number);

/* The names of a system call's arguments with spaces between, or NULL. */
const char *strace_argument_names(struct text call);
/* For bsearch: a struct text, and an item that begins with the name of a call. */
int strace_compare_call(const void *key, const void *item);
