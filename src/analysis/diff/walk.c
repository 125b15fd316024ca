#include "analysis/diff/walk.h"

#include "values/stored.h"

enum {
    FARTHEST_LOOK = 1 << 15 /* calls; well within what a run keeps in memory */
};

enum stage {
    AT_ARGUMENTS,
    AT_ACTS,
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
    struct act same[SIDES];
    int64_t same_count;
};

static struct frame *push(struct walk *walk, struct cursor left, struct cursor right)
{
    struct frame *frame = ARRAY_ADD(*walk);
    *frame = (struct frame){.cursors = {left, right}, .stage = AT_ACTS};
    return frame;
}

void walk_lanes(struct walk *walk, struct comparison *comparison, struct lane_pair pair)
{
    push(walk, cursor_in_lane(&comparison->runs[LEFT], pair.lanes[LEFT]),
         cursor_in_lane(&comparison->runs[RIGHT], pair.lanes[RIGHT]));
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
    const struct digest *a = run_digest(&comparison->runs[LEFT], left.call);
    const struct digest *b = run_digest(&comparison->runs[RIGHT], right.call);
    struct frame *frame = push(walk, left, right);
    frame->stage = a->is_source ? AT_ENDING : a->arguments != b->arguments ? AT_ARGUMENTS : AT_ACTS;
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
        inside[side] = cursor_in_call(&comparison->runs[side], calls[side].lane, calls[side].id, 0);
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
    begin(frame - 1, kind, difference);
    for (int side = 0; side < SIDES; side++) {
        difference->sides[side].lane = frame->cursors[side].lane;
        difference->sides[side].act =
            (struct act){.kind = ACT_CALL, .id = frame->cursors[side].call};
        difference->sides[side].count = 1;
    }
}

void read_value_pair(struct comparison *comparison, int64_t left, int64_t right)
{
    query_values(comparison->runs[LEFT].db, left, &comparison->values[LEFT]);
    query_values(comparison->runs[RIGHT].db, right, &comparison->values[RIGHT]);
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
    struct masker *masker = &comparison->runs[LEFT].masker;
    return noise_values_agree(masker, name, stored_spelling(&masker->trees[LEFT], left),
                              stored_spelling(&masker->trees[RIGHT], right));
}

/* With its name, since that can mark a value as noise. */
static bool same_argument(struct comparison *comparison, const struct argument_pair *pair)
{
    for (int side = 0; side < SIDES; side++) {
        buffer_set(&comparison->texts[side], pair->name);
        buffer_add_char(&comparison->texts[side], '=');
        buffer_add(&comparison->texts[side], pair->values[side]);
    }
    return noise_same(&comparison->runs[LEFT].masker, buffer_text(&comparison->texts[LEFT]),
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
        struct masker *masker = &comparison->runs[LEFT].masker;
        if (noise_exact_hash(masker, buffer_text(&comparison->texts[LEFT])) !=
            noise_exact_hash(masker, buffer_text(&comparison->texts[RIGHT])))
            note_noise(comparison, frame, false);
    }
    frame->stage = AT_ACTS;
    return false;
}

static unsigned ending_flags(struct comparison *comparison, const struct frame *frame, int side)
{
    struct call call = {0};
    query_call(comparison->runs[side].db, frame->cursors[side].call, &call);
    return call.flags & (CALL_THREW | CALL_UNFINISHED);
}

