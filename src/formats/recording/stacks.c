#include "formats/recording/stacks.h"

#include "base/hash.h"
#include "formats/samples.h"
#include "native/go_table.h"
#include "native/scopes.h"
#include "native/types.h"
#include "values/stored.h"

#define MOST_WITHOUT_LINES 32
#define COMPARED_PAIRS 256

struct frame {
    uint32_t function;
    uint32_t arguments; /* in `texts`: where in the function it is; or 0 */
    uint32_t position;  /* the same, where that is a line of source */
    bool is_system;     /* inlined from one of the system's headers */
    bool is_unwound, is_variadic, is_nameless;
    bool is_last; /* of those that one number stands for */
};

struct stacks {
    /* One more than an index: by number, and by place, which each process numbers again. */
    ARRAY(uint32_t) first_frames;
    struct map places, standing; /* the second is by function and position */
    ARRAY(struct frame) frames;
    frame_list listed, compared;        /* indexes */
    struct intern texts, without_lines; /* the second has paths */
    struct buffer name, path, arguments;
    inline_scopes scopes;
    /* The hashes of two stacks, with whether they are one call in the low bit. */
    uint64_t compared_pairs[COMPARED_PAIRS];

    struct sampler sampler;
    struct map lanes; /* the store's, by process and thread */
    frame_list reversed, sampled, sampled_at;
    ARRAY(int64_t) last_counted; /* by position: in which stack */
    int64_t stack_count, period_count;
};

static struct stacks *stacks_of(struct reader *reader)
{
    if (!reader->stacks) {
        reader->stacks = xcalloc(1, sizeof *reader->stacks);
        reader->stacks->sampler.trace = reader->trace;
    }
    return reader->stacks;
}

/* Says of the latest frame that it is at the place that `stacks->name` holds. */
static void place_frame(struct stacks *stacks)
{
    stacks->arguments.size = 0;
    argument_add(&stacks->arguments, TEXT("at"), buffer_text(&stacks->name));
    if (ARRAY_LAST(stacks->frames)->is_variadic)
        argument_add_json(&stacks->arguments, TEXT("variadic"), TEXT("true"));
    ARRAY_LAST(stacks->frames)->arguments =
        intern_add(&stacks->texts, buffer_text(&stacks->arguments));
}

static void place_at_line(struct reader *reader, Dwarf_Die *unit, const char *file, uint64_t line)
{
    struct stacks *stacks = reader->stacks;
    if (!file || !line)
        return;
    stacks->path.size = 0;
    symbols_add_path(&stacks->path, unit, file);
    ARRAY_LAST(stacks->frames)->position =
        trace_position(reader->trace, buffer_text(&stacks->path), (int64_t)line);
    stacks->name.size = 0;
    buffer_printf(&stacks->name, "%s:%llu", basename(file), (unsigned long long)line);
    place_frame(stacks);
}

static void add_inlined(struct reader *reader, Dwarf_Die *unit, Dwarf_Die *call)
{
    struct stacks *stacks = reader->stacks;
    scope_describe(unit, call, &stacks->name, &stacks->path);
    *ARRAY_ADD(stacks->frames) = (struct frame){
        trace_function(reader->trace, buffer_text(&stacks->name), buffer_text(&stacks->path),
                       (int64_t)die_number(call, DW_AT_decl_line)),
        .is_unwound = true, .is_system = symbols_is_system("", buffer_string(&stacks->path))};
}

static void add_scopes(struct reader *reader, struct debug_function *debug, uint64_t address)
{
    inline_scopes *scopes = &reader->stacks->scopes;
    scopes_at(debug, address, scopes);
    for (size_t i = 0; i < scopes->count; i++) {
        struct inline_scope *scope = &scopes->items[i];
        if (i)
            add_inlined(reader, &debug->unit, &scope->die);
        place_at_line(reader, &debug->unit, scope->file, scope->line);
    }
}

static bool add_go_frames(struct reader *reader, const struct note *note)
{
    struct go_frame frames[GO_INLINING_MOST];
    size_t count = go_frames(symbols_go(reader->reading->symbols, note->first, note->raw.b),
                             note->raw.a, frames);
    for (size_t i = 0; i < count; i++) {
        if (i)
            *ARRAY_ADD(reader->stacks->frames) =
                (struct frame){trace_function(reader->trace, text_of(frames[i].name),
                                              text_of(frames[i].file), frames[i].first_line),
                               .is_unwound = true};
        place_at_line(reader, NULL, frames[i].file, frames[i].line);
    }
    return count;
}

