/* The changes of variables. */
#include "formats/recording/replay.h"
#include "probes/abi/repeats.h"

/* Its name and its spelling follow. */
struct kept_argument {
    uint32_t name_size, size;
};

void changes_keep_argument(struct thread *thread, struct text name, struct text spelling)
{
    struct kept_argument head = {(uint32_t)name.size, (uint32_t)spelling.size};
    if (!thread->arguments.size)
        thread->last_arguments.size = 0;
    buffer_add(&thread->last_arguments, AS_PAYLOAD(head));
    buffer_add(&thread->last_arguments, name);
    buffer_add(&thread->last_arguments, spelling);
}

/* Empty if the last call had no such argument. */
static struct text argument_named(const struct thread *thread, struct text name)
{
    for (struct text rest = buffer_text(&thread->last_arguments); rest.size;) {
        struct kept_argument head = PAYLOAD_AS(struct kept_argument, rest);
        const char *start = rest.data + sizeof head;
        if (text_equal((struct text){start, head.name_size}, name))
            return (struct text){start + head.name_size, head.size};
        rest = text_after(rest, sizeof head + head.name_size + head.size);
    }
    return NO_TEXT;
}

/* A child of fork goes on with its parent's numbers, but its objects are copies. */
static uint64_t identity_in(const struct thread *thread, uint64_t number)
{
    uint64_t process = thread->origin->process - 1;
    return number ? (number + (process << RAW_IDENTITY_BITS)) & INT64_MAX : 0;
}

/* For a parameter, where the line that declares it is no statement. */
static uint32_t definition_of(struct reader *reader, uint32_t function)
{
    int64_t line =
        function < reader->functions.capacity ? reader->functions.items[function].line : 0;
    return line ? position_numbered(reader, function, raw_at_line(line)) : 0;
}

void changes_take(struct thread *thread, struct text payload)
{
    struct replay *replay = &thread->replay;
    struct raw_change raw = PAYLOAD_AS(struct raw_change, payload);
    struct text texts = text_after(payload, sizeof raw);
    size_t before_value = (size_t)raw.through_size + raw.name_size + 1;
    replay->time += raw.delta;
    if (raw.kind > VARIABLE_RESULT || before_value > texts.size) {
        trace_notice(replay->reader->trace, "damaged changes of variables skipped", NULL, 1);
        return;
    }
    struct changed changed = {
        .kind = raw.kind,
        .flags = raw.flags & (CHANGE_ARGUMENT | CHANGE_SEEN | CHANGE_IN_PLACE),
        .at = statement_position(replay->reader, raw.statement),
        .name = spelling_in((struct text){texts.data + raw.through_size, raw.name_size}),
        .through = {texts.data, raw.through_size},
        .owner = identity_in(thread, raw.owner),
        .value = spelling_in(repeat_follow(text_after(texts, before_value), thread->words)),
        .identity = identity_in(thread, raw.identity),
    };
    if (raw.flags & RAW_CHANGE_TO_ARGUMENT &&
        !(changed.value = argument_named(thread, changed.name)).size)
        return;
    if (!replay->lane->starts.count || replay->lane->too_deep)
        return;
    if (!raw.statement && raw.flags & CHANGE_ARGUMENT)
        changed.at = definition_of(replay->reader, ARRAY_LAST(replay->lane->starts)->number);
    lane_catch_up(replay);
    trace_change(replay->reader->trace, replay->lane->thread,
                 nanoseconds(replay->reader, replay->time), &changed);
}
