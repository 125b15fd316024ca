#include "ui/views/outline.h"

enum {
    LEAST_REPEAT = 4
};

/* Between rows: inside `call` (0: none), when `after` was the last call to have started. */
struct slot {
    const struct lane *lane;
    int64_t call, after;
    int64_t line; /* the last line passed here */
};

static struct row row_of_lane(uint32_t lane)
{
    return (struct row){.id = lane, .kind = OUTLINE_LANE, .lane = lane};
}

struct row row_of_call(const struct call *call)
{
    return (struct row){.id = call->id, .kind = OUTLINE_CALL, .lane = call->lane};
}

static struct row row_of_repeat(const struct call *member, const struct repeat *repeat)
{
    return (struct row){.id = repeat->first, .kind = OUTLINE_REPEAT, .lane = member->lane};
}

static uint64_t key_of(struct row row)
{
    return (uint64_t)row.id * 4 + (uint64_t)row.kind;
}

bool outline_is_open(const struct outline *outline, struct row row)
{
    int64_t state = map_get(&outline->turned, key_of(row));
    return state
               ? state > 0
               : row.kind == OUTLINE_LANE || (row.kind == OUTLINE_CALL && !outline->calls_are_shut);
}

void outline_set_open(struct outline *outline, struct row row, bool is_open)
{
    if (outline_is_open(outline, row) != is_open)
        *map_at(&outline->turned, key_of(row)) = is_open ? 1 : -1;
}

static bool is_before(const struct outline *outline, const struct call *call)
{
    int64_t from = outline->ui->at.scope.from;
    return call->start < from && call->end <= from;
}

static bool is_after(const struct outline *outline, const struct call *call)
{
    return call->start >= outline->ui->at.scope.until;
}

bool outline_holds(const struct outline *outline, const struct call *call)
{
    const struct ui *ui = outline->ui;
    return scope_has_call(ui->db, &ui->at.scope, call->id) && !is_before(outline, call) &&
           !is_after(outline, call) &&
           scope_has_thread(&ui->at.scope, db_lane(ui->db, call->lane)->thread);
}

struct repeat outline_repeat(const struct outline *outline, const struct call *call)
{
    struct db *db = outline->ui->db;
    struct repeat repeat = {0};
    struct call first, last;
    /* So many sampled frames are not so many calls; and the roots of runs are told apart. */
    if (!(call->flags & CALL_UNCOUNTED) && scope_has_call(db, &outline->ui->at.scope, call->parent))
        repeat = query_repeat(db, call);
    /* One that the range cuts is left unfolded, since its figures would not be the range's. */
    if (repeat.count < LEAST_REPEAT ||
        (ui_has_range(outline->ui) &&
         !(query_call(db, repeat.first, &first) && outline_holds(outline, &first) &&
           query_call(db, repeat.last, &last) && outline_holds(outline, &last))))
        return (struct repeat){call->id, call->id, 1, UNKNOWN};
    return repeat;
}

bool outline_parent(const struct outline *outline, struct row *row)
{
    struct call call = {.parent = row->call};
    if (row->kind == OUTLINE_LANE ||
        (row->kind != OUTLINE_LINE && !query_call(outline->ui->db, row->id, &call)))
        return false;
    struct repeat repeat = {0};
    if (row->kind == OUTLINE_CALL)
        repeat = outline_repeat(outline, &call);
    *row = repeat.count > 1 ? row_of_repeat(&call, &repeat)
           : call.parent ? (struct row){.id = call.parent, .kind = OUTLINE_CALL, .lane = row->lane}
                         : row_of_lane((uint32_t)row->lane);
    return true;
}

static struct slot slot_before(const struct lane *lane, int64_t parent, int64_t id)
{
    return (struct slot){lane, parent, id > lane->first_call ? id - 1 : -(int64_t)lane->id, 0};
}

static struct slot slot_after(const struct lane *lane, const struct call *call)
{
    return (struct slot){lane, call->parent, call->id + call->descendants, 0};
}

static int64_t next_call(const struct slot *slot)
{
    return slot->after < 0 ? slot->lane->first_call : slot->after + 1;
}

