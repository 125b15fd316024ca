/* Counts what a diff passes over although the runs may differ in it. */
#include "analysis/diff/walk.h"

static bool is_wanted(struct comparison *comparison, int64_t left, int64_t right, unsigned kinds)
{
    kinds &= ~comparison->options->left_out;
    if (!kinds || !comparison->options->scope)
        return kinds;
    struct difference difference = {.kind = (enum difference_kind)__builtin_ctz(kinds)};
    for (int side = 0; side < SIDES; side++) {
        struct call call = {0};
        query_call(comparison->inputs[side].db, side == LEFT ? left : right, &call);
        difference.sides[side] = (struct difference_side){
            .lane = call.lane, .event = {.kind = DIFF_EVENT_CALL, .id = call.id}};
    }
    return place_difference(comparison, &difference);
}

static unsigned kinds_of(const struct digest *call, bool in_arguments, bool in_ending)
{
    enum difference_kind ending = call->threw ? DIFFERENCE_EXCEPTION : DIFFERENCE_RETURN;
    return (unsigned)in_arguments << DIFFERENCE_ARGUMENT | (unsigned)in_ending << ending;
}

bool count_noisy_call(struct comparison *comparison, int64_t left, int64_t right, bool in_arguments,
                      bool in_ending)
{
    unsigned kinds =
        kinds_of(call_digest(&comparison->inputs[LEFT], left), in_arguments, in_ending);
    bool counts = is_wanted(comparison, left, right, kinds);
    comparison->overlooked.noisy_calls += counts;
    return counts;
}

void count_partial_call(struct comparison *comparison, int64_t left, int64_t right)
{
    struct digest a = *call_digest(&comparison->inputs[LEFT], left);
    struct digest b = *call_digest(&comparison->inputs[RIGHT], right);
    unsigned kinds = kinds_of(&a, a.has_partial_arguments, a.ends_partial) |
                     kinds_of(&b, b.has_partial_arguments, b.ends_partial);
    comparison->overlooked.partial_calls += is_wanted(comparison, left, right, kinds);
}

void count_in_alike_calls(struct comparison *comparison, int64_t left, int64_t right, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        struct digest a = *call_digest(&comparison->inputs[LEFT], left + i);
        struct digest b = *call_digest(&comparison->inputs[RIGHT], right + i);
        if (a.is_skipped) {
            i += a.descendants;
            continue;
        }
        if (a.exact_start != b.exact_start || a.exact_ending != b.exact_ending)
            count_noisy_call(comparison, left + i, right + i, a.exact_start != b.exact_start,
                             a.exact_ending != b.exact_ending);
        if (a.has_partial_arguments || a.ends_partial)
            count_partial_call(comparison, left + i, right + i);
    }
}

void count_in_alike_lines(struct comparison *comparison, const struct cursor cursors[SIDES],
                          const struct diff_event events[SIDES])
{
    if (events[LEFT].with_noise == events[RIGHT].with_noise ||
        comparison->options->left_out & 1U << DIFFERENCE_OUTPUT)
        return;
    struct difference difference = {.kind = DIFFERENCE_OUTPUT};
    for (int side = 0; side < SIDES; side++)
        difference.sides[side] = (struct difference_side){
            .lane = cursors[side].lane, .within = cursors[side].call, .event = events[side]};
    comparison->overlooked.noisy_lines +=
        !comparison->options->scope || place_difference(comparison, &difference);
}
