#include "trace/system.h"

#include "base/json.h"
#include "trace/trace.h"

#include <errno.h>

const char *const system_kind_names[] = {"file", "process", "network", "signal", NULL};

bool system_creates(const struct system_event *event)
{
    return text_equal(event->operation, TEXT("open")) && text_find(event->detail, TEXT("create"));
}

struct text system_new_name(const struct system_event *event)
{
    return text_after(event->detail, text_starts(event->detail, TEXT("to ")) ? strlen("to ") : 0);
}

struct text system_port(const struct system_event *event)
{
    struct text target = event->target;
    const char *colon = event->kind == SYSTEM_NETWORK && target.size
                            ? memrchr(target.data, ':', target.size)
                            : NULL;
    return colon ? text_between(colon + 1, target.data + target.size) : TEXT("");
}

int errno_named(struct text name)
{
    for (int number = 1; name.size && number <= EHWPOISON; number++)
        if (text_equal(name, text_of(strerrorname_np(number))))
            return number;
    return 0;
}

static void add_field(struct buffer *fields, struct text start, struct text value)
{
    if (value.size) {
        buffer_add(fields, start);
        json_add_string(fields, value);
    }
}

void trace_system(struct trace *trace, uint32_t thread, int64_t time,
                  const struct system_event *event)
{
    trace_system_at(trace, thread, time, event, 0);
}

void trace_system_at(struct trace *trace, uint32_t thread, int64_t time,
                     const struct system_event *event, uint32_t at)
{
    struct buffer fields = {0};
    add_field(&fields, TEXT("{\"kind\":"), text_of(system_kind_names[event->kind]));
    add_field(&fields, TEXT(",\"target\":"), event->target);
    add_field(&fields, TEXT(",\"error\":"), event->error);
    add_field(&fields, TEXT(",\"detail\":"), event->detail);
    buffer_add_char(&fields, '}');
    trace_event_at(trace, thread, time, SYSTEM_EVENT, event->operation, buffer_text(&fields), at);
    buffer_free(&fields);
}