static bool find_line(struct outline *outline, struct slot slot, int step, struct row *row)
{
    struct ui *ui = outline->ui;
    int64_t number = slot.line || step > 0 ? slot.line : INT64_MAX;
    while (ui->summary->output_lines && !ui_should_stop(ui) &&
           (number = query_line_in_place(ui->db, slot.call, slot.after, number, step < 0))) {
        if (ui_has_range(ui) && query_line(ui->db, number, &outline->line) &&
            (ARRAY_LAST(outline->line.fragments)->time < ui->at.scope.from ||
             outline->line.fragments.items[0].time >= ui->at.scope.until))
            continue;
        *row = (struct row){number, OUTLINE_LINE, slot.lane->id, slot.call, slot.after};
        return true;
    }
    return false;
}

static const struct lane *find_lane(const struct outline *outline, int64_t id, int step)
{
    const struct summary *summary = outline->ui->summary;
    const struct scope *scope = &outline->ui->at.scope;
    for (id += step; id >= 1 && id <= (int64_t)summary->lanes.count; id += step) {
        const struct lane *lane = &summary->lanes.items[id - 1];
        if (lane->call_count && scope_has_thread(scope, lane->thread) && lane->end >= scope->from &&
            lane->start < scope->until)
            return lane;
    }
    return NULL;
}

static bool enter_next_lane(const struct outline *outline, int64_t id, struct row *row)
{
    const struct lane *lane = find_lane(outline, id, 1);
    if (lane)
        *row = row_of_lane(lane->id);
    return lane != NULL;
}

/* Past the children that end before the range, of which `child` is one. */
static struct slot skip_to_range(struct outline *outline, struct slot slot,
                                 const struct call *child)
{
    struct db *db = outline->ui->db;
    int64_t from = outline->ui->at.scope.from;
    struct call target;
    if (!query_call_at(db, child->lane, from, child->depth, &target) || target.depth < child->depth)
        target.id = query_first_call_from(db, child->lane, from);
    if (slot.call) {
        struct call parent = *child;
        query_call(db, slot.call, &parent);
        target.id = MIN(target.id, parent.id + parent.descendants + 1);
    }
    return slot_before(slot.lane, slot.call, MAX(target.id, child->id + child->descendants + 1));
}

static bool walk_forwards(struct outline *outline, struct slot slot, struct row *row)
{
    struct db *db = outline->ui->db;
    struct call call;
    while (!find_line(outline, slot, 1, row)) {
        if (ui_should_stop(outline->ui))
            return false;
        int64_t id = next_call(&slot);
        bool has_child = id < slot.lane->first_call + slot.lane->call_count &&
                         query_call(db, id, &call) && call.parent == slot.call;
        if (has_child && is_before(outline, &call)) {
            slot = skip_to_range(outline, slot, &call);
        } else if (has_child && !is_after(outline, &call) && !call.is_hidden) {
            struct repeat repeat = outline_repeat(outline, &call);
            *row = repeat.count > 1 && repeat.first == id ? row_of_repeat(&call, &repeat)
                                                          : row_of_call(&call);
            break;
        } else if (has_child ? !is_after(outline, &call)
                             : slot.call && query_call(db, slot.call, &call)) {
            slot = slot_after(slot.lane, &call);
        } else {
            return enter_next_lane(outline, slot.lane->id, row);
        }
    }
    return true;
}

/* The child of `parent` that is, or holds, the call `id`. The way up from that call is kept, since
 * a walk backwards comes down it level by level. */
static bool child_holding(struct outline *outline, int64_t parent, int64_t id, struct call *child)
{
    struct db *db = outline->ui->db;
    if (outline->way_up.count > 1 && outline->way_up.items[0] == id &&
        *ARRAY_LAST(outline->way_up) == parent) {
        outline->way_up.count--;
        return query_call(db, *ARRAY_LAST(outline->way_up), child);
    }
    for (outline->way_up.count = 0; id > parent && query_call(db, id, child); id = child->parent) {
        *ARRAY_ADD(outline->way_up) = id;
        if (child->parent == parent)
            return true;
    }
    return false;
}

/* Back past the children that start after the range, of which `child` is one. */
static struct slot return_to_range(struct outline *outline, struct slot slot,
                                   const struct call *child)
{
    struct db *db = outline->ui->db;
    int64_t last = query_first_call_from(db, child->lane, outline->ui->at.scope.until) - 1;
    struct call target;
    if (last >= slot.lane->first_call && last < child->id &&
        child_holding(outline, slot.call, last, &target))
        return slot_after(slot.lane, &target);
    return slot_before(slot.lane, slot.call, slot.call ? slot.call + 1 : 0);
}

