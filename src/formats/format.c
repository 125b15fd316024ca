#include "formats/format.h"

#include "base/memory.h"
#include "formats/log/options.h"
#include "formats/reading.h"
#include "formats/scan.h"
#include "formats/unreadable.h"
#include "probes/abi/logs.h"

#include <sys/stat.h>

/* The first that recognises a file reads it, so the strictest come first. */
static const struct format *const formats[] = {
    &format_recording,  &format_uftrace,    &format_otlp_protobuf, &format_pprof,
    &format_perfetto,   &format_nettrace,   &format_pstats,        &format_firefox,
    &format_speedscope, &format_cpuprofile, &format_otlp,          &format_jaeger,
    &format_zipkin,     &format_chrome,     &format_strace,        &format_perf,
    &format_bash,       &format_log,        &format_folded,
};

/* NULL if it is of no format. */
static const struct format *directory_format(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->recognise_directory && formats[i]->recognise_directory(path))
            return formats[i];
    return NULL;
}

static const struct format *read_directory(const char *path, struct trace *trace,
                                           const struct read_options *options, struct error *error)
{
    const struct format *format = directory_format(path);
    if (!format)
        error_set(error, "is a directory, and not one that is a trace; name the files in it");
    else
        format->read_directory(path, trace, options, error);
    return format;
}

/* By its name, as in app.log or app.log.1.gz, or by --log-time. It may have few times, or none. */
static bool is_said_to_be_log(const struct input *input)
{
    struct text head = input_window(input), name = base_name(text_of(input->name));
    if (input->log_options && input->log_options->time_member && text_starts(head, TEXT("{")))
        return true;
    return (text_ends(name, TEXT(".log")) || text_find(name, TEXT(".log.")) ||
            text_find(name, TEXT(".log-"))) &&
           text_trim(head).size && log_may_be_text(head.data, head.size);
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
    if (is_said_to_be_log(input))
        return &format_log;
    if (input->damaged)
        error_set(input->error, "byte %zu: the compressed stream is cut or damaged", head.size);
    else if (!text_trim(head).size)
        error_set(input->error, "is empty");
    else
        error_set(input->error, "%s", unknown_advice(head));
    return NULL;
}

static const struct format *read_file(struct input *input, struct trace *trace)
{
    const struct format *format = recognise(input);
    if (format)
        format->read(input, trace);
    if (input->damaged)
        notice_byte(trace, input_offset(input, input->end), "compressed streams cut or damaged");
    return format;
}

static bool is_directory(const char *path)
{
    struct stat status;
    return strcmp(path, "-") && !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool format_is_known(const char *path)
{
    if (is_directory(path))
        return directory_format(path);
    struct input input;
    struct error error = {0};
    bool is_known = input_open(&input, path, &error) && recognise(&input);
    input_close(&input);
    return is_known;
}

bool format_is_log(const char *path, const struct log_options *options)
{
    struct stat status;
    struct input input;
    struct error error = {0};
    if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    bool is_open = input_open(&input, path, &error);
    input.log_options = options;
    bool is_log = is_open && recognise(&input) == &format_log;
    input_close(&input);
    return is_log;
}

const struct format *format_read(const char *path, const char *name, struct trace *trace,
                                 const struct read_options *options, struct error *error)
{
    const struct format *format = NULL;
    struct error cause = {0};
    struct input input;
    if (is_directory(path)) {
        format = read_directory(path, trace, options, &cause);
    } else {
        if (input_open_any(&input, path, options->progress, options->context, &cause)) {
            input.name = name;
            input.sample_type = options->sample_type;
            input.log_options = options->log_options;
            input.masks = options->masks;
            if (input.archive && options->read_archive)
                options->read_archive(options->context, &input);
            else
                format = read_file(&input, trace);
        }
        input_close(&input);
    }
    if (failed(&cause))
        error_set(error, "%s: %s", name, cause.message);
    return failed(error) ? NULL : format;
}
