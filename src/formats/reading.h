/* Small things that most readers need. */
#pragma once

#include "base/units.h"
#include "formats/input.h"
#include "trace/trace.h"

/* Counts one thing skipped or repaired, at the line read last or at a byte. */
void notice_line(struct trace *trace, const struct input *input, const char *kind);
void notice_byte(struct trace *trace, int64_t offset, const char *kind);

/* Puts back the line that input_line gave last. */
static inline void unread_line(struct input *input, struct text line)
{
    input->at = line.data;
    input->line--;
}

/* A number as the text of an id. */
struct label id_label(int64_t id);
uint32_t numbered_thread(struct trace *trace, int64_t pid, int64_t tid);

static inline bool is_time(int64_t time)
{
    return time >= -MAX_TIME && time <= MAX_TIME;
}

/* A decimal number of seconds, as nanoseconds within MAX_TIME. */
bool parse_seconds(struct text text, int64_t *ns);

/* A JSON number of microseconds, as nanoseconds; 0 if it is none, or past MAX_TIME. */
int64_t json_microseconds(struct text json);

/* The power of ten that turns a unit such as "milliseconds" into nanoseconds; -1 for any other. */
int time_unit_scale(struct text unit);

/* Puts a time of day on the day that follows from the time before it, which may be days on. */
int64_t time_of_day_after(int64_t previous, int64_t time_of_day);

/* dotnet-trace's converters put these around and below a thread's real frames. */
bool is_dotnet_pseudo_frame(struct text name);
