#include "analysis/diff/walk.h"

#include "values/stored.h"

#include <assert.h>

enum {
    FARTHEST_LOOK = 1 << 15, /* calls; well within what a run keeps in memory */
    MOST_CHANGES_A_LINE = 256
};

enum stage {
    AT_ARGUMENTS,
    AT_EVENTS,
    AT_ENDING,
    AT_EXIT
};

struct frame {
    struct cursor cursors[SIDES];
    enum stage stage;
    int argument;        /* the next to compare */
    bool told_ending;    /* early, as the cause of what follows */
    bool ends_otherwise; /* and not just in noise */
    bool is_noisy;       /* and has been counted as that */
    bool is_moving;      /* `move` is under way */
    struct move move;
    struct plan plan;
    struct diff_event same[SIDES];
    int64_t same_count;
    int64_t lines[SIDES]; /* a pair of hits whose changes are yet to be compared, or 0 */
    size_t change;        /* the next of the left one's */
};

static struct frame *push(struct walk *walk, struct cursor left, struct cursor right)
{
    struct frame *frame = ARRAY_ADD(*walk);
    *frame = (struct frame){.cursors = {left, right}, .stage = AT_EVENTS};
    return frame;
}

void walk_lanes(struct walk *walk, struct comparison *comparison, struct lane_pair pair)
{
    push(walk, cursor_in_lane(&comparison->inputs[LEFT], pair.lanes[LEFT]),
         cursor_in_lane(&comparison->inputs[RIGHT], pair.lanes[RIGHT]));
}

static void note_noise(struct comparison *comparison, struct frame *frame, bool in_ending)
{
    frame->is_noisy =
        frame->is_noisy || count_noisy_call(comparison, frame->cursors[LEFT].call,
                                            frame->cursors[RIGHT].call, !in_ending, in_ending);
}

static void enter(struct walk *walk, struct comparison *comparison, struct cursor left,
                  struct cursor right)
{
    const struct digest *a = call_digest(&comparison->inputs[LEFT], left.call);
    const struct digest *b = call_digest(&comparison->inputs[RIGHT], right.call);
    struct frame *frame = push(walk, left, right);
    frame->stage = a->is_source                   ? AT_ENDING
                   : a->arguments != b->arguments ? AT_ARGUMENTS
                                                  : AT_EVENTS;
    if (a->function == b->function && a->arguments == b->arguments &&
        a->exact_start != b->exact_start)
        note_noise(comparison, frame, false);
    count_partial_call(comparison, left.call, right.call);
}

void walk_calls(struct walk *walk, struct comparison *comparison, const struct call calls[SIDES])
{
    struct cursor outside[SIDES], inside[SIDES];
    for (int side = 0; side < SIDES; side++) {
        outside[side] = (struct cursor){.lane = calls[side].lane, .call = calls[side].parent};
        inside[side] =
            cursor_in_call(&comparison->inputs[side], calls[side].lane, calls[side].id, 0);
    }
    push(walk, outside[LEFT], outside[RIGHT])->stage = AT_EXIT;
    enter(walk, comparison, inside[LEFT], inside[RIGHT]);
}

void walk_free(struct walk *walk)
{
    for (size_t i = 0; i < walk->count; i++)
        free(walk->items[i].plan.items);
    free(walk->items);
    *walk = (struct walk){0};
}

/* Starts a difference at the frame's place. */
static void begin(struct frame *frame, enum difference_kind kind, struct difference *difference)
{
    *difference = (struct difference){.kind = kind, .same_count = frame->same_count};
    for (int side = 0; side < SIDES; side++)
        difference->sides[side] = (struct difference_side){.lane = frame->cursors[side].lane,
                                                           .within = frame->cursors[side].call,
                                                           .same = frame->same[side]};
    frame->same_count = 0;
}

/* One that is about the innermost pair of calls themselves. */
static void begin_at_calls(struct walk *walk, enum difference_kind kind,
                           struct difference *difference)
{
    struct frame *frame = ARRAY_LAST(*walk);
    assert(walk->count > 1);
    begin(frame - 1, kind, difference);
    for (int side = 0; side < SIDES; side++) {
        difference->sides[side].lane = frame->cursors[side].lane;
        difference->sides[side].event =
            (struct diff_event){.kind = DIFF_EVENT_CALL, .id = frame->cursors[side].call};
        difference->sides[side].count = 1;
    }
}

