/* A system event on its way to the store. */
#include "formats/recording/reader.h"

#include <sys/wait.h>

static struct text error_name(int32_t number, char room[SYSTEM_WORD_MOST])
{
    const char *name = number == RAW_ERROR_UNKNOWN ? "failed" : strerrorname_np(number);
    if (!name)
        snprintf(room, SYSTEM_WORD_MOST, "errno %d", number);
    return text_of(name ? name : room);
}

void system_add(struct reader *reader, const struct lane *lane, uint64_t time,
                const struct raw_system *head, struct system_event *event)
{
    char room[SYSTEM_WORD_MOST];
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