static void add_instruction(struct reader *reader, const struct note *note)
{
    struct stacks *stacks = reader->stacks;
    struct symbols *symbols = reader->reading->symbols;
    struct function_facts facts = {.name = note->first};
    struct debug_function debug;
    uint64_t start = note->raw.a - note->raw.extra;
    bool has_file = *note->first != '[';
    if (has_file && !note->raw.extra)
        start = symbols_start(symbols, note->first, note->raw.b, start);
    if (has_file)
        function_describe(reader, note, start, &facts);
    *ARRAY_ADD(stacks->frames) =
        (struct frame){.function = trace_function(reader->trace, text_of(facts.name),
                                                  text_of(facts.file), facts.line),
                       .is_unwound = true,
                       .is_nameless = !facts.line && strstr(facts.name, "+0x")};
    if (!has_file)
        return;
    ARRAY_LAST(stacks->frames)->is_variadic =
        symbols_is_variadic(symbols, note->first, note->raw.b, start);
    stacks->name.size = 0;
    buffer_printf(&stacks->name, "%s+0x%llx", facts.module, (unsigned long long)note->raw.a);
    place_frame(stacks);
    if (add_go_frames(reader, note))
        return;
    if (symbols_debug(symbols, note->first, note->raw.b, start, &debug))
        add_scopes(reader, &debug, debug.address + (note->raw.a - start));
    else if (stacks->without_lines.ends.count < MOST_WITHOUT_LINES)
        intern_add(&stacks->without_lines, text_of(note->first));
}

/* A frame that Java or Node.js gave. Like an unwound one, it may be shared by moments. */
static uint32_t find_placed_frame(struct reader *reader, const struct note *note)
{
    struct stacks *stacks = reader->stacks;
    struct text file = text_of(note->second);
    uint32_t line = (uint32_t)note->raw.b;
    struct frame frame = {
        trace_function(reader->trace, text_of(note->first), file, (uint32_t)note->raw.a),
        .position = line ? trace_position(reader->trace, file, line) : 0, .is_unwound = true,
        .is_last = true};
    *ARRAY_ADD(stacks->frames) = frame;
    return (uint32_t)stacks->frames.count;
}

/* Gives one more than the index of the first. */
static uint32_t find_frames(struct reader *reader, uint32_t number)
{
    struct stacks *stacks = reader->stacks;
    struct note note;
    bool is_noted = note_of_function(reader, number, &note);
    if (is_noted && note.raw.kind == NOTE_PLACE)
        return find_placed_frame(reader, &note);
    bool is_instruction = is_noted && note.raw.kind == NOTE_FRAME;
    uint64_t place =
        is_instruction
            ? (text_hash(text_of(note.first)) + note.raw.b) * 0x9e3779b97f4a7c15U + note.raw.a
            : function_numbered(reader, number);
    int64_t *first = map_at(&stacks->places, place);
    if (!*first) {
        *first = (int64_t)stacks->frames.count + 1;
        if (is_instruction)
            add_instruction(reader, &note);
        else
            *ARRAY_ADD(stacks->frames) = (struct frame){.function = (uint32_t)place};
        ARRAY_LAST(stacks->frames)->is_last = true;
    }
    return (uint32_t)*first;
}

/* The frames that a number stands for, valid until the next call. */
static const struct frame *frames_of(struct reader *reader, uint32_t number)
{
    struct stacks *stacks = stacks_of(reader);
    number = MIN(number, FUNCTION_LIMIT);
    ARRAY_RESERVE(stacks->first_frames, number + 1);
    uint32_t *first = &stacks->first_frames.items[number];
    if (!*first)
        *first = find_frames(reader, number);
    return &stacks->frames.items[*first - 1];
}

/* Moves the frame that was listed last, which is of this function, to a raw position. */
static void move_listed(struct reader *reader, uint32_t number, uint32_t at)
{
    struct stacks *stacks = reader->stacks;
    uint32_t *index = ARRAY_LAST(stacks->listed);
    struct frame frame = stacks->frames.items[*index];
    if (frame.is_unwound || !(frame.position = position_numbered(reader, number, at)))
        return;
    int64_t *known = map_at(&stacks->standing, (uint64_t)frame.function << 32 | frame.position);
    if (!*known) {
        *ARRAY_ADD(stacks->frames) = frame;
        *known = (int64_t)stacks->frames.count;
    }
    *index = (uint32_t)*known - 1;
}

/* Output belongs to the caller of an inlined printf or operator<<, which a sample may be in. */
static void list_frames(struct reader *reader, const uint32_t *numbers, size_t count, size_t room,
                        bool is_sample)
{
    struct stacks *stacks = stacks_of(reader);
    stacks->listed.count = 0;
    for (size_t i = 0; i < count && stacks->listed.count < room; i++) {
        if (numbers[i] & RAW_STANDS) {
            if (stacks->listed.count)
                move_listed(reader, numbers[i - 1], numbers[i] & ~RAW_STANDS);
            continue;
        }
        const struct frame *frame = frames_of(reader, numbers[i]), *last = frame;
        while (!last->is_last)
            last++;
        while (i + 1 == count && last->is_system && !is_sample)
            last--;
        for (; frame <= last && stacks->listed.count < room; frame++)
            *ARRAY_ADD(stacks->listed) = (uint32_t)(frame - stacks->frames.items);
    }
}

