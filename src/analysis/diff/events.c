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
    return (struct cursor){.lane = lane,
                           .call = call,
                           .after = call,
                           .last = call + call_digest(input, call)->descendants,
                           .hit = hit};
}

/* Whether what `call` does itself counts as done by `owner`, which may be 0. */
static bool acts_for(struct diff_input *input, int64_t call, int64_t owner)
{
    struct call frame;
    while (call > owner && call_digest(input, call)->is_transparent &&
           query_call(input->db, call, &frame))
        call = frame.parent;
    return call == owner;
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
        if (part->lane != lane || !acts_for(input, part->call, call))
            continue;
        *time = input->text.size ? *time : part->time;
        buffer_add(&input->text,
                   (struct text){buffer_text(&input->line.text).data + part->offset, part->size});
    }
    return buffer_text(&input->text);
}

/* The next line at the cursor's place, by its call or a transparent one inside that; or 0. */
static int64_t next_line(struct diff_input *input, const struct cursor *cursor, int64_t *writer)
{
    int64_t best = 0;
    for (struct call frame = {.parent = cursor->inner};;) {
        int64_t id = MAX(frame.parent, cursor->call);
        int64_t line = query_line_in_place(input->db, id, cursor->after, cursor->line, false);
        if (line > cursor->line && (!best || line < best)) {
            best = line;
            *writer = id;
        }
        if (id == cursor->call || !query_call(input->db, id, &frame))
            return best;
    }
}

/* From run to run a log may lie in another directory, or have another date or id in its name. */
static uint64_t stream_hash(const char *name)
{
    uint64_t hash = 0;
    for (const char *at = basename(name); *at; at++)
        hash = is_digit(*at) ? hash : combine(hash, (unsigned char)*at);
    return hash;
}

static struct diff_event next_output(struct diff_input *input, struct cursor *cursor, int64_t *time)
{
    if (cursor->after > 0 && !call_digest(input, cursor->after)->has_output_after)
        return (struct diff_event){0};
    for (int64_t line, writer = 0; (line = next_line(input, cursor, &writer));
         cursor->line = line) {
        if (line == cursor->latest_line)
            continue;
        struct text text = printed_text(input, cursor->lane, cursor->call, line, time);
        if (text.size || input->with_blank_lines)
            return (struct diff_event){
                DIFF_EVENT_OUTPUT,
                line,
                input->line.stream,
                combine(stream_hash(db_stream(input->db, input->line.stream)),
                        noise_hash(&input->filter, text)),
                noise_exact_hash(&input->filter, text),
                writer};
    }
    return (struct diff_event){0};
}

/* The first hit that is not before the cursor's place, or inside a call that it has passed. */
static bool catch_up(struct diff_input *input, struct cursor *cursor, struct hit *hit)
{
    struct call passed;
    for (int tries = 0; !cursor->hit || query_hit(input->db, cursor->hit, hit); tries++) {
        if (cursor->hit &&
            (hit->lane != cursor->lane || hit->after_call > cursor->after ||
             (hit->after_call == cursor->after &&
              (hit->call <= cursor->call || acts_for(input, hit->call, cursor->call)))))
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
    if (!catch_up(input, cursor, &hit) || hit.lane != cursor->lane ||
        hit.after_call != cursor->after || !acts_for(input, hit.call, cursor->call))
        return (struct diff_event){0};
    *time = hit.time;
    uint64_t hash = statement_hash(input, &hit);
    return (struct diff_event){.kind = DIFF_EVENT_LINE, .id = hit.id, .what = hash, .exact = hash};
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
        struct diff_event call = {.kind = DIFF_EVENT_CALL,
                                  .id = id,
                                  .what = digest->function,
                                  .exact = combine(digest->function, digest->arguments)};
        if (db_error(input->db))
            break;
        if (digest->is_skipped) {
            cursor_pass(input, cursor, &call);
        } else if (digest->is_transparent) {
            cursor->after = cursor->inner = id;
            cursor->line = 0;
        } else {
            return call;
        }
    }
    return (struct diff_event){0};
}

void cursor_pass(struct diff_input *input, struct cursor *cursor, const struct diff_event *event)
{
    if (event->kind == DIFF_EVENT_CALL) {
        cursor->after = event->id + call_digest(input, event->id)->descendants;
        cursor->line = cursor->latest_line = 0;
        struct call passed;
        if (cursor->inner > cursor->call && query_call(input->db, event->id, &passed))
            cursor->inner = passed.parent;
    } else if (event->kind == DIFF_EVENT_OUTPUT) {
        cursor->line = cursor->latest_line = event->id;
    } else if (event->kind == DIFF_EVENT_LINE) {
        cursor->hit = event->id + 1;
    }
}
