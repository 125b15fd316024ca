#include "formats/format.h"

#include "base/memory.h"
#include "formats/reading.h"
#include "formats/unreadable.h"

#include <sys/stat.h>

/* The first that recognises a file reads it, so the strictest come first. */
static const struct format *const formats[] = {
    &format_recording,  &format_uftrace,    &format_pprof, &format_perfetto,
    &format_speedscope, &format_cpuprofile, &format_otlp,  &format_chrome,
    &format_strace,     &format_perf,       &format_bash,  &format_folded,
};

static const struct format *read_directory(const char *path, struct trace *trace,
                                           struct masks *masks, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i]->recognise_directory && formats[i]->recognise_directory(path)) {
            if (formats[i]->read_directory)
                formats[i]->read_directory(path, trace, error);
            else
                formats[i]->read_unmasked_directory(path, trace, masks, error);
            return formats[i];
        }
    }
    error_set(error, "is a directory, and holds no trace that tracetui knows");
    return NULL;
}

static const struct format *recognise(const struct input *input)
{
    struct text head = input_window(input);
    const char *advice = unreadable_advice(head);
    if (advice) {
        error_set(input->error, "%s", advice);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->recognise && formats[i]->recognise(head))
            return formats[i];
    if (input->damaged)
        error_set(input->error, "byte %zu: the gzip stream is cut or damaged", head.size);
    else if (!text_trim(head).size)
        error_set(input->error, "is empty");
    else
        error_set(input->error, "line 1: not a trace format that tracetui knows");
    return NULL;
}

static const struct format *read_file(struct input *input, struct trace *trace)
{
    const struct format *format = recognise(input);
    if (format)
        format->read(input, trace);
    if (input->damaged)
        notice_byte(trace, input_offset(input, input->end), "gzip streams cut or damaged");
    return format;
}

const struct format *format_read(const char *path, struct trace *trace,
                                 const struct read_options *options, struct error *error)
{
    const struct format *format = NULL;
    struct error cause = {0};
    struct input input = {.name = path};
    struct stat status;
    if (strcmp(path, "-") && !stat(path, &status) && S_ISDIR(status.st_mode)) {
        format = read_directory(path, trace, options->masks, &cause);
    } else {
        if (input_open(&input, path, options->progress, options->context, &cause)) {
            input.sample_type = options->sample_type;
            input.masks = options->masks;
            format = read_file(&input, trace);
        }
        input_close(&input);
    }
    if (failed(&cause))
        error_set(error, "%s: %s", input.name, cause.message);
    return failed(error) ? NULL : format;
}
