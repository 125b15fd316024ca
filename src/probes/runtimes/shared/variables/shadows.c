/* A frame's shadow has a print of each of its variables, and holds no reference to their values. A
 * change shows only at the next event, so each event first settles the statement before it: what
 * differs from the shadow is recorded, and so is what the statement is certain to have stored, even
 * if the value is as it was. The shadows of a stack lie one after another in its room, each
 * followed by its watches, so only the last can be settled. */
#include "probes/runtimes/shared/variables/shadows.h"

#include "probes/runtimes/shared/variables/watches.h"

struct shadow {
    size_t below; /* the value of `top` before it */
    const struct layout *layout;
    const void *frame;
    size_t level;
    struct progress progress;
    long line;          /* of the last event */
    uint32_t statement; /* the number for changes */
    bool has_raised;
    uint64_t prints[]; /* of each slot, and then room for as many new ones */
};

static size_t size_for(const struct layout *layout)
{
    return sizeof(struct shadow) + 2 * (size_t)layout->count * sizeof(uint64_t);
}

/* `top` is one more than where the last shadow starts, or 0. */
static struct shadow *last_shadow(const struct probe_thread *thread)
{
    const struct probe_shadows *room = &thread->stack.shadows;
    return room->top ? (struct shadow *)(room->bytes + room->top - 1) : NULL;
}

static size_t watches_start(const struct probe_thread *thread)
{
    return thread->stack.shadows.top - 1 + size_for(last_shadow(thread)->layout);
}

/* Drops those of this level and deeper. */
static void drop_from(struct probe_thread *thread, size_t level)
{
    struct probe_shadows *room = &thread->stack.shadows;
    for (const struct shadow *last; (last = last_shadow(thread)) && last->level >= level;) {
        room->used = room->top - 1;
        room->top = last->below;
    }
}

/* NULL if the frame has none, or its changes are not wanted now. */
static struct shadow *shadow_of(struct probe_thread *thread, const struct scope *scope)
{
    drop_from(thread, scope->level + 1);
    struct shadow *shadow = last_shadow(thread);
    if (shadow && shadow->frame == scope->frame && shadow->layout == scope->layout &&
        shadow->level == scope->level && probe_wants_changes(thread))
        return shadow;
    drop_from(thread, scope->level);
    return NULL;
}

static struct look look_at(struct probe_thread *thread, const struct scope *scope)
{
    return (struct look){thread, scope, scope->objects, last_shadow(thread)->statement};
}

/* A shared variable's stamp is of the value that was last recorded for it, by whichever frame. */
static bool is_recorded_elsewhere(const struct place *place, uint64_t print)
{
    uint32_t stamp = ((uint32_t)(print * 0x9e3779b97f4a7c15U >> 32) & STAMP_MASK) | 1;
    return place->cell && identity_stamp(place->cell, stamp).stamp == stamp;
}

static void record_slot(const struct look *look, int slot, uint64_t print, bool is_certain)
{
    struct place place = place_of_slot(look, slot);
    if (place.name)
        place_record(look, &place,
                     is_recorded_elsewhere(&place, print) && !is_certain ? CHANGE_SEEN : 0);
    place_release(look, &place);
}

/* Those that the statement names come first, in its order. */
static void settle_slots(const struct look *look, struct shadow *shadow)
{
    const struct layout *layout = shadow->layout;
    struct progress *progress = &shadow->progress;
    uint64_t *now = shadow->prints + layout->count;
    look->scope->frames->print_slots(look->scope, now);
    for (int i = 0; progress->statement && i < progress->statement->count; i++) {
        const struct mention *mention = &progress->statement->mentions[i];
        int slot = mention->uses & USE_STORED && mention->path->count == 1
                       ? slot_named(layout, mention->path->steps->name)
                       : -1;
        bool is_certain =
            progress->is_over && mention->uses & USE_CERTAIN && !(progress->recorded >> i & 1);
        if (slot < 0 || (now[slot] == shadow->prints[slot] && !(is_certain && now[slot])))
            continue;
        record_slot(look, slot, shadow->prints[slot] = now[slot], is_certain);
        progress->recorded |= (uint32_t)!layout->slots[slot].is_shared << i;
    }
    for (int slot = 0; slot < layout->count; slot++)
        if (now[slot] != shadow->prints[slot])
            record_slot(look, slot, shadow->prints[slot] = now[slot], false);
}

static void watch_again(struct probe_thread *thread, const struct scope *scope)
{
    struct look look = look_at(thread, scope);
    const struct statement *statement = last_shadow(thread)->progress.statement;
    thread->stack.shadows.used = watches_start(thread);
    if (statement && statement->count)
        watches_begin(&look, statement);
}