void read_value_pair(struct comparison *comparison, int64_t left, int64_t right)
{
    query_values(comparison->inputs[LEFT].db, left, &comparison->values[LEFT]);
    query_values(comparison->inputs[RIGHT].db, right, &comparison->values[RIGHT]);
}

bool argument_pair(const struct comparison *comparison, int index, struct argument_pair *pair)
{
    for (int side = 0; side < SIDES; side++) {
        struct text other = buffer_text(&comparison->values[!side].arguments);
        struct json json = json_over(buffer_text(&comparison->values[side].arguments));
        for (json_open(&json, '{'); json_next_key(&json, &pair->name);) {
            pair->values[side] = json_take(&json);
            if (side == LEFT && index-- > 0)
                continue;
            pair->values[!side] = json_member(other, pair->name);
            if (side == LEFT || (!pair->values[LEFT].size && !index--))
                return true;
        }
    }
    return false;
}

/* Noise of another length moves a cut, and a value may be masked in one run only. */
static bool agree_where_shown(struct comparison *comparison, struct text name, struct text left,
                              struct text right)
{
    struct noise_filter *filter = &comparison->inputs[LEFT].filter;
    return noise_values_agree(filter, name, stored_spelling(&filter->trees[LEFT], left),
                              stored_spelling(&filter->trees[RIGHT], right));
}

/* With its name, since that can mark a value as noise. */
static bool same_argument(struct comparison *comparison, const struct argument_pair *pair)
{
    for (int side = 0; side < SIDES; side++) {
        buffer_set(&comparison->texts[side], pair->name);
        buffer_add_char(&comparison->texts[side], '=');
        buffer_add(&comparison->texts[side], pair->values[side]);
    }
    return noise_same(&comparison->inputs[LEFT].filter, buffer_text(&comparison->texts[LEFT]),
                      buffer_text(&comparison->texts[RIGHT]));
}

static bool compare_arguments(struct walk *walk, struct comparison *comparison,
                              struct difference *difference)
{
    struct frame *frame = ARRAY_LAST(*walk);
    read_value_pair(comparison, frame->cursors[LEFT].call, frame->cursors[RIGHT].call);
    for (struct argument_pair pair; argument_pair(comparison, frame->argument++, &pair);) {
        if (!same_argument(comparison, &pair)) {
            if (agree_where_shown(comparison, pair.name, pair.values[LEFT], pair.values[RIGHT]))
                continue;
            begin_at_calls(walk, DIFFERENCE_ARGUMENT, difference);
            difference->argument = frame->argument - 1;
            return true;
        }
        struct noise_filter *filter = &comparison->inputs[LEFT].filter;
        if (noise_exact_hash(filter, buffer_text(&comparison->texts[LEFT])) !=
            noise_exact_hash(filter, buffer_text(&comparison->texts[RIGHT])))
            note_noise(comparison, frame, false);
    }
    frame->stage = AT_EVENTS;
    return false;
}

/* The right line's change of the variable that the left input has at hand; or NULL. Like lines
 * mostly set the same variables in the same order, so the search begins at the same index. */
static const struct change *counterpart(struct comparison *comparison, size_t index)
{
    struct diff_input *inputs = comparison->inputs;
    const struct changes *list = &comparison->changes[RIGHT];
    for (size_t i = 0; i < list->count; i++) {
        const struct change *change = &list->items[(index + i) % list->count];
        query_change_texts(inputs[RIGHT].db, change, &inputs[RIGHT].change);
        if (is_stored(change) && text_equal(buffer_text(&inputs[LEFT].change.label),
                                            buffer_text(&inputs[RIGHT].change.label)))
            return change;
    }
    return NULL;
}