static void leave_down_to(struct reader *reader, struct seen_stack *stack, size_t depth)
{
    for (; stack->open.count > depth; stack->open.count--)
        trace_leave(reader->trace, stack->thread, stack->time, 0, NULL);
}

void stacks_leave(struct reader *reader, struct seen_stack *stack)
{
    leave_down_to(reader, stack, 0);
}

bool stacks_are_shared(const struct seen_stack *stack, int64_t time)
{
    return stack->open.count && time - stack->time < SHARING_TIME;
}

static bool is_alike(const struct stacks *stacks, const struct seen_stack *stack, uint32_t one,
                     uint32_t other)
{
    const struct frame *a = &stacks->frames.items[one], *b = &stacks->frames.items[other];
    return (a->is_unwound || stack->is_extracted) && a->function == b->function &&
           a->arguments == b->arguments && a->position == b->position;
}

static bool are_nameless(const struct stacks *stacks, const frame_list *list, size_t from)
{
    while (from < list->count && stacks->frames.items[list->items[from]].is_nameless)
        from++;
    return from >= list->count;
}

static bool are_one_call(struct reader *reader, const struct seen_stack *stack,
                         const uint32_t *numbers, size_t count)
{
    const uint32_t *own = stack->numbers.items;
    size_t same = 0, most = MIN(count, stack->numbers.count);
    /* Traced frames come first, and two with one name may be two calls. */
    if (*own & RAW_STANDS || !frames_of(reader, *own)->is_unwound)
        return false;
    while (same + 1 < most && own[same] == numbers[same])
        same++;
    struct stacks *stacks = reader->stacks;
    list_frames(reader, own + same, stack->numbers.count - same, MAX_DEPTH, false);
    frame_list first = stacks->listed;
    stacks->listed = stacks->compared;
    stacks->compared = first;
    list_frames(reader, numbers + same, count - same, MAX_DEPTH, false);
    const frame_list *second = &stacks->listed;
    most = MIN(first.count, second->count);
    for (same = 0; same < most && is_alike(stacks, stack, first.items[same], second->items[same]);)
        same++;
    if (same < most) {
        const struct frame *a = &stacks->frames.items[first.items[same]],
                           *b = &stacks->frames.items[second->items[same]];
        same += a->function == b->function && !a->position && !b->position;
    }
    return are_nameless(stacks, &first, same) && are_nameless(stacks, second, same);
}

/* A program prints from a few places, so the same pairs come again and again. */
bool stacks_are_one_call(struct reader *reader, const struct seen_stack *stack,
                         const uint32_t *numbers, size_t count)
{
    if (!count || !stack->numbers.count)
        return count == stack->numbers.count;
    uint64_t hash = hash_fold(
        stack->is_extracted, name_hash((const char *)numbers, count * sizeof *numbers),
        name_hash((const char *)stack->numbers.items, stack->numbers.count * sizeof *numbers));
    uint64_t *known = &stacks_of(reader)->compared_pairs[hash % COMPARED_PAIRS];
    if ((*known ^ hash) > 1)
        *known = (hash & ~UINT64_C(1)) | are_one_call(reader, stack, numbers, count);
    return *known & 1;
}

void stacks_enter(struct reader *reader, struct seen_stack *stack, uint32_t thread, int64_t time,
                  size_t room)
{
    list_frames(reader, stack->numbers.items, stack->numbers.count, room, false);
    const struct stacks *stacks = reader->stacks;
    size_t shared = 0,
           most = stacks_are_shared(stack, time) ? MIN(stack->open.count, stacks->listed.count) : 0;
    while (shared < most &&
           is_alike(stacks, stack, stack->open.items[shared], stacks->listed.items[shared]))
        shared++;
    leave_down_to(reader, stack, shared);
    for (; shared < stacks->listed.count; shared++) {
        const struct frame *frame = &stacks->frames.items[stacks->listed.items[shared]];
        struct details details = {
            .flags = CALL_UNCOUNTED | (frame->is_unwound ? CALL_UNTIMED : 0),
            .frame = {frame->position, .called_from = shared ? 0 : stack->called_from}};
        if (frame->arguments)
            details.arguments = intern_text(&stacks->texts, frame->arguments);
        trace_enter(reader->trace, thread, time, frame->function, &details);
        *ARRAY_ADD(stack->open) = stacks->listed.items[shared];
    }
    stack->numbers.count = 0;
    stack->thread = thread;
    stack->time = time;
}

