#include "query/replay.h"

#include "query/frames.h"
#include "query/hiding.h"
#include "query/internal.h"
#include "query/writes.h"
#include "schema/layout.h"

/* Moments that have a time, by lane and then time. */
enum {
    TIMED_LANE,
    TIMED_TIME,
    TIMED_CALL,
    TIMED_AFTER_CALL,
    TIMED_ID,
    TIMED_TEXT,
    TIMED_DETAIL,
    TIMED_MISSING,
    TIMED_AT
};

static const char *const timed_sql[] = {
    [MOMENT_LINE] = "SELECT lane, time, call, 0, id, text, stream FROM line "
                    "WHERE time >= ? AND time < ? ORDER BY lane, time, id",
    [MOMENT_WRITE] =
        "SELECT lane, time, call, 0, id, bytes, stream, missing, "
        "coalesce((SELECT position FROM line_position p WHERE p.line = every_write.line), "
        "(SELECT position FROM write_position WHERE write = id AND line IS NULL)) "
        "FROM " ALL_WRITES " WHERE time >= ? AND time < ? ORDER BY lane, time, id",
    [MOMENT_HIT] =
        "SELECT l.id, h.time, h.call, h.after_call, h.statement, NULL, 2 * h.id FROM lane l "
        "CROSS JOIN hit h ON h.id >= l.first_hit AND h.id < l.first_hit + l.hit_count "
        "WHERE h.time >= ? AND h.time < ? ORDER BY l.id, h.id",
    [MOMENT_CHANGE] =
        "SELECT lane, time, call, after_call, id, NULL, 2 * after_hit + 1 FROM change "
        "WHERE time >= ? AND time < ? ORDER BY id",
    [MOMENT_EVENT] = "SELECT lane, time, call, 0, id, name, fields, 0, position FROM event "
                     "WHERE time >= ? AND time < ? AND id > ? AND id < ? ORDER BY id",
};

/* What is tied to a call and has no time, by call. Output comes first, so that it is known when
 * the call is entered. */
enum {
    TIE_CALL,
    TIE_KIND,
    TIE_ID,
    TIE_OTHER
};

static const char ties_sql[] = "SELECT DISTINCT call, ?1, 0, 0 FROM " ALL_WRITES " "
                               "UNION ALL SELECT call, ?2, run, 0 FROM run_root "
                               "UNION ALL SELECT cause, ?3, id, effect FROM flow "
                               "UNION ALL SELECT effect, ?4, id, cause FROM flow ORDER BY 1, 2, 3";

/* A cursor's next row, with its first columns at hand. `row` is NULL after the last. */
struct ahead {
    sqlite3_stmt *row;
    int64_t column[TIMED_ID + 1];
};

/* There is one for each kind of moment, and for each kind of event. */
struct timed {
    enum moment_kind kind;
    const char *event_kind;
    sqlite3_stmt *statement;
    struct ahead ahead;
};

struct late_effect {
    int64_t call;
    struct moment moment;
};

struct replay {
    struct db *db;
    const struct scope *scope;
    const struct player *player;
    bool *roots; /* by function; NULL for any */
    int64_t lane;
    ARRAY(struct replayed) stack;
    ARRAY(struct timed) timed;
    struct ahead ties;
    ARRAY(struct late_effect) late;
    struct values values;
    struct buffer arguments;
};

static void advance(struct db *db, struct ahead *ahead)
{
    if (!db_step(db, ahead->row))
        ahead->row = NULL;
    for (int i = 0; ahead->row && i < MIN(sqlite3_column_count(ahead->row), TIMED_ID + 1); i++)
        ahead->column[i] = column_integer(ahead->row, i);
}

static bool is_going(const struct replay *replay)
{
    return db_ok(replay->db) && !failed(replay->player->error);
}

static bool holds(const struct call *call, int64_t id)
{
    return id >= call->id && id <= call->id + call->descendants;
}

static const struct replayed *open_call_holding(const struct replay *replay, int64_t id)
{
    for (size_t i = replay->stack.count; id && i--;)
        if (holds(&replay->stack.items[i].call, id))
            return &replay->stack.items[i];
    return NULL;
}