/* What a pair of lines set is compared once the calls that they made have been. */
static bool compare_variables(struct frame *frame, struct comparison *comparison,
                              struct difference *difference)
{
    struct diff_input *inputs = comparison->inputs;
    struct hit hit;
    for (int side = 0; side < SIDES; side++) {
        if (!query_hit(inputs[side].db, frame->lines[side], &hit))
            return false;
        query_changes_of_hit(inputs[side].db, &hit, MOST_CHANGES_A_LINE,
                             &comparison->changes[side]);
    }
    while (frame->change < comparison->changes[LEFT].count) {
        const struct change *changes[SIDES] = {&comparison->changes[LEFT].items[frame->change]};
        query_change_texts(inputs[LEFT].db, changes[LEFT], &inputs[LEFT].change);
        changes[RIGHT] = counterpart(comparison, frame->change++);
        struct argument_pair pair = {
            buffer_text(&inputs[LEFT].change.name),
            {buffer_text(&inputs[LEFT].change.json), buffer_text(&inputs[RIGHT].change.json)}};
        if (!is_stored(changes[LEFT]) || !changes[RIGHT] || same_argument(comparison, &pair) ||
            agree_where_shown(comparison, pair.name, pair.values[LEFT], pair.values[RIGHT]))
            continue;
        begin(frame, DIFFERENCE_VARIABLE, difference);
        for (int side = 0; side < SIDES; side++) {
            difference->sides[side].event = (struct diff_event){
                DIFF_EVENT_CHANGE, changes[side]->id, .writer = changes[side]->call};
            difference->sides[side].count = 1;
        }
        return true;
    }
    frame->lines[LEFT] = 0;
    frame->change = 0;
    return false;
}

static unsigned ending_flags(struct comparison *comparison, const struct frame *frame, int side)
{
    struct call call = {0};
    query_call(comparison->inputs[side].db, frame->cursors[side].call, &call);
    return call.flags & (CALL_THREW | CALL_UNFINISHED);
}

static bool compare_endings(struct walk *walk, struct comparison *comparison,
                            struct difference *difference)
{
    struct frame *frame = ARRAY_LAST(*walk);
    struct diff_input *inputs = comparison->inputs;
    int64_t left = frame->cursors[LEFT].call, right = frame->cursors[RIGHT].call;
    if (!left || !right || frame->told_ending ||
        call_digest(&inputs[LEFT], left)->ending == call_digest(&inputs[RIGHT], right)->ending)
        return false;
    frame->told_ending = true;
    read_value_pair(comparison, left, right);
    const struct values *a = &comparison->values[LEFT], *b = &comparison->values[RIGHT];
    unsigned changed =
        ending_flags(comparison, frame, LEFT) ^ ending_flags(comparison, frame, RIGHT);
    struct noise_filter *filter = &inputs[LEFT].filter;
    struct text thrown[] = {buffer_text(&a->exception), buffer_text(&b->exception)};
    struct text results[] = {buffer_text(&a->result), buffer_text(&b->result)};
    if (changed & CALL_THREW ||
        (inputs[LEFT].with_values && !noise_same(filter, thrown[LEFT], thrown[RIGHT]) &&
         !noise_values_agree(filter, NO_TEXT, thrown[LEFT], thrown[RIGHT])))
        begin_at_calls(walk, DIFFERENCE_EXCEPTION, difference);
    else if (changed || !(noise_same(filter, results[LEFT], results[RIGHT]) ||
                          agree_where_shown(comparison, NO_TEXT, results[LEFT], results[RIGHT])))
        begin_at_calls(walk, DIFFERENCE_RETURN, difference);
    else
        return false;
    frame->ends_otherwise = true;
    return true;
}

static void note_noise_in_ending(struct comparison *comparison, struct frame *frame)
{
    int64_t left = frame->cursors[LEFT].call, right = frame->cursors[RIGHT].call;
    if (left && right && !frame->ends_otherwise &&
        call_digest(&comparison->inputs[LEFT], left)->exact_ending !=
            call_digest(&comparison->inputs[RIGHT], right)->exact_ending)
        note_noise(comparison, frame, true);
}

static void leave(struct walk *walk)
{
    assert(walk->count);
    struct frame *done = &walk->items[--walk->count];
    free(done->plan.items);
    if (!walk->count || !done->cursors[LEFT].call)
        return;
    struct frame *frame = done - 1;
    for (int side = 0; side < SIDES; side++) {
        /* It has gone past the hits inside the call, which spares a search. */
        if (frame->cursors[side].after == done->cursors[side].last)
            frame->cursors[side].hit = MAX(frame->cursors[side].hit, done->cursors[side].hit);
        frame->same[side] =
            (struct diff_event){.kind = DIFF_EVENT_CALL, .id = done->cursors[side].call};
    }
    frame->same_count += !done->told_ending;
}