static bool compare_endings(struct walk *walk, struct comparison *comparison,
                            struct difference *difference)
{
    struct frame *frame = ARRAY_LAST(*walk);
    struct run *runs = comparison->runs;
    int64_t left = frame->cursors[LEFT].call, right = frame->cursors[RIGHT].call;
    if (!left || !right || frame->told_ending ||
        run_digest(&runs[LEFT], left)->ending == run_digest(&runs[RIGHT], right)->ending)
        return false;
    frame->told_ending = true;
    read_value_pair(comparison, left, right);
    const struct values *a = &comparison->values[LEFT], *b = &comparison->values[RIGHT];
    unsigned changed =
        ending_flags(comparison, frame, LEFT) ^ ending_flags(comparison, frame, RIGHT);
    struct masker *masker = &runs[LEFT].masker;
    struct text thrown[] = {buffer_text(&a->exception), buffer_text(&b->exception)};
    struct text results[] = {buffer_text(&a->result), buffer_text(&b->result)};
    if (changed & CALL_THREW ||
        (runs[LEFT].with_values && !noise_same(masker, thrown[LEFT], thrown[RIGHT]) &&
         !noise_values_agree(masker, NO_TEXT, thrown[LEFT], thrown[RIGHT])))
        begin_at_calls(walk, DIFFERENCE_EXCEPTION, difference);
    else if (changed || !(noise_same(masker, results[LEFT], results[RIGHT]) ||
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
        run_digest(&comparison->runs[LEFT], left)->exact_ending !=
            run_digest(&comparison->runs[RIGHT], right)->exact_ending)
        note_noise(comparison, frame, true);
}

static void leave(struct walk *walk)
{
    struct frame *done = &walk->items[--walk->count];
    free(done->plan.items);
    if (!walk->count || !done->cursors[LEFT].call)
        return;
    struct frame *frame = done - 1;
    for (int side = 0; side < SIDES; side++) {
        /* It has gone past the hits inside the call, which spares a search. */
        if (frame->cursors[side].after == done->cursors[side].last)
            frame->cursors[side].hit = MAX(frame->cursors[side].hit, done->cursors[side].hit);
        frame->same[side] = (struct act){.kind = ACT_CALL, .id = done->cursors[side].call};
    }
    frame->same_count += !done->told_ending;
}

/* A job that another worker took is compared when the left run comes to it. */
static bool follow_moved_job(struct walk *walk, struct comparison *comparison,
                             const struct act acts[SIDES])
{
    struct cursor *cursors = ARRAY_LAST(*walk)->cursors;
    struct run *runs = comparison->runs;
    struct call twin;
    for (int side = 0; side < SIDES; side++) {
        if (!moved_job(runs, &comparison->matching, side, &acts[side], cursors[!side].lane, &twin))
            continue;
        struct cursor job =
            cursor_in_call(&runs[side], cursors[side].lane, acts[side].id, cursors[side].hit);
        cursor_pass(&runs[side], &cursors[side], &acts[side]);
        if (side == LEFT)
            enter(walk, comparison, job, cursor_in_call(&runs[RIGHT], twin.lane, twin.id, 0));
        return true;
    }
    return false;
}

static bool same_output(struct comparison *comparison, const struct frame *frame,
                        const struct act acts[SIDES])
{
    struct text texts[SIDES];
    int64_t time;
    for (int side = 0; side < SIDES; side++)
        texts[side] = run_printed(&comparison->runs[side], frame->cursors[side].lane,
                                  frame->cursors[side].call, acts[side].id, &time);
    return noise_same(&comparison->runs[LEFT].masker, texts[LEFT], texts[RIGHT]);
}

/* Most pairs of calls are alike throughout, which shows without walking them. */
static bool are_plainly_alike(struct comparison *comparison, int64_t left, int64_t right)
{
    struct run *runs = comparison->runs;
    int64_t size = run_digest(&runs[LEFT], left)->descendants + 1, *unlike = comparison->unlike;
    int64_t ahead = unlike[LEFT] - left;
    if (runs[LEFT].with_hits || size > FARTHEST_LOOK ||
        (ahead >= 0 && ahead < size && unlike[RIGHT] - right == ahead))
        return false;
    int64_t count = count_alike(runs, left, right, size);
    if (count < size) {
        unlike[LEFT] = left + count;
        unlike[RIGHT] = right + count;
    } else {
        count_in_alike_calls(comparison, left, right, size);
    }
    return count == size;
}

static bool take_pair(struct walk *walk, struct comparison *comparison,
                      const struct act acts[SIDES], struct difference *difference)
{
    struct frame *frame = ARRAY_LAST(*walk);
    struct cursor *cursors = frame->cursors;
    struct run *runs = comparison->runs;
    frame->is_moving = false;
    for (int side = 0; side < SIDES; side++)
        cursor_pass(&runs[side], &cursors[side], &acts[side]);
    bool is_call = acts[LEFT].kind == ACT_CALL;
    if (is_call)
        read_ahead(runs, acts[LEFT].id, acts[RIGHT].id);
    if (is_call && !are_plainly_alike(comparison, acts[LEFT].id, acts[RIGHT].id)) {
        enter(
            walk, comparison,
            cursor_in_call(&runs[LEFT], cursors[LEFT].lane, acts[LEFT].id, cursors[LEFT].hit),
            cursor_in_call(&runs[RIGHT], cursors[RIGHT].lane, acts[RIGHT].id, cursors[RIGHT].hit));
        return false;
    }
    if (is_call || acts[LEFT].exact == acts[RIGHT].exact || same_output(comparison, frame, acts)) {
        count_in_alike_lines(comparison, cursors, acts);
        memcpy(frame->same, acts, sizeof frame->same);
        frame->same_count++;
        return false;
    }
    begin(frame, DIFFERENCE_OUTPUT, difference);
    for (int side = 0; side < SIDES; side++) {
        difference->sides[side].act = acts[side];
        difference->sides[side].count = 1;
    }
    return true;
}

/* Passes the act and those like it that follow, as far as the move goes. Gives how many. */
static int64_t pass_alike(struct comparison *comparison, struct frame *frame, int side,
                          struct act act)
{
    struct run *run = &comparison->runs[side];
    struct act next = act;
    struct call twin;
    int64_t count = 0;
    do {
        cursor_pass(run, &frame->cursors[side], &next);
        next = cursor_peek(run, &frame->cursors[side]);
        count++;
    } while (--frame->move.skipped[side] && next.kind == act.kind && act.kind != ACT_OUTPUT &&
             (act.kind == ACT_LINE || next.what == act.what) &&
             !moved_job(comparison->runs, &comparison->matching, side, &next,
                        frame->cursors[!side].lane, &twin));
    return count;
}

/* Acts with no counterpart. A branch comes before the calls that it leads to. */
static void take_unpaired(struct comparison *comparison, struct frame *frame,
                          const struct act acts[SIDES], struct difference *difference)
{
    unsigned kinds = 0;
    for (int side = 0; side < SIDES; side++)
        kinds |= frame->move.skipped[side] ? 1U << acts[side].kind : 0;
    enum act_kind kind = kinds & 1U << ACT_LINE   ? ACT_LINE
                         : kinds & 1U << ACT_CALL ? ACT_CALL
                                                  : ACT_OUTPUT;
    begin(frame,
          kind == ACT_LINE   ? DIFFERENCE_LINE
          : kind == ACT_CALL ? DIFFERENCE_CALL
                             : DIFFERENCE_OUTPUT,
          difference);
    for (int side = 0; side < SIDES; side++) {
        bool is_taken = acts[side].kind == kind && frame->move.skipped[side];
        /* A run that took no branch of its own still went on to some statement. */
        if (is_taken || (acts[side].kind == ACT_LINE && kind == ACT_LINE))
            difference->sides[side].act = acts[side];
        if (is_taken)
            difference->sides[side].count = pass_alike(comparison, frame, side, acts[side]);
    }
}

static void choose_move(struct comparison *comparison, struct frame *frame,
                        const struct act acts[SIDES])
{
    if (!acts[LEFT].kind || !acts[RIGHT].kind) {
        frame->move =
            (struct move){{acts[LEFT].kind ? INT64_MAX : 0, acts[RIGHT].kind ? INT64_MAX : 0}};
    } else if (frame->is_moving) {
        return;
    } else if (!frame->plan.count && acts[LEFT].exact == acts[RIGHT].exact) {
        frame->move = (struct move){0};
    } else {
        if (!frame->plan.count)
            align(comparison->runs, &comparison->matching, frame->cursors, &frame->plan);
        frame->move = frame->plan.items[--frame->plan.count];
    }
    frame->is_moving = true;
}

static bool compare_acts(struct walk *walk, struct comparison *comparison,
                         struct difference *difference)
{
    struct frame *frame = ARRAY_LAST(*walk);
    struct act acts[SIDES];
    for (int side = 0; side < SIDES; side++)
        acts[side] = cursor_peek(&comparison->runs[side], &frame->cursors[side]);
    if (!acts[LEFT].kind && !acts[RIGHT].kind) {
        frame->stage = AT_ENDING;
        return false;
    }
    if (comparison->matching.twins[LEFT].count && follow_moved_job(walk, comparison, acts))
        return false;
    /* A call that was cut short lacks the rest because of that. */
    for (int side = 0; side < SIDES; side++)
        if (!acts[side].kind && ending_flags(comparison, frame, side) &&
            compare_endings(walk, comparison, difference))
            return true;
    choose_move(comparison, frame, acts);
    if (!frame->move.skipped[LEFT] && !frame->move.skipped[RIGHT])
        return take_pair(walk, comparison, acts, difference);
    take_unpaired(comparison, frame, acts, difference);
    return true;
}

bool walk_next(struct walk *walk, struct comparison *comparison, struct difference *difference)
{
    bool found = false;
    while (!db_error(comparison->runs[LEFT].db) && !db_error(comparison->runs[RIGHT].db)) {
        if (found || !walk->count)
            return found;
        switch (ARRAY_LAST(*walk)->stage) {
        case AT_ARGUMENTS:
            found = compare_arguments(walk, comparison, difference);
            break;
        case AT_ACTS:
            found = compare_acts(walk, comparison, difference);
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
