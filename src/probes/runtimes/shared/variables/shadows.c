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
    size_t level, age;
    size_t depth; /* of the call that its changes belong to */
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

/* It is odd, so that it is no object's. */
static uintptr_t frame_address(const struct scope *scope)
{
    return (uintptr_t)scope->frame | 1;
}

/* For a frame that is new, or is running unseen. */
static void forget_frame(const struct scope *scope)
{
    if (scope->layout->is_resumable)
        identity_forget(frame_address(scope));
}

/* NULL if the frame has none, or its changes are not wanted now. */
static struct shadow *shadow_of(struct probe_thread *thread, const struct scope *scope)
{
    drop_from(thread, scope->level + 1);
    struct shadow *shadow = last_shadow(thread);
    if (shadow && shadow->frame == scope->frame && shadow->layout == scope->layout &&
        shadow->level == scope->level && shadow->age == scope->age && probe_wants_changes(thread))
        return shadow;
    drop_from(thread, scope->level);
    forget_frame(scope);
    return NULL;
}

static struct look look_at(struct probe_thread *thread, const struct scope *scope)
{
    return (struct look){thread, scope, scope->objects, last_shadow(thread)->statement};
}

/* A shared variable's stamp is of the value that was last recorded for it, by whichever frame.
 * Gives whether that is this one. */
static bool stamp_shared(const struct look *look, struct place *place, uint64_t print)
{
    if (!look->scope->layout->slots[place->slot].is_shared)
        return false;
    struct sharing sharing = look->scope->frames->sharing(look->scope, place->slot);
    uint32_t stamp =
        (uint32_t)((print + (sharing.owner << 20)) * 0x9e3779b97f4a7c15U >> (64 - STAMP_BITS)) | 1;
    place->sharers = sharing.owner;
    return sharing.cell && identity_stamp(sharing.cell, stamp).stamp == stamp;
}

static void record_slot(const struct look *look, int slot, uint64_t print, bool is_certain)
{
    struct place place = place_of_slot(look, slot);
    if (place.name && (!stamp_shared(look, &place, print) || is_certain))
        place_record(look, &place, 0);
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
    /* The statement that a lambda or a block stands in is another frame's. */
    shadow->progress.is_over = is_over && !shadow->has_raised &&
                               (scope->layout->has_namespace ||
                                shadow->progress.statement->line > scope->layout->first_line);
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

/* Gives whether the frame's variables were recorded when it last ran. */
static bool record_frame(const struct look *look, bool starts)
{
    if (starts)
        forget_frame(look->scope);
    struct identity identity = identity_of(frame_address(look->scope));
    probe_change(
        look->thread,
        &(struct change){VARIABLE_FRAME, .statement = look->statement, .identity = identity.number},
        NULL);
    return !identity.is_new;
}

static void record_first_values(const struct look *look, const uint64_t *prints, unsigned entrance)
{
    const struct layout *layout = look->scope->layout;
    for (int i = 0; i < layout->count; i++) {
        const struct slot *slot = &layout->slots[i];
        bool starts = entrance & ENTRANCE_STARTS && !slot->is_outer;
        bool is_blank = starts || entrance & ENTRANCE_INSIDE || prints[i] == layout->unset;
        if (!prints[i] || !slot->name || (is_blank && !slot->is_parameter))
            continue;
        struct place place = place_of_slot(look, i);
        if (starts)
            stamp_shared(look, &place, prints[i]);
        (slot->is_parameter && entrance & ENTRANCE_ARGUMENTS
             ? place_record_argument
             : place_record)(look, &place,
                             entrance & ENTRANCE_INSIDE ? 0
                             : starts                   ? CHANGE_ARGUMENT
                                                        : CHANGE_SEEN);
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
    if (!shadow) {
        forget_frame(scope);
        return;
    }
    *shadow = (struct shadow){room->top,    scope->layout, scope->frame,
                              scope->level, scope->age,    .depth = probe_depth(thread)};
    room->top = room->used + 1;
    room->used += size_for(scope->layout);
    begin_statement(shadow, line);
    struct look look = look_at(thread, scope);
    scope->frames->print_slots(scope, shadow->prints);
    if (!scope->layout->is_resumable || !record_frame(&look, entrance & ENTRANCE_STARTS))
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

/* Not if a library's call stands between it and its callee. */
static bool is_innermost(struct probe_thread *thread, const struct scope *scope)
{
    const struct shadow *shadow = shadow_of(thread, scope);
    return shadow && shadow->depth == probe_depth(thread);
}

void shadow_calling(struct probe_thread *thread, const struct scope *scope)
{
    if (is_innermost(thread, scope) && settle(thread, scope, false))
        watch_again(thread, scope);
}

void shadow_called(struct probe_thread *thread, const struct scope *scope)
{
    if (!is_innermost(thread, scope))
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

void shadow_left(struct probe_thread *thread, struct scope remains)
{
    struct shadow *shadow = last_shadow(thread);
    if (shadow && shadow->level >= remains.level && shadow->depth == probe_depth(thread) &&
        shadow->age == remains.age && shadow->progress.statement && probe_wants_changes(thread)) {
        remains.layout = shadow->layout;
        shadow->progress.is_over = !shadow->has_raised;
        struct look look = look_at(thread, &remains);
        watches_settle(&look, watches_start(thread), &shadow->progress);
    }
    drop_from(thread, remains.level);
}
