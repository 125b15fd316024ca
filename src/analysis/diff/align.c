/* Two sequences of events are aligned as in Needleman and Wunsch's algorithm, with no cost for a
 * gap: a pair of like events scores, more if their values are equal too, and dynamic programming
 * finds the pairs that keep their order and score most. Its table grows as the product of the two
 * lengths, so it is filled only for a window of each sequence. While little of the windows matches,
 * they are made four times as wide, up to a bound on the table. The best path is then followed only
 * to the middle of a window, since its far half was paired without sight of what comes next; the
 * caller asks again from there. Windows with nothing in common are passed by a linear search for
 * the nearest event that both sequences have. Every move therefore ends at a pair of like events,
 * or at the end of both sequences. */
#include "analysis/diff/align.h"

#include <assert.h>

enum {
    FIRST_WINDOW = 32,
    WIDEST_WINDOW = 16384,
    MOST_CELLS = 1 << 18,
    /* Two loose pairs outweigh one exact pair, so a changed argument is not taken for a call that
     * is missing and another that is new. */
    LOOSE_SCORE = 2,
    EXACT_SCORE = 3
};

struct window {
    struct diff_input *inputs;
    const struct matching *matching;
    int side;
    struct cursor cursor;
    uint32_t other_lane;
    ARRAY(struct diff_event) events;
    bool is_whole; /* no more follow */
};

static struct diff_event take(struct window *window)
{
    struct diff_input *input = &window->inputs[window->side];
    struct diff_event event;
    struct call twin;
    do {
        event = cursor_peek(input, &window->cursor);
        cursor_pass(input, &window->cursor, &event);
    } while (moved_job(window->inputs, window->matching, window->side, &event, window->other_lane,
                       &twin));
    window->is_whole = !event.kind;
    return event;
}

static void widen(struct window *window, size_t count)
{
    while (window->events.count < count && !window->is_whole) {
        struct diff_event event = take(window);
        if (event.kind)
            *ARRAY_ADD(window->events) = event;
    }
}

static int pair_score(const struct diff_event *left, const struct diff_event *right)
{
    return left->what != right->what ? 0 : left->exact == right->exact ? EXACT_SCORE : LOOSE_SCORE;
}

/* scores[i * (right count + 1) + j] is the best that the events from i and from j on can reach. */
static int *score(const struct window windows[SIDES])
{
    size_t rows = windows[LEFT].events.count, columns = windows[RIGHT].events.count;
    int *scores = xcalloc((rows + 1) * (columns + 1), sizeof *scores);
    for (size_t i = rows; i--;) {
        int *row = scores + i * (columns + 1), *below = row + columns + 1;
        for (size_t j = columns; j--;) {
            int paired = below[j + 1] + pair_score(&windows[LEFT].events.items[i],
                                                   &windows[RIGHT].events.items[j]);
            int skipped = MAX(below[j], row[j + 1]);
            row[j] = MAX(paired, skipped);
        }
    }
    return scores;
}

/* The far half of a window that is not whole was aligned without knowing what follows it. */
static bool is_trusted(const struct window *window, size_t at)
{
    return window->is_whole || at < window->events.count / 2;
}

static void trace_back(const struct window windows[SIDES], const int *scores, struct plan *plan)
{
    size_t width = windows[RIGHT].events.count + 1, i = 0, j = 0;
    struct move move = {0};
    while (scores[i * width + j] &&
           (!plan->count || (is_trusted(&windows[LEFT], i) && is_trusted(&windows[RIGHT], j)))) {
        assert(i < windows[LEFT].events.count && j < windows[RIGHT].events.count);
        const int *here = &scores[i * width + j];
        int paired = pair_score(&windows[LEFT].events.items[i], &windows[RIGHT].events.items[j]);
        if (paired && *here == here[width + 1] + paired) {
            *ARRAY_ADD(*plan) = move;
            move = (struct move){0};
            i++;
            j++;
        } else if (*here == here[width] &&
                   (*here != here[1] || move.skipped[LEFT] <= move.skipped[RIGHT])) {
            move.skipped[LEFT]++;
            i++;
        } else {
            assert(*here == here[1]);
            move.skipped[RIGHT]++;
            j++;
        }
    }
    for (size_t k = 0; k < plan->count / 2; k++) {
        move = plan->items[k];
        plan->items[k] = plan->items[plan->count - 1 - k];
        plan->items[plan->count - 1 - k] = move;
    }
}

/* For windows with nothing in common: reads on in both until one does what the other has done. */
static struct move far_move(struct window windows[SIDES])
{
    struct map seen[SIDES] = {0};
    struct move move = {{INT64_MAX, INT64_MAX}};
    for (int64_t at = 0, ended = 0; ended < SIDES && move.skipped[LEFT] == INT64_MAX; at++) {
        ended = 0;
        for (int side = 0; side < SIDES && move.skipped[LEFT] == INT64_MAX; side++) {
            struct window *window = &windows[side];
            struct diff_event event =
                at < (int64_t)window->events.count ? window->events.items[at] : take(window);
            int64_t other = event.kind ? map_get(&seen[!side], event.what) : 0;
            ended += !event.kind;
            if (other) {
                move.skipped[side] = at;
                move.skipped[!side] = other - 1;
            } else if (event.kind && !map_get(&seen[side], event.what)) {
                *map_at(&seen[side], event.what) = at + 1;
            }
        }
    }
    map_free(&seen[LEFT]);
    map_free(&seen[RIGHT]);
    return move;
}

/* Whether a wider look is both called for and affordable. */
static bool should_widen(const struct window windows[SIDES], int best, size_t width)
{
    size_t cells = 1, shorter = MIN(windows[LEFT].events.count, windows[RIGHT].events.count);
    for (int side = 0; side < SIDES; side++)
        cells *= windows[side].is_whole ? windows[side].events.count : width * 4;
    bool is_lopsided = windows[LEFT].is_whole != windows[RIGHT].is_whole;
    return !(windows[LEFT].is_whole && windows[RIGHT].is_whole) && width < WIDEST_WINDOW &&
           cells <= MOST_CELLS &&
           (size_t)best * 4 < shorter * (is_lopsided ? EXACT_SCORE * 4 : LOOSE_SCORE * 3);
}

void align(struct diff_input *inputs, const struct matching *matching, const struct cursor *cursors,
           struct plan *plan)
{
    assert(!plan->count);
    struct window windows[SIDES];
    for (int side = 0; side < SIDES; side++)
        windows[side] = (struct window){.inputs = inputs,
                                        .matching = matching,
                                        .side = side,
                                        .cursor = cursors[side],
                                        .other_lane = cursors[!side].lane};
    int *scores = NULL;
    for (size_t width = FIRST_WINDOW; !scores || should_widen(windows, *scores, width / 4);
         width *= 4) {
        widen(&windows[LEFT], width);
        widen(&windows[RIGHT], width);
        free(scores);
        scores = score(windows);
    }
    trace_back(windows, scores, plan);
    if (!plan->count)
        *ARRAY_ADD(*plan) = far_move(windows);
    free(scores);
    free(windows[LEFT].events.items);
    free(windows[RIGHT].events.items);
}
