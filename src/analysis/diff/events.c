#include "analysis/diff/events.h"

enum {
    NEAR_HITS = 16 /* looking at these costs less than a search */
};

struct cursor cursor_in_lane(struct diff_input *input, uint32_t id)
{
    if (!id)
        return (struct cursor){0};
    const struct lane *lane = db_lane(input->db, id);
    return (struct cursor){.lane = id,
                           .after = -(int64_t)id,
                           .last = lane->call_count ? lane->first_call + lane->call_count - 1
                                                    : -(int64_t)id,
                           .hit = input->with_hits ? query_first_hit_from(input->db, id, 0) : 0};
}

struct cursor cursor_in_call(struct diff_input *input, uint32_t lane, int64_t call, int64_t hit)
{
    return (struct cursor){lane, call, call, call + call_digest(input, call)->descendants, 0, hit};
}

struct text printed_text(struct diff_input *input, uint32_t lane, int64_t call, int64_t line,
                         int64_t *time)
{
    input->text.size = 0;
    *time = 0;
    if (!query_line(input->db, line, &input->line))
        return TEXT("");
    for (size_t i = 0; i < input->line.fragments.count; i++) {
        const struct output_fragment *part = &input->line.fragments.items[i];
        if (part->call != call || part->lane != lane)
            continue;
        *time = input->text.size ? *time : part->time;
        buffer_add(&input->text,
                   (struct text){buffer_text(&input->line.text).data + part->offset, part->size});
    }
    return buffer_text(&input->text);
}

static struct diff_event next_output(struct diff_input *input, struct cursor *cursor, int64_t *time)
{
    if (cursor->after > 0 && !call_digest(input, cursor->after)->has_output_after)
        return (struct diff_event){0};
    for (int64_t line; (line = query_line_in_place(input->db, cursor->call, cursor->after,
                                                   cursor->line, false)) > cursor->line;
         cursor->line = line) {
        struct text text = printed_text(input, cursor->lane, cursor->call, line, time);
        if (text.size || input->with_blank_lines)
            return (struct diff_event){
                DIFF_EVENT_OUTPUT, line, input->line.stream,
                combine(text_hash(text_of(db_stream(input->db, input->line.stream))),
                        noise_hash(&input->filter, text)),
                noise_exact_hash(&input->filter, text)};
    }
    return (struct diff_event){0};
}

/* The first hit that is not before the cursor's place, or inside a call that it has passed. */
static bool catch_up(struct diff_input *input, struct cursor *cursor, struct hit *hit)
{
    struct call passed;
    for (int tries = 0; !cursor->hit || query_hit(input->db, cursor->hit, hit); tries++) {
        if (cursor->hit && (hit->lane != cursor->lane || hit->after_call > cursor->after ||
                            (hit->after_call == cursor->after && hit->call <= cursor->call)))
            return true;
        if ((!cursor->hit || tries == NEAR_HITS) && query_call(input->db, cursor->after, &passed))
            cursor->hit = MAX(query_first_hit_after(input->db, &passed), cursor->hit + 1);
        else
            cursor->hit++;
    }
    return false;
}

static struct diff_event next_statement(struct diff_input *input, struct cursor *cursor,
                                        int64_t *time)
{
    struct hit hit;
    if (!catch_up(input, cursor, &hit) || hit.lane != cursor->lane || hit.call != cursor->call ||
        hit.after_call != cursor->after)
        return (struct diff_event){0};
    *time = hit.time;
    uint64_t hash = statement_hash(input, &hit);
    return (struct diff_event){DIFF_EVENT_LINE, hit.id, hash, hash, 0};
}

struct diff_event cursor_peek(struct diff_input *input, struct cursor *cursor)
{
    while (cursor->lane) {
        int64_t printed = 0, ran = 0;
        struct diff_event output = next_output(input, cursor, &printed);
        struct diff_event line =
            input->with_hits ? next_statement(input, cursor, &ran) : (struct diff_event){0};
        if (line.kind && (!output.kind || ran <= printed))
            return line;
        if (output.kind || cursor->after >= cursor->last)
            return output;
        int64_t id =
            cursor->after < 0 ? db_lane(input->db, cursor->lane)->first_call : cursor->after + 1;
        const struct digest *digest = call_digest(input, id);
        struct diff_event call = {DIFF_EVENT_CALL, id, digest->function,
                                  combine(digest->function, digest->arguments), 0};
        if (!digest->is_skipped)
            return call;
        if (db_error(input->db))
            break;
        cursor_pass(input, cursor, &call);
    }
    return (struct diff_event){0};
}

void cursor_pass(struct diff_input *input, struct cursor *cursor, const struct diff_event *event)
{
    if (event->kind == DIFF_EVENT_CALL) {
        cursor->after = event->id + call_digest(input, event->id)->descendants;
        cursor->line = 0;
    } else if (event->kind == DIFF_EVENT_OUTPUT) {
        cursor->line = event->id;
    } else if (event->kind == DIFF_EVENT_LINE) {
        cursor->hit = event->id + 1;
    }
}