/* Gives whether the watches are out of date. */
static bool settle(struct probe_thread *thread, const struct scope *scope, bool is_over)
{
    struct look look = look_at(thread, scope);
    struct shadow *shadow = last_shadow(thread);
    size_t start = watches_start(thread);
    shadow->progress.is_over = is_over && !shadow->has_raised && !scope->layout->is_expression;
    bool is_stale =
        start < thread->stack.shadows.used && watches_settle(&look, start, &shadow->progress);
    settle_slots(&look, shadow);
    return is_stale;
}

static void begin_statement(struct shadow *shadow, long line)
{
    const struct layout *layout = shadow->layout;
    const struct statement *statement = statement_at(layout->statements, line);
    uint32_t first = statement ? file_statement(layout->lines, statement->line) : 0;
    shadow->progress = (struct progress){.statement = statement};
    shadow->statement = first ? first : file_statement(layout->lines, line);
    shadow->line = line;
    shadow->has_raised = false;
}

/* Its address is odd, so that it is no object's. */
static void record_frame(const struct look *look, bool starts)
{
    uintptr_t address = (uintptr_t)look->scope->frame | 1;
    if (starts)
        identity_forget(address);
    probe_change(look->thread,
                 &(struct change){VARIABLE_FRAME, .statement = look->statement,
                                  .identity = identity_of(address).number},
                 NULL);
}

static void record_first_values(const struct look *look, const uint64_t *prints, unsigned entrance)
{
    const struct layout *layout = look->scope->layout;
    for (int i = 0; i < layout->count; i++) {
        const struct slot *slot = &layout->slots[i];
        bool starts = entrance & ENTRANCE_STARTS && !slot->is_outer;
        if (!prints[i] || !slot->name || (starts && !slot->is_parameter))
            continue;
        struct place place = place_of_slot(look, i);
        if (starts)
            is_recorded_elsewhere(&place, prints[i]);
        (slot->is_parameter && entrance & ENTRANCE_ARGUMENTS
             ? place_record_argument
             : place_record)(look, &place, starts ? CHANGE_ARGUMENT : CHANGE_SEEN);
        place_release(look, &place);
    }
}

void shadow_enter(struct probe_thread *thread, const struct scope *scope, long line,
                  unsigned entrance)
{
    struct probe_shadows *room = &thread->stack.shadows;
    drop_from(thread, scope->level);
    struct shadow *shadow =
        probe_wants_changes(thread) ? probe_shadow_room(thread, size_for(scope->layout)) : NULL;
    if (!shadow)
        return;
    *shadow = (struct shadow){room->top, scope->layout, scope->frame, .level = scope->level};
    room->top = room->used + 1;
    room->used += size_for(scope->layout);
    begin_statement(shadow, line);
    struct look look = look_at(thread, scope);
    scope->frames->print_slots(scope, shadow->prints);
    if (scope->layout->is_resumable)
        record_frame(&look, entrance & ENTRANCE_STARTS);
    record_first_values(&look, shadow->prints, entrance);
    if (entrance & ENTRANCE_STARTS)
        shadow->progress.statement = NULL;
    else
        watch_again(thread, scope);
}

void shadow_line(struct probe_thread *thread, const struct scope *scope, long line)
{
    struct shadow *shadow = shadow_of(thread, scope);
    if (!shadow) {
        shadow_enter(thread, scope, line, 0);
        return;
    }
    const struct statement *last = shadow->progress.statement;
    const struct statement *next = statement_at(scope->layout->statements, line);
    bool goes_on = last && last == next && (last->goes_on || line != shadow->line);
    bool is_stale =
        settle(thread, scope,
               !goes_on && last && (!last->is_header || (next && next->line == last->body_line)));
    shadow->line = line;
    if (!goes_on)
        begin_statement(shadow, line);
    /* In a loop, the paths may lead elsewhere at each turn. */
    if (!goes_on || is_stale || last->goes_on)
        watch_again(thread, scope);
}

void shadow_calling(struct probe_thread *thread, const struct scope *scope)
{
    if (shadow_of(thread, scope) && settle(thread, scope, false))
        watch_again(thread, scope);
}

void shadow_called(struct probe_thread *thread, const struct scope *scope)
{
    if (!shadow_of(thread, scope))
        return;
    struct look look = look_at(thread, scope);
    if (watches_are_stale(&look, watches_start(thread)))
        watch_again(thread, scope);
}

void shadow_raised(struct probe_thread *thread, const struct scope *scope)
{
    struct shadow *shadow = shadow_of(thread, scope);
    if (shadow)
        shadow->has_raised = true;
}

void shadow_leave(struct probe_thread *thread, const struct scope *scope, script_value result)
{
    const struct shadow *shadow = shadow_of(thread, scope);
    if (!shadow)
        return;
    const struct statement *last = shadow->progress.statement;
    settle(thread, scope, last && !last->is_header && !last->yields);
    struct change change = {VARIABLE_RESULT, .statement = shadow->statement,
                            .identity = identity_number(scope->objects, result)};
    if (change.identity)
        probe_change(thread, &change, NULL);
    drop_from(thread, scope->level);
}