static bool walk_backwards(struct outline *outline, struct slot slot, struct row *row)
{
    struct call child;
    while (!find_line(outline, slot, -1, row)) {
        if (ui_should_stop(outline->ui))
            return false;
        if (!child_holding(outline, slot.call, slot.after, &child) ||
            (is_before(outline, &child) && !child.is_hidden)) {
            *row = slot.call ? (struct row){slot.call, OUTLINE_CALL, slot.lane->id, 0, 0}
                             : row_of_lane(slot.lane->id);
            break;
        }
        if (is_after(outline, &child)) {
            slot = return_to_range(outline, slot, &child);
            continue;
        }
        if (child.is_hidden) {
            slot = slot_before(slot.lane, slot.call, child.id);
            continue;
        }
        struct repeat repeat = outline_repeat(outline, &child);
        *row = row_of_repeat(&child, &repeat);
        if (repeat.count > 1 && !outline_is_open(outline, *row))
            break;
        *row = row_of_call(&child);
        if (!outline_is_open(outline, *row))
            break;
        slot = (struct slot){slot.lane, child.id, child.id + child.descendants, 0};
    }
    return true;
}

static bool enter_previous_lane(struct outline *outline, int64_t id, struct row *row)
{
    const struct lane *lane = find_lane(outline, id, -1);
    if (!lane)
        return false;
    *row = row_of_lane(lane->id);
    return !outline_is_open(outline, *row) ||
           walk_backwards(outline, slot_before(lane, 0, lane->first_call + lane->call_count), row);
}

static bool step_from_call(struct outline *outline, const struct lane *lane, struct row *row,
                           int step)
{
    struct db *db = outline->ui->db;
    struct call call;
    if (!query_call(db, row->id, &call))
        return false;
    struct repeat repeat = outline_repeat(outline, &call);
    bool is_open = outline_is_open(outline, *row);
    if (step < 0 && row->kind == OUTLINE_CALL && repeat.count > 1 && repeat.first == call.id)
        *row = row_of_repeat(&call, &repeat);
    else if (step < 0)
        return walk_backwards(outline, slot_before(lane, call.parent, call.id), row);
    else if (is_open && row->kind == OUTLINE_REPEAT)
        *row = row_of_call(&call);
    else if (is_open)
        return walk_forwards(outline, (struct slot){lane, call.id, call.id, 0}, row);
    else
        return (row->kind == OUTLINE_CALL || query_call(db, repeat.last, &call)) &&
               walk_forwards(outline, slot_after(lane, &call), row);
    return true;
}

static bool step_once(struct outline *outline, struct row *row, int step, bool from_edge)
{
    if (from_edge)
        return step > 0 ? enter_next_lane(outline, 0, row)
                        : enter_previous_lane(outline,
                                              (int64_t)outline->ui->summary->lanes.count + 1, row);
    const struct lane *lane = db_lane(outline->ui->db, row->lane);
    if (row->kind == OUTLINE_LINE)
        return (step > 0 ? walk_forwards : walk_backwards)(
            outline, (struct slot){lane, row->call, row->after, row->id}, row);
    if (row->kind != OUTLINE_LANE)
        return step_from_call(outline, lane, row, step);
    if (step < 0)
        return enter_previous_lane(outline, row->id, row);
    return outline_is_open(outline, *row) ? walk_forwards(outline, slot_before(lane, 0, 0), row)
                                          : enter_next_lane(outline, row->id, row);
}

bool outline_is_in_run(const struct outline *outline, struct row row)
{
    const struct ui *ui = outline->ui;
    return !ui->at.scope.run ||
           (row.kind != OUTLINE_LANE &&
            scope_has_call(ui->db, &ui->at.scope, row.kind == OUTLINE_LINE ? row.call : row.id));
}

bool outline_step(struct outline *outline, struct row *row, int step, bool from_edge)
{
    for (; step_once(outline, row, step, from_edge) && !ui_should_stop(outline->ui);
         from_edge = false)
        if (outline_is_in_run(outline, *row))
            return true;
    return false;
}

void outline_free(struct outline *outline)
{
    map_free(&outline->turned);
    free(outline->way_up.items);
    output_line_free(&outline->line);
}