void stacks_end_moment(struct reader *reader, struct seen_stack *stack)
{
    if (stack->open.count && !stack->is_extracted &&
        (reader->pauses.count || !reader->stacks->frames.items[*stack->open.items].is_unwound))
        stacks_leave(reader, stack);
}

static uint32_t sample_lane(struct reader *reader, const struct raw_chunk *origin,
                            const struct raw_sample *sample)
{
    uint32_t thread = sample->thread ? sample->thread : (uint32_t)sample->tid | THREAD_BY_ID;
    int64_t *known = map_at(&reader->stacks->lanes, (uint64_t)origin->process << 32 | thread);
    if (!*known) {
        struct lane lane = {.origin = {.process = origin->process,
                                       .pid = origin->pid,
                                       .tid = sample->tid,
                                       .thread = thread},
                            .process = process_numbered(reader, origin->process)};
        *known = trace_side_lane(reader->trace, lane_thread(reader, &lane));
    }
    return (uint32_t)*known;
}

/* A line counts once however often it is on the stack, and the innermost has the self time. */
static void time_lines(struct reader *reader, uint32_t periods, int64_t time)
{
    struct stacks *stacks = reader->stacks;
    int64_t self = time;
    for (size_t i = stacks->sampled_at.count; i--;) {
        uint32_t position = stacks->sampled_at.items[i];
        ARRAY_RESERVE(stacks->last_counted, (size_t)position + 1);
        if (!position || stacks->last_counted.items[position] == stacks->stack_count)
            continue;
        stacks->last_counted.items[position] = stacks->stack_count;
        trace_hit_totals(reader->trace, trace_statement_at(reader->trace, position), periods, time,
                         self);
        self = 0;
    }
}

void stacks_sample(struct reader *reader, const struct raw_chunk *origin, uint64_t time,
                   struct text payload)
{
    struct stacks *stacks = stacks_of(reader);
    const struct raw_sample *sample = (const void *)payload.data;
    stacks->reversed.count = stacks->sampled.count = stacks->sampled_at.count = 0;
    for (size_t i = (payload.size - sizeof *sample) / sizeof *sample->functions; i--;)
        *ARRAY_ADD(stacks->reversed) = sample->functions[i];
    list_frames(reader, stacks->reversed.items, stacks->reversed.count, MAX_DEPTH, true);
    for (size_t i = 0; i < stacks->listed.count; i++) {
        const struct frame *frame = &stacks->frames.items[stacks->listed.items[i]];
        *ARRAY_ADD(stacks->sampled) = frame->function;
        *ARRAY_ADD(stacks->sampled_at) = frame->position;
    }
    stacks->stack_count++;
    stacks->period_count += sample->periods;
    int64_t interval = sample->periods * (SECOND / MAX(reader->control->sample_hz, 1));
    if (reader->options & RAW_OPTION_ATTACHED)
        time_lines(reader, sample->periods, interval);
    sample_standing_at(
        &stacks->sampler, sample_lane(reader, origin, sample), nanoseconds(reader, time), interval,
        (struct sample){&stacks->sampled, sample->periods, UNKNOWN}, stacks->sampled_at.items);
}

static void list_without_lines(struct reader *reader, struct stacks *stacks)
{
    stacks->name.size = 0;
    for (uint32_t id = 1; id <= stacks->without_lines.ends.count; id++)
        buffer_printf(&stacks->name, "%s%s", id > 1 ? ", " : "",
                      intern_text(&stacks->without_lines, id).data);
    if (stacks->name.size)
        trace_property(reader->trace, WITHOUT_LINES, buffer_text(&stacks->name));
    intern_free(&stacks->without_lines);
}

void stacks_finish(struct reader *reader)
{
    struct stacks *stacks = stacks_of(reader);
    stacks->name.size = 0;
    buffer_printf(&stacks->name, "%u Hz; %lld stacks stand for %lld samples",
                  reader->control->sample_hz, (long long)stacks->stack_count,
                  (long long)stacks->period_count);
    if (reader->control->sample_hz)
        trace_property(reader->trace, "sampling", buffer_text(&stacks->name));
    list_without_lines(reader, stacks);
    sampler_finish(&stacks->sampler);
    free(stacks->first_frames.items);
    map_free(&stacks->places);
    map_free(&stacks->lanes);
    intern_free(&stacks->texts);
    buffer_free(&stacks->name);
    buffer_free(&stacks->path);
    buffer_free(&stacks->arguments);
    free(stacks->frames.items);
    free(stacks->listed.items);
    free(stacks->compared.items);
    free(stacks->last_counted.items);
    free(stacks->reversed.items);
    free(stacks->sampled.items);
    free(stacks->sampled_at.items);
    free(stacks->scopes.items);
    map_free(&stacks->standing);
    free(stacks);
}