static void play_timed(struct replay *replay, const struct timed *timed)
{
    const struct ahead *ahead = &timed->ahead;
    enum moment_kind kind = timed->kind;
    struct moment moment = {.kind = kind,
                            .event_kind = timed->event_kind,
                            .id = ahead->column[TIMED_ID],
                            .time = ahead->column[TIMED_TIME],
                            .in = open_call_holding(replay, ahead->column[TIMED_CALL]),
                            .text = column_bytes(ahead->row, TIMED_TEXT)};
    if (!moment.in && (replay->roots || replay->scope->run))
        return;
    if (kind == MOMENT_EVENT) {
        set_strict_json(replay->db, column_bytes(ahead->row, TIMED_DETAIL), &replay->arguments);
        moment.arguments = buffer_text(&replay->arguments);
        moment.at = column_integer(ahead->row, TIMED_AT);
    } else if (kind < MOMENT_HIT) {
        moment.stream = column_stream(replay->db, ahead->row, TIMED_DETAIL);
    }
    if (kind == MOMENT_WRITE) {
        moment.missing = column_amount(ahead->row, TIMED_MISSING);
        moment.at = column_integer(ahead->row, TIMED_AT);
    }
    if (is_time(replay->db, moment.time))
        replay->player->moment(replay->player->context, &moment);
    else
        db_damaged(replay->db, "a moment is out of range");
}

/* Whether a moment comes before the call starts or ends. At that very time, its call decides: one
 * of a caller further up waits until the calls between have ended. */
static bool is_due(const struct replay *replay, const int64_t *moment, const struct call *call,
                   bool at_end)
{
    int64_t edge = at_end ? call->end : call->start;
    if (moment[TIMED_TIME] != edge)
        return moment[TIMED_TIME] < edge;
    if (at_end)
        return holds(call, moment[TIMED_CALL]);
    return MAX(moment[TIMED_CALL], moment[TIMED_AFTER_CALL]) < call->id &&
           (!replay->stack.count || moment[TIMED_CALL] >= call->parent);
}

/* Hits and changes of one time have their order as their detail. */
static bool comes_before(const struct timed *timed, const struct timed *other)
{
    int64_t time = timed->ahead.column[TIMED_TIME], other_time = other->ahead.column[TIMED_TIME];
    if (time != other_time || timed->kind != MOMENT_CHANGE || other->kind != MOMENT_HIT)
        return time < other_time;
    return column_integer(timed->ahead.row, TIMED_DETAIL) <
           column_integer(other->ahead.row, TIMED_DETAIL);
}

/* With no call, plays all that are left on the lane. */
static void play_due(struct replay *replay, const struct call *call, bool at_end)
{
    while (is_going(replay)) {
        struct timed *first = NULL;
        for (size_t i = 0; i < replay->timed.count; i++) {
            struct ahead *at = &replay->timed.items[i].ahead;
            while (at->row && at->column[TIMED_LANE] < replay->lane)
                advance(replay->db, at);
            if (at->row && at->column[TIMED_LANE] == replay->lane &&
                (!call || is_due(replay, at->column, call, at_end)) &&
                (!first || comes_before(&replay->timed.items[i], first)))
                first = &replay->timed.items[i];
        }
        if (!first)
            return;
        play_timed(replay, first);
        advance(replay->db, &first->ahead);
    }
}

static void play_named(struct replay *replay, struct moment *moment, int64_t time)
{
    sqlite3_stmt *row = DB_QUERY(
        replay->db,
        moment->kind == MOMENT_RUN
            ? "SELECT name, outcome, status FROM run LEFT JOIN run_outcome ON run = id WHERE id = ?"
            : "SELECT name, 0, NULL FROM flow WHERE id = ?",
        moment->id);
    if (db_step(replay->db, row)) {
        moment->text = column_bytes(row, 0);
        moment->status = column_bytes(row, 2);
        moment->outcome = (enum outcome)((uint64_t)column_integer(row, 1) % (OUTCOME_FAILED + 1));
    }
    moment->time = time;
    moment->in = ARRAY_LAST(replay->stack);
    replay->player->moment(replay->player->context, moment);
}

