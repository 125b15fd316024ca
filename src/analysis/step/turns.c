/* A trace has lines and no loops, so loops are read from the source and their turns from the order
 * of the lines. Where a loop's header runs for each turn, as in Python, a turn begins there. Where
 * it runs only once, as in Ruby, a turn begins with each run of the body's first line. */
#include "analysis/step/turns.h"

#include "analysis/why_not/code.h"

enum {
    MOST_STEPS = 50000, /* each way, over the call's own lines and over its children */
    DEEPEST_BLOCK = 50
};

/* The hit on the far side of the child that this one lies in. */
static int64_t past_child(struct db *db, const struct call *call, const struct hit *hit, int step)
{
    struct call child = {.parent = hit->call};
    while (child.parent > call->id && query_call(db, child.parent, &child))
        continue;
    return step < 0 ? MIN(query_first_hit_after(db, &child), hit->id) - 1
                    : MAX(query_first_hit_from(db, hit->lane, child.end), hit->id + 1);
}

/* Gives whether it came to the edge of the call. */
static bool read_runs(struct call_lines *self, struct db *db, const struct call *call, int64_t id,
                      int step)
{
    struct hit hit;
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        if (!query_hit(db, id, &hit) || hit.call < call->id ||
            hit.call > call->id + call->descendants)
            return true;
        id = hit.call == call->id ? id + step : past_child(db, call, &hit, step);
        if (hit.call == call->id && hit.file == self->path) {
            *ARRAY_ADD(self->runs) = (struct line_run){hit.id, hit.line};
            *map_at(&self->ran, (uint64_t)hit.line) = true;
        }
    }
    return false;
}

static void read_around(struct call_lines *self, struct db *db, const struct stop *stop)
{
    self->call = stop->call.id;
    self->path = stop->hit.file;
    self->runs.count = 0;
    map_free(&self->ran);
    self->has_start = read_runs(self, db, &stop->call, stop->hit.id, -1);
    for (size_t i = 0, j = self->runs.count; i + 1 < j--; i++) {
        struct line_run run = self->runs.items[i];
        self->runs.items[i] = self->runs.items[j];
        self->runs.items[j] = run;
    }
    self->has_end = read_runs(self, db, &stop->call, stop->hit.id + 1, 1);
}

/* False also if the hit is so near an edge that a loop around it may be cut short. */
static bool find_run(struct call_lines *self, int64_t hit)
{
    size_t count = self->runs.count;
    for (self->now = 0; self->now < count && self->runs.items[self->now].hit != hit;)
        self->now++;
    return self->now < count && (self->has_start || self->now > count / 8) &&
           (self->has_end || self->now < count - count / 8);
}

static int64_t line_at(const struct call_lines *self, size_t index)
{
    return self->runs.items[index].line;
}

static bool holds(const struct loop *loop, int64_t line)
{
    return line >= loop->first_line && line <= loop->last_line;
}

/* Sets the turn that holds the run `at`, with its number and the count. */
static void find_turn(const struct call_lines *self, struct loop *loop, size_t at)
{
    size_t body = loop->whole.from;
    bool is_one_line = loop->last_line == loop->last_header_line, header_repeats = false;
    while (!is_one_line && body < loop->whole.until &&
           line_at(self, body) <= loop->last_header_line)
        body++;
    for (size_t i = body; !is_one_line && i < loop->whole.until; i++)
        header_repeats |= line_at(self, i) <= loop->last_header_line;
    loop->turn = loop->whole;
    loop->number = loop->count = 1;
    for (size_t i = body + 1; i < loop->whole.until; i++) {
        if (header_repeats ? line_at(self, i) <= loop->last_header_line ||
                                 line_at(self, i - 1) > loop->last_header_line
                           : line_at(self, i) != line_at(self, body))
            continue;
        size_t start = i - header_repeats;
        loop->count++;
        if (start <= at) {
            loop->turn.from = start;
            loop->number++;
        } else {
            loop->turn.until = MIN(loop->turn.until, start);
        }
    }
}

static void add_loop(struct call_lines *self, int64_t header)
{
    struct run_range bounds =
        self->loops.count ? ARRAY_LAST(self->loops)->turn : (struct run_range){0, self->runs.count};
    struct loop loop = {header, code_header_end(self->file, header),
                        code_block_end(self->file, header), .whole = {self->now, self->now}};
    while (loop.whole.from > bounds.from && holds(&loop, line_at(self, loop.whole.from - 1)))
        loop.whole.from--;
    while (loop.whole.until < bounds.until && holds(&loop, line_at(self, loop.whole.until)))
        loop.whole.until++;
    find_turn(self, &loop, self->now);
    if (loop.count > 1)
        *ARRAY_ADD(self->loops) = loop;
}

static void find_loops(struct call_lines *self)
{
    int64_t headers[DEEPEST_BLOCK], line = line_at(self, self->now);
    int count = 0;
    for (int depth = 0; line && depth < DEEPEST_BLOCK; depth++) {
        if (code_loops(self->file, line))
            headers[count++] = line;
        line = code_defines(self->file, line).size ? 0 : code_header(self->file, line);
    }
    while (count--)
        add_loop(self, headers[count]);
}

void call_lines_go(struct call_lines *self, struct sources *sources, const struct stop *stop)
{
    struct stop line = *stop;
    self->loops.count = 0;
    self->file = NULL;
    if (!line.call.id || !stop_nearest_line(sources->db, &line))
        return;
    if (self->call != line.call.id || !find_run(self, line.hit.id)) {
        read_around(self, sources->db, &line);
        find_run(self, line.hit.id);
    }
    if (self->now == self->runs.count)
        return;
    self->file = source_file(sources, self->path);
    find_loops(self);
}

void call_lines_free(struct call_lines *self)
{
    free(self->runs.items);
    free(self->loops.items);
    map_free(&self->ran);
}

bool call_lines_skipped(const struct call_lines *self, int64_t line)
{
    return self->file && self->has_start && self->has_end && !map_get(&self->ran, (uint64_t)line);
}

size_t call_lines_hits(const struct call_lines *self, int64_t line, int64_t *hits, size_t most)
{
    struct run_range range = {0, self->runs.count};
    size_t count = 0;
    if (!self->file || !map_get(&self->ran, (uint64_t)line))
        return 0;
    for (size_t i = 0; i < self->loops.count && holds(&self->loops.items[i], line); i++)
        range = self->loops.items[i].turn;
    for (size_t i = self->now + 1; i-- > range.from && count < most;)
        if (line_at(self, i) == line)
            hits[count++] = self->runs.items[i].hit;
    for (size_t i = self->now + 1; i < range.until && count < most; i++)
        if (line_at(self, i) == line)
            hits[count++] = self->runs.items[i].hit;
    return count;
}

int64_t call_lines_turn(const struct call_lines *self, bool backwards)
{
    if (!self->loops.count)
        return 0;
    struct loop loop = *ARRAY_LAST(self->loops);
    if (loop.number == (backwards ? 1 : loop.count))
        return 0;
    find_turn(self, &loop, backwards ? loop.turn.from - 1 : loop.turn.until);
    for (size_t i = loop.turn.from; i < loop.turn.until; i++)
        if (line_at(self, i) == line_at(self, self->now))
            return self->runs.items[i].hit;
    return self->runs.items[loop.turn.from].hit;
}
