/* A system event on its way to the store. */
#include "formats/recording/reader.h"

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
