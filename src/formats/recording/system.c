/* A system event on its way to the store. */
#include "formats/recording/reader.h"
#include "native/needed.h"
#include "probes/abi/program.h"

#include <sys/wait.h>

static struct text error_name(int32_t number, char room[SYSTEM_WORD_MOST])
{
    const char *name = number == RAW_ERROR_UNKNOWN ? "failed" : strerrorname_np(number);
    if (!name)
        snprintf(room, SYSTEM_WORD_MOST, "errno %d", number);
    return text_of(name ? name : room);
}

struct failed_start {
    struct reader *reader;
    struct lane *lane;
    uint64_t time;
};

static void add_missing(void *context, const char *name, const char *needed_by)
{
    const struct failed_start *start = context;
    char *detail = xformat("a library that %s needs, which the loader cannot find", needed_by);
    trace_system(start->reader->trace, lane_thread(start->reader, start->lane),
                 nanoseconds(start->reader, start->time),
                 &(struct system_event){SYSTEM_FILE, TEXT("open"), text_of(name), TEXT("ENOENT"),
                                        text_of(detail)});
    free(detail);
}

/* The files say so only just after the run. */
static bool may_lack_libraries(const struct reader *reader)
{
    return reader->reading->program && reader->control->starting > 0 &&
           !(reader->options & RAW_OPTION_NO_SYSTEM);
}

static void explain_start(struct failed_start start, struct text program, const char *search)
{
    char *path = xformat("%.*s", TEXT_ARGS(program));
    if (program_kind(path) == PROGRAM_TRACEABLE)
        needed_find_missing(path, search, add_missing, &start);
    free(path);
}

void system_finish(struct reader *reader)
{
    int32_t pid = reader->control->program_pid;
    struct lane lane = {.origin = {.pid = pid, .tid = pid}, .process = reader->processes.items};
    if (may_lack_libraries(reader) && !reader->program)
        explain_start((struct failed_start){reader, &lane, 0}, text_of(reader->reading->program),
                      getenv("LD_LIBRARY_PATH"));
}

void system_add(struct reader *reader, struct lane *lane, uint64_t time,
                const struct raw_system *head, struct system_event *event)
{
    char room[SYSTEM_WORD_MOST];
    struct text program = event->detail; /* if it is an exec */
    struct note note;
    if (head->error)
        event->error = error_name(head->error, room);
    if (head->target == TARGET_FORKED)
        event->target = command_of_child(reader, lane->process, head->pid, time);
    else if (head->target == TARGET_ENDED)
        event->target = command_of_process(reader, head->pid, time);
    if (head->pid) {
        reader->detail.size = 0;
        buffer_printf(&reader->detail, "pid %d%s%.*s", head->pid, event->detail.size ? ", " : "",
                      TEXT_ARGS(event->detail));
        event->detail = buffer_text(&reader->detail);
    }
    trace_system_at(reader->trace, lane->thread, nanoseconds(reader, time), event, lane->at);
    if (may_lack_libraries(reader) && text_equal(event->operation, TEXT("exec")) &&
        command_never_started(reader, head->pid, time, &note))
        explain_start((struct failed_start){reader, lane, time}, program, note.second);
}

static void add_orphan(struct reader *reader, const struct note *note)
{
    int status = (int)note->raw.extra;
    int32_t pid = (int32_t)note->raw.a;
    uint64_t time = since_start(reader, note->raw.b);
    char name[SYSTEM_WORD_MOST], error[SYSTEM_WORD_MOST], detail[64];
    snprintf(name, sizeof name, "%s", note->first);
    snprintf(error, sizeof error, "exit %d", WEXITSTATUS(status));
    snprintf(detail, sizeof detail, "pid %d%s", pid, WCOREDUMP(status) ? ", core dumped" : "");
    struct text command = command_of_process(reader, pid, time);
    struct system_event event = {SYSTEM_PROCESS,
                                 WIFSIGNALED(status) ? TEXT("killed") : TEXT("exit"),
                                 command.size ? command : text_of(name),
                                 text_of(WIFSIGNALED(status) ? signal_name(WTERMSIG(status), error)
                                         : status            ? error
                                                             : NULL),
                                 text_of(detail)};
    uint32_t thread = trace_thread(reader->trace, NO_TEXT, TEXT("init"));
    trace_name_thread(reader->trace, thread, TEXT("init"));
    trace_system(reader->trace, thread, nanoseconds(reader, time), &event);
}

void system_add_orphans(struct reader *reader)
{
    struct note note;
    for (size_t i = 0; i < reader->orphans.count && !(reader->options & RAW_OPTION_NO_SYSTEM); i++)
        if (note_read(reader, reader->orphans.items[i], &note))
            add_orphan(reader, &note);
}