/* A job that another worker took is compared when the left run comes to it. */
static bool follow_moved_job(struct walk *walk, struct comparison *comparison,
                             const struct diff_event events[SIDES])
{
    struct cursor *cursors = ARRAY_LAST(*walk)->cursors;
    struct diff_input *inputs = comparison->inputs;
    struct call twin;
    for (int side = 0; side < SIDES; side++) {
        if (!moved_job(inputs, &comparison->matching, side, &events[side], cursors[!side].lane,
                       &twin))
            continue;
        struct cursor job =
            cursor_in_call(&inputs[side], cursors[side].lane, events[side].id, cursors[side].hit);
        cursor_pass(&inputs[side], &cursors[side], &events[side]);
        if (side == LEFT)
            enter(walk, comparison, job, cursor_in_call(&inputs[RIGHT], twin.lane, twin.id, 0));
        return true;
    }
    return false;
}

static bool same_output(struct comparison *comparison, const struct frame *frame,
                        const struct diff_event events[SIDES])
{
    struct text texts[SIDES];
    int64_t time;
    for (int side = 0; side < SIDES; side++)
        texts[side] = printed_text(&comparison->inputs[side], frame->cursors[side].lane,
                                   frame->cursors[side].call, events[side].id, &time);
    return noise_same(&comparison->inputs[LEFT].filter, texts[LEFT], texts[RIGHT]);
}

/* Most pairs of calls are alike throughout, which shows without walking them. */
static bool are_plainly_alike(struct comparison *comparison, int64_t left, int64_t right)
{
    struct diff_input *inputs = comparison->inputs;
    int64_t size = call_digest(&inputs[LEFT], left)->descendants + 1, *unlike = comparison->unlike;
    int64_t ahead = unlike[LEFT] - left;
    if (size > FARTHEST_LOOK || (ahead >= 0 && ahead < size && unlike[RIGHT] - right == ahead))
        return false;
    int64_t count = count_alike(inputs, left, right, size);
    if (count < size) {
        unlike[LEFT] = left + count;
        unlike[RIGHT] = right + count;
    } else {
        count_in_alike_calls(comparison, left, right, size);
    }
    return count == size;
}

static bool take_pair(struct walk *walk, struct comparison *comparison,
                      const struct diff_event events[SIDES], struct difference *difference)
{
    struct frame *frame = ARRAY_LAST(*walk);
    struct cursor *cursors = frame->cursors;
    struct diff_input *inputs = comparison->inputs;
    frame->is_moving = false;
    for (int side = 0; side < SIDES; side++)
        cursor_pass(&inputs[side], &cursors[side], &events[side]);
    bool is_call = events[LEFT].kind == DIFF_EVENT_CALL;
    for (int side = 0; side < SIDES && inputs[side].with_changes; side++)
        if (events[side].kind == DIFF_EVENT_LINE)
            frame->lines[side] = events[side].id;
    if (is_call)
        read_ahead(inputs, events[LEFT].id, events[RIGHT].id);
    if (is_call && !are_plainly_alike(comparison, events[LEFT].id, events[RIGHT].id)) {
        enter(walk, comparison,
              cursor_in_call(&inputs[LEFT], cursors[LEFT].lane, events[LEFT].id, cursors[LEFT].hit),
              cursor_in_call(&inputs[RIGHT], cursors[RIGHT].lane, events[RIGHT].id,
                             cursors[RIGHT].hit));
        return false;
    }
    if (is_call || events[LEFT].exact == events[RIGHT].exact ||
        same_output(comparison, frame, events)) {
        count_in_alike_lines(comparison, cursors, events);
        memcpy(frame->same, events, sizeof frame->same);
        frame->same_count++;
        return false;
    }
    begin(frame, DIFFERENCE_OUTPUT, difference);
    for (int side = 0; side < SIDES; side++) {
        difference->sides[side].event = events[side];
        difference->sides[side].count = 1;
    }
    return true;
}

/* Passes the event and those like it that follow, as far as the move goes. Gives how many. */
static int64_t pass_alike(struct comparison *comparison, struct frame *frame, int side,
                          struct diff_event event)
{
    struct diff_input *input = &comparison->inputs[side];
    struct diff_event next = event;
    struct call twin;
    int64_t count = 0;
    do {
        cursor_pass(input, &frame->cursors[side], &next);
        next = cursor_peek(input, &frame->cursors[side]);
        count++;
    } while (--frame->move.skipped[side] && next.kind == event.kind &&
             event.kind != DIFF_EVENT_OUTPUT &&
             (event.kind == DIFF_EVENT_LINE || next.what == event.what) &&
             !moved_job(comparison->inputs, &comparison->matching, side, &next,
                        frame->cursors[!side].lane, &twin));
    return count;
}

