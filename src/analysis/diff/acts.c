#include "analysis/diff/acts.h"

enum {
    NEAR_HITS = 16 /* looking at these costs less than a search */
};

struct cursor cursor_in_lane(struct run *run, uint32_t id)
{
    if (!id)
        return (struct cursor){0};
    const struct lane *lane = db_lane(run->db, id);
    return (struct cursor){.lane = id,
                           .after = -(int64_t)id,
                           .last = lane->call_count ? lane->first_call + lane->call_count - 1
                                                    : -(int64_t)id,
                           .hit = run->with_hits ? query_first_hit_from(run->db, id, 0) : 0};
}

struct cursor cursor_in_call(struct run *run, uint32_t lane, int64_t call, int64_t hit)
{
    return (struct cursor){lane, call, call, call + run_digest(run, call)->descendants, 0, hit};
}

struct text run_printed(struct run *run, uint32_t lane, int64_t call, int64_t line, int64_t *time)
{
    run->text.size = 0;
    *time = 0;
    if (!query_line(run->db, line, &run->line))
        return TEXT("");
    for (size_t i = 0; i < run->line.fragments.count; i++) {
        const struct output_fragment *part = &run->line.fragments.items[i];
        if (part->call != call || part->lane != lane)
            continue;
        *time = run->text.size ? *time : part->time;
        buffer_add(&run->text,
                   (struct text){buffer_text(&run->line.text).data + part->offset, part->size});
    }
    return buffer_text(&run->text);
}

static struct act next_output(struct run *run, struct cursor *cursor, int64_t *time)
{
    if (cursor->after > 0 && !run_digest(run, cursor->after)->has_output_after)
        return (struct act){0};
    for (int64_t line; (line = query_line_in_place(run->db, cursor->call, cursor->after,
                                                   cursor->line, false)) > cursor->line;
         cursor->line = line) {
        struct text text = run_printed(run, cursor->lane, cursor->call, line, time);
        if (text.size || run->with_blank_lines)
            return (struct act){ACT_OUTPUT, line, run->line.stream,
                                combine(run->line.stream, noise_hash(&run->masker, text)),
                                noise_exact_hash(&run->masker, text)};
    }
    return (struct act){0};
}

/* By its text where that is known, so that an edit higher up in the file changes nothing. */
static uint64_t statement_hash(struct run *run, const struct hit *hit)
{
    int64_t *hash = map_at(&run->statements, hit->source_line);
    if (!*hash) {
        struct text code =
            text_trim(source_line_text(source_file(&run->sources, hit->file), hit->line));
        *hash = (int64_t)((code.size ? text_hash(code) : combine((uint64_t)hit->line, 0)) | 1);
    }
    return (uint64_t)*hash;
}

/* The first hit that is not before the cursor's place, or inside a call that it has passed. */
static bool catch_up(struct run *run, struct cursor *cursor, struct hit *hit)
{
    struct call passed;
    for (int tries = 0; !cursor->hit || query_hit(run->db, cursor->hit, hit); tries++) {
        if (cursor->hit && (hit->lane != cursor->lane || hit->after_call > cursor->after ||
                            (hit->after_call == cursor->after && hit->call <= cursor->call)))
            return true;
        if ((!cursor->hit || tries == NEAR_HITS) && query_call(run->db, cursor->after, &passed))
            cursor->hit = MAX(query_first_hit_after(run->db, &passed), cursor->hit + 1);
        else
            cursor->hit++;
    }
    return false;
}

static struct act next_statement(struct run *run, struct cursor *cursor, int64_t *time)
{
    struct hit hit;
    if (!catch_up(run, cursor, &hit) || hit.lane != cursor->lane || hit.call != cursor->call ||
        hit.after_call != cursor->after)
        return (struct act){0};
    *time = hit.time;
    uint64_t hash = statement_hash(run, &hit);
    return (struct act){ACT_LINE, hit.id, hash, hash, 0};
}

struct act cursor_peek(struct run *run, struct cursor *cursor)
{
    while (cursor->lane) {
        int64_t printed = 0, ran = 0;
        struct act output = next_output(run, cursor, &printed);
        struct act line = run->with_hits ? next_statement(run, cursor, &ran) : (struct act){0};
        if (line.kind && (!output.kind || ran <= printed))
            return line;
        if (output.kind || cursor->after >= cursor->last)
            return output;
        int64_t id =
            cursor->after < 0 ? db_lane(run->db, cursor->lane)->first_call : cursor->after + 1;
        const struct digest *digest = run_digest(run, id);
        struct act call = {ACT_CALL, id, digest->function,
                           combine(digest->function, digest->arguments), 0};
        if (!digest->is_skipped)
            return call;
        if (db_error(run->db))
            break;
        cursor_pass(run, cursor, &call);
    }
    return (struct act){0};
}

void cursor_pass(struct run *run, struct cursor *cursor, const struct act *act)
{
    if (act->kind == ACT_CALL) {
        cursor->after = act->id + run_digest(run, act->id)->descendants;
        cursor->line = 0;
    } else if (act->kind == ACT_OUTPUT) {
        cursor->line = act->id;
    } else if (act->kind == ACT_LINE) {
        cursor->hit = act->id + 1;
    }
}
