#include "trace/system.h"

#include "base/json.h"
#include "trace/trace.h"

const char *const system_kind_names[] = {"file", "process", "network", "signal", NULL};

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
    struct buffer fields = {0};
    add_field(&fields, TEXT("{\"kind\":"), text_of(system_kind_names[event->kind]));
    add_field(&fields, TEXT(",\"target\":"), event->target);
    add_field(&fields, TEXT(",\"error\":"), event->error);
    add_field(&fields, TEXT(",\"detail\":"), event->detail);
    buffer_add_char(&fields, '}');
    trace_event(trace, thread, time, SYSTEM_EVENT, event->operation, buffer_text(&fields));
    buffer_free(&fields);
}