static void play_tie(struct replay *replay, const struct call *call, const int64_t *tie)
{
    struct moment moment = {.kind = (enum moment_kind)tie[TIE_KIND],
                            .id = tie[TIE_ID],
                            .other = query_shown_call(replay->db, tie[TIE_OTHER])};
    struct call other = {0};
    if (!(replay->player->moments >> moment.kind & 1))
        return;
    if (moment.kind != MOMENT_RUN &&
        !(query_call(replay->db, moment.other, &other) &&
          query_root_in_scope(replay->db, replay->scope, moment.other)))
        return;
    /* A flow cannot end before it starts. */
    if (moment.kind == MOMENT_EFFECT && other.start > call->start)
        *ARRAY_ADD(replay->late) = (struct late_effect){call->id, moment};
    else
        play_named(replay, &moment, call->start);
}

/* A call that ends just as the range begins is there only to give its last children a place. */
static struct replayed cut_to_range(const struct scope *scope, const struct call *whole)
{
    struct replayed cut = {.call = *whole};
    if (whole->start >= scope->from && whole->end <= scope->until)
        return cut;
    cut.is_cut = true;
    cut.call.start = MAX(whole->start, scope->from);
    cut.call.end = MAX(MIN(whole->end, scope->until), cut.call.start);
    if (whole->end <= scope->from)
        cut.call.flags = (cut.call.flags | CALL_UNCOUNTED) & ~(unsigned)CALL_CONTINUED;

    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        int64_t *total = &cut.call.total[measure];
        if (*total > 0)
            *total = part_inside(scope, whole, *total);
        cut.call.self[measure] = UNKNOWN;
    }
    return cut;
}

static void leave_all_but_ancestors(struct replay *replay, int64_t id)
{
    while (replay->stack.count && !holds(&ARRAY_LAST(replay->stack)->call, id)) {
        const struct replayed *top = ARRAY_LAST(replay->stack);
        play_due(replay, &top->call, true);
        while (replay->late.count && ARRAY_LAST(replay->late)->call == top->call.id)
            play_named(replay, &replay->late.items[--replay->late.count].moment, top->call.end);
        replay->player->leave(replay->player->context, top);
        replay->stack.count--;
    }
}

static bool next_is_tied_to(struct replay *replay, int64_t call)
{
    while (replay->ties.row && replay->ties.column[TIE_CALL] < call)
        advance(replay->db, &replay->ties);
    return replay->ties.row && replay->ties.column[TIE_CALL] == call;
}

/* Its flows start and end in the call that stands for it. */
static void play_hidden_ties(struct replay *replay, const struct call *call)
{
    for (; replay->stack.count && next_is_tied_to(replay, call->id);
         advance(replay->db, &replay->ties))
        if (replay->ties.column[TIE_KIND] != MOMENT_WRITE)
            play_tie(replay, &ARRAY_LAST(replay->stack)->call, replay->ties.column);
}

static void play_call(struct replay *replay, const struct call *call)
{
    leave_all_but_ancestors(replay, call->id);
    if (!replay->stack.count && replay->roots && !replay->roots[call->function])
        return;
    if (call->is_hidden) {
        play_hidden_ties(replay, call);
        return;
    }
    struct call whole = *call;
    query_fold_self(replay->db, &whole);
    struct replayed cut = cut_to_range(replay->scope, &whole);
    if (call->flags & CALL_PARKED)
        cut.parked = part_inside(replay->scope, call, query_frame(replay->db, call->id).parked);
    play_due(replay, &cut.call, false);
    cut.depth = replay->stack.count;
    cut.root = cut.depth ? replay->stack.items[0].call.id : call->id;
    cut.wrote = next_is_tied_to(replay, call->id) && replay->ties.column[TIE_KIND] == MOMENT_WRITE;
    if (cut.wrote)
        advance(replay->db, &replay->ties);
    *ARRAY_ADD(replay->stack) = cut;
    if (replay->player->wants_values)
        query_values(replay->db, call->id, &replay->values);
    replay->player->enter(replay->player->context, ARRAY_LAST(replay->stack), &replay->values);
    for (; next_is_tied_to(replay, call->id); advance(replay->db, &replay->ties))
        play_tie(replay, &cut.call, replay->ties.column);
}