/* Acts with no counterpart. A branch comes before the calls that it leads to. */
static void take_unpaired(struct comparison *comparison, struct frame *frame,
                          const struct diff_event events[SIDES], struct difference *difference)
{
    unsigned kinds = 0;
    for (int side = 0; side < SIDES; side++)
        kinds |= frame->move.skipped[side] ? 1U << events[side].kind : 0;
    enum diff_event_kind kind = kinds & 1U << DIFF_EVENT_LINE   ? DIFF_EVENT_LINE
                                : kinds & 1U << DIFF_EVENT_CALL ? DIFF_EVENT_CALL
                                                                : DIFF_EVENT_OUTPUT;
    begin(frame,
          kind == DIFF_EVENT_LINE   ? DIFFERENCE_LINE
          : kind == DIFF_EVENT_CALL ? DIFFERENCE_CALL
                                    : DIFFERENCE_OUTPUT,
          difference);
    for (int side = 0; side < SIDES; side++) {
        bool is_taken = events[side].kind == kind && frame->move.skipped[side];
        /* A run that took no branch of its own still went on to some statement. */
        if (is_taken || (events[side].kind == DIFF_EVENT_LINE && kind == DIFF_EVENT_LINE))
            difference->sides[side].event = events[side];
        if (is_taken)
            difference->sides[side].count = pass_alike(comparison, frame, side, events[side]);
    }
}

static void choose_move(struct comparison *comparison, struct frame *frame,
                        const struct diff_event events[SIDES])
{
    if (!events[LEFT].kind || !events[RIGHT].kind) {
        frame->move =
            (struct move){{events[LEFT].kind ? INT64_MAX : 0, events[RIGHT].kind ? INT64_MAX : 0}};
    } else if (frame->is_moving) {
        return;
    } else if (!frame->plan.count && events[LEFT].exact == events[RIGHT].exact) {
        frame->move = (struct move){0};
    } else {
        if (!frame->plan.count)
            align(comparison->inputs, &comparison->matching, frame->cursors, &frame->plan);
        frame->move = frame->plan.items[--frame->plan.count];
    }
    frame->is_moving = true;
}

static bool compare_events(struct walk *walk, struct comparison *comparison,
                           struct difference *difference)
{
    struct frame *frame = ARRAY_LAST(*walk);
    struct diff_event events[SIDES];
    for (int side = 0; side < SIDES; side++)
        events[side] = cursor_peek(&comparison->inputs[side], &frame->cursors[side]);
    bool has_ended = !events[LEFT].kind && !events[RIGHT].kind;
    if ((has_ended || events[LEFT].kind == DIFF_EVENT_LINE ||
         events[RIGHT].kind == DIFF_EVENT_LINE) &&
        compare_variables(frame, comparison, difference))
        return true;
    if (has_ended) {
        frame->stage = AT_ENDING;
        return false;
    }
    if (comparison->matching.twins[LEFT].count && follow_moved_job(walk, comparison, events))
        return false;
    /* A call that was cut short lacks the rest because of that. */
    for (int side = 0; side < SIDES; side++)
        if (!events[side].kind && ending_flags(comparison, frame, side) &&
            compare_endings(walk, comparison, difference))
            return true;
    choose_move(comparison, frame, events);
    if (!frame->move.skipped[LEFT] && !frame->move.skipped[RIGHT])
        return take_pair(walk, comparison, events, difference);
    take_unpaired(comparison, frame, events, difference);
    return true;
}

bool walk_next(struct walk *walk, struct comparison *comparison, struct difference *difference)
{
    bool found = false;
    while (!db_error(comparison->inputs[LEFT].db) && !db_error(comparison->inputs[RIGHT].db)) {
        if (found || !walk->count)
            return found;
        switch (ARRAY_LAST(*walk)->stage) {
        case AT_ARGUMENTS:
            found = compare_arguments(walk, comparison, difference);
            break;
        case AT_EVENTS:
            found = compare_events(walk, comparison, difference);
            break;
        case AT_ENDING:
            found = compare_endings(walk, comparison, difference);
            note_noise_in_ending(comparison, ARRAY_LAST(*walk));
            leave(walk);
            break;
        case AT_EXIT:
            leave(walk);
            break;
        }
    }
    return false;
}
