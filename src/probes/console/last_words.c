/* What a dying program has the C library or a sanitizer say. They write it by raw system calls, so
 * each is taken from elsewhere. */
#include "probes/console/stdio.h"
#include "probes/console/write.h"
#include "probes/core/internal.h"

#include <unistd.h>

enum {
    TAIL_SIZE = 32
};

/* The end of what the thread last wrote through stderr. */
static PROBE_LOCAL char error_tail[TAIL_SIZE];
static PROBE_LOCAL size_t error_tail_size;

void console_mark_time(void)
{
    /* After vfork the thread is still the parent's. */
    struct probe_thread *thread = probe_current && !process_is_borrowed() ? probe_begin() : NULL;
    if (!thread)
        return;
    console_look(thread);
    if (probe_depth(thread)) {
        calls_catch_up(thread);
        log_time(thread, probe_time());
    }
    thread_find_name(thread);
    probe_end(thread);
}

void last_words_saw(const char *bytes, size_t size)
{
    error_tail_size = size < TAIL_SIZE ? size : TAIL_SIZE;
    memcpy(error_tail, bytes + size - error_tail_size, error_tail_size);
}

static bool was_seen(const char *text, size_t size)
{
    return error_tail_size && size >= error_tail_size &&
           !memcmp(text + size - error_tail_size, error_tail, error_tail_size);
}

static void record_error(const char *text)
{
    enum stream stream = console_stream(STDERR_FILENO);
    if (stream)
        console_sent(stream, text, strlen(text));
}

/* glibc leaves its fatal message here, for whoever reads the core. */
struct abort_message {
    unsigned room;
    char text[];
};
static const struct abort_message *const *abort_message;

void last_words_look(void)
{
    static const struct abort_message *_Atomic taken;
    const struct abort_message *message = abort_message ? *abort_message : NULL;
    /* That of a failed assert went through stdio. */
    if (message && atomic_exchange(&taken, message) != message &&
        !was_seen(message->text, strlen(message->text)))
        record_error(message->text);
}

void __asan_set_error_report_callback(void (*callback)(const char *report)) __attribute__((weak));

static bool sanitizer_reports_to_stderr(void)
{
    const char *options = environment_value(environ, "ASAN_OPTIONS");
    return __asan_set_error_report_callback && !(options && strstr(options, "log_path"));
}

PROBE_CONSTRUCTOR static void start(void)
{
    if (!probe.control)
        return;
    abort_message = NEXT_NAMED(const struct abort_message **, "__abort_msg");
    if (sanitizer_reports_to_stderr())
        __asan_set_error_report_callback(record_error);
}