static void play_selection(struct replay *replay, const struct selection *part)
{
    struct db *db = replay->db;
    struct call_list around = {0};
    struct call call = {0};
    if (part->first < part->end)
        query_call(db, part->first, &call);
    query_stack(db, MAX(part->around, call.parent), &around);
    for (size_t i = part->depth; i < around.count; i++)
        play_call(replay, &around.items[i]);
    free(around.items);
    for (int64_t id = part->first; id < part->end && is_going(replay) && query_call(db, id, &call);
         id++)
        play_call(replay, &call);
    leave_all_but_ancestors(replay, 0);
}

/* The kinds of event have one text of SQL, so each cursor prepares a statement of its own. */
static void open_timed(struct replay *replay, enum moment_kind kind, int64_t event_kind)
{
    struct db *db = replay->db;
    if (!(replay->player->moments >> kind & 1))
        return;
    struct timed *timed = ARRAY_ADD(replay->timed);
    *timed =
        (struct timed){kind,
                       event_kind != EVENT_KIND_INSTANT ? db->event_kinds.items[event_kind] : NULL,
                       db_prepare(db, timed_sql[kind]),
                       {0}};
    timed->ahead.row = db_bind(timed->statement,
                               (int64_t[]){replay->scope->from, replay->scope->until,
                                           event_id(event_kind, 0), event_id(event_kind + 1, 0)});
    advance(db, &timed->ahead);
}

static void open_cursors(struct replay *replay)
{
    struct db *db = replay->db;
    for (size_t kind = 0; kind < db->event_kinds.count; kind++)
        open_timed(replay, MOMENT_EVENT, (int64_t)kind);
    for (enum moment_kind kind = 0; kind < MOMENT_EVENT; kind++)
        open_timed(replay, kind, EVENT_KIND_INSTANT);
    if (replay->player->moments)
        replay->ties.row =
            DB_QUERY(db, ties_sql, MOMENT_WRITE, MOMENT_RUN, MOMENT_CAUSE, MOMENT_EFFECT);
    advance(db, &replay->ties);
}

void query_replay(struct db *db, const struct scope *scope, const struct player *player)
{
    struct replay replay = {
        .db = db, .scope = scope, .player = player, .roots = functions_named(db, scope->function)};
    struct selections parts = select_calls(db, scope);
    open_cursors(&replay);
    for (size_t i = 0; i < parts.count && is_going(&replay); i++) {
        const struct lane *lane = parts.items[i].lane;
        if (lane->id != replay.lane)
            player->begin_lane(player->context, lane);
        replay.lane = lane->id;
        play_selection(&replay, &parts.items[i]);
        if (!scope->run)
            play_due(&replay, NULL, true);
    }
    for (size_t i = 0; i < replay.timed.count; i++)
        sqlite3_finalize(replay.timed.items[i].statement);
    free(replay.timed.items);
    free(parts.items);
    free(replay.roots);
    free(replay.stack.items);
    free(replay.late.items);
    values_free(&replay.values);
    buffer_free(&replay.arguments);
}

int64_t query_root_in_scope(struct db *db, const struct scope *scope, int64_t id)
{
    struct call call;
    if (!query_call(db, id, &call) || !scope_has_thread(scope, db_lane(db, call.lane)->thread) ||
        call.start >= scope->until || (call.start < scope->from && call.end <= scope->from))
        return 0;
    int64_t root = 0;
    for (bool more = true; more && scope_has_call(db, scope, call.id);
         more = query_call(db, call.parent, &call))
        if (!scope->function || name_matches(scope->function, db_function(db, call.function)->name))
            root = call.id;
    return root;
}
