/* A kind of trace file. To add one, define its record and list it in format.c. */
#pragma once

#include "formats/input.h"
#include "formats/masks.h"
#include "trace/trace.h"

struct read_options {
    progress_function *progress; /* may be NULL */
    void *context;
    const char *sample_type;               /* NULL for the file's default */
    const struct log_options *log_options; /* may be NULL */
    struct masks *masks;
    void (*read_archive)(void *context, struct input *input); /* NULL refuses archives */
    bool looks_at_threads;       /* of a program that is still being recorded */
    bool wants_only_end;         /* of such a program's calls */
    struct shortcuts *shortcuts; /* for that, from earlier reads; may be NULL */
};

struct format {
    const char *name;
    /* Judges by the first megabyte, or all of a shorter file. */
    bool (*recognise)(struct text head);
    /* Loads what is whole and counts the rest with trace_notice. Otherwise it sets `input->error`
     * to the place and the cause ("line 3: ..."); the loader adds the file's name. */
    void (*read)(struct input *input, struct trace *trace);
    /* For a format that is a directory, these two stand in place of the two above. */
    bool (*recognise_directory)(const char *path);
    void (*read_directory)(const char *path, struct trace *trace,
                           const struct read_options *options, struct error *error);
};

extern const struct format format_log;
extern const struct format format_bash, format_chrome, format_cpuprofile, format_firefox,
    format_folded, format_jaeger, format_nettrace, format_otlp, format_otlp_protobuf, format_perf,
    format_perfetto, format_pprof, format_pstats, format_recording, format_speedscope,
    format_strace, format_uftrace, format_zipkin;

/* Whether some format recognises the file or directory. */
bool format_is_known(const char *path);
/* Whether it is a regular file that would be read as a log. */
bool format_is_log(const char *path, const struct log_options *options);
/* Reads a file or directory of any format; messages call it `name`. NULL for an archive, and with
 * the error set on failure. */
const struct format *format_read(const char *path, const char *name, struct trace *trace,
                                 const struct read_options *options, struct error *error);
