/* Reads a run's calls a block at a time, and keeps the latest blocks. */
#include "analysis/diff/events.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/words.h"
#include "query/scan.h"
#include "values/stored.h"

enum {
    BLOCK_CALLS = 256,
    BLOCKS = 509,
    FEWEST_AHEAD = 8, /* blocks */
    MOST_AHEAD = 128,
    REMEMBERED = 1 << 16
};

struct block {
    int64_t first; /* 0 while it holds nothing */
    struct digest calls[BLOCK_CALLS];
};

struct function_traits {
    uint64_t hash; /* 0 until it is looked at */
    uint64_t exact_hash;
    bool is_skipped, is_source, is_inlined;
};

/* Values come again and again, and filtering costs more than hashing. */
struct remembered {
    uint64_t raw, filtered, exact;
    bool is_partial;
};

static const struct function_traits *traits_of(struct diff_input *input, uint32_t id)
{
    struct function_traits *traits = &input->functions[id];
    if (traits->hash)
        return traits;
    const struct function *function = db_function(input->db, id);
    traits->is_source = noise_is_source(input->filter.noise, function);
    traits->is_skipped = function->is_gap ||
                         noise_is_scheduling(input->filter.noise, function->name) ||
                         (input->ignored && name_matches(input->ignored, function->name));
    /* Python makes calls of these only before 3.12. */
    struct text name = text_of(function->name);
    traits->is_inlined = !input->filter.noise->is_off && text_ends(name, TEXT("comp>")) &&
                         name_matches("*<listcomp>\n*<setcomp>\n*<dictcomp>", function->name);
    traits->exact_hash = noise_exact_hash(&input->filter, text_of(function->name));
    traits->hash =
        db_error(input->db) ? 0 : noise_hash(&input->filter, text_of(function->name)) | 1;
    return traits;
}

static struct remembered look_at(struct diff_input *input, struct text value,
                                 bool (*has_gap)(struct value_tree *tree, struct text value))
{
    if (!value.size)
        return (struct remembered){0};
    uint64_t raw = name_hash(value.data, value.size);
    struct remembered *slot = &input->hashes[raw % REMEMBERED];
    if (slot->raw != raw)
        *slot = (struct remembered){
            raw, noise_hash(&input->filter, value),
            input->filter.noise->extra ? noise_exact_hash(&input->filter, value) : raw,
            has_gap(&input->filter.trees[0], value)};
    return *slot;
}

/* Takes a name, a colon and a value. */
static bool member_has_gap(struct value_tree *tree, struct text member)
{
    struct json json = json_over(member);
    struct text name = json_take(&json);
    json_open(&json, ':');
    return name.size && result_has_gap(tree, json_take(&json));
}

/* One at a time, since they repeat far more often than whole lists of them do. */
static struct remembered look_at_arguments(struct diff_input *input, struct text arguments)
{
    if (!arguments.size)
        return (struct remembered){0};
    struct remembered all = {.filtered = 1};
    struct json json = json_over(arguments);
    json_open(&json, '{');
    for (struct text name; json_next_key(&json, &name);) {
        json_take(&json);
        struct remembered one =
            look_at(input, text_between(name.data - 1, json.at), member_has_gap);
        all.filtered = combine(all.filtered, one.filtered);
        all.exact = combine(all.exact, one.exact);
        all.is_partial |= one.is_partial;
    }
    return all;
}

/* -1 or an error's number. A hash may be negative too. */
static bool is_failure(struct text result)
{
    result = text_after(result, json_is(result, '"'));
    return json_is(result, '-') && leading_digits(text_after(result, 1)).size <= strlen("4095");
}

struct filling {
    struct diff_input *input;
    struct digest *calls;
    int64_t first;
};

static bool add_values(void *context, const struct stored_values *values)
{
    struct filling *filling = context;
    struct diff_input *input = filling->input;
    struct digest *call = &filling->calls[values->call - filling->first];
    bool counts = !call->is_source || is_failure(values->result);
    struct remembered arguments = look_at_arguments(input, values->arguments);
    struct remembered result = look_at(input, values->result, result_has_gap);
    struct remembered exception = look_at(input, values->exception, spelling_has_gap);
    call->arguments = call->is_source ? 0 : arguments.filtered;
    call->ending = combine(combine(call->ending, counts ? result.filtered : 0), exception.filtered);
    call->exact_start ^= arguments.exact;
    call->exact_ending = combine(result.exact, exception.exact);
    call->has_partial_arguments = arguments.is_partial;
    call->ends_partial = result.is_partial || exception.is_partial;
    return true;
}

/* By its text where that is known, so that an edit higher up in the file changes nothing. */
uint64_t statement_hash(struct diff_input *input, const struct hit *hit)
{
    int64_t *hash = map_at(&input->statements, hit->source_line);
    if (!*hash) {
        struct text code =
            text_trim(source_line_text(source_file(&input->sources, hit->file), hit->line));
        *hash = (int64_t)((code.size ? text_hash(code) : combine((uint64_t)hit->line, 0)) | 1);
    }
    return (uint64_t)*hash;
}

static void add_hits(struct diff_input *input, struct digest *calls, int64_t first, int64_t end)
{
    struct call call;
    struct hit hit;
    if (!query_call(input->db, first, &call))
        return;
    for (int64_t id = query_first_hit_after(input->db, &call);
         query_hit(input->db, id, &hit) && hit.after_call < end; id++) {
        if (hit.after_call < first)
            continue;
        uint64_t *hits = &calls[hit.after_call - first].hits_after;
        uint64_t owner = hit.call ? (uint64_t)(hit.after_call - hit.call) : UINT64_MAX;
        *hits = combine(combine(*hits, statement_hash(input, &hit)), owner);
    }
}

/* The noise in a variable counts as noise in the ending of the last call to have started. */
static void add_changes(struct diff_input *input, struct digest *calls, int64_t first, int64_t end)
{
    struct call call;
    struct change change;
    if (!query_call(input->db, first, &call))
        return;
    for (int64_t id = point_at_call(input->db, &call).change;
         query_change(input->db, id, &change) && change.after_call < end; id++) {
        if (change.after_call < first || !is_stored(&change))
            continue;
        query_change_texts(input->db, &change, &input->change);
        struct remembered value = look_at(input, buffer_text(&input->change.json), result_has_gap);
        struct digest *digest = &calls[change.after_call - first];
        digest->hits_after = combine(digest->hits_after, value.filtered);
        digest->exact_ending ^= value.exact ^ value.filtered;
        digest->ends_partial |= value.is_partial;
    }
}

static void fill(struct diff_input *input, struct block *block, int64_t first)
{
    const struct summary *summary = db_summary(input->db);
    int64_t end = MIN(first + BLOCK_CALLS, summary->call_rows + 1);
    struct call_shape shapes[BLOCK_CALLS];
    bool marks[BLOCK_CALLS] = {0};
    block->first = 0;
    input->calls_read += end - first;
    input->streak = first == input->next_unread ? input->streak + 1 : 0;
    input->next_unread = end;
    if (!query_shapes(input->db, first, end, shapes))
        return;
    if (summary->output_lines)
        query_output_marks(input->db, first, end, marks);
    for (int64_t i = 0; i < end - first; i++) {
        const struct function_traits *traits = traits_of(input, shapes[i].function);
        block->calls[i] = (struct digest){
            .function = traits->hash,
            .ending = shapes[i].flags & (CALL_UNFINISHED | CALL_THREW),
            .exact_start = traits->exact_hash,
            .descendants = shapes[i].descendants,
            .is_skipped = traits->is_skipped || shapes[i].is_hidden,
            /* Which frames were seen depends on where a buffer happened to be flushed. */
            .is_transparent =
                traits->is_inlined || shapes[i].is_hidden ||
                (shapes[i].flags & (CALL_UNCOUNTED | CALL_CONTINUED)) == CALL_UNCOUNTED,
            .is_source = traits->is_source,
            .has_output_after = marks[i],
            .threw = shapes[i].flags & CALL_THREW,
        };
    }
    if (input->with_values)
        query_each_value(input->db, first, end, add_values,
                         &(struct filling){input, block->calls, first});
    if (input->with_hits)
        add_hits(input, block->calls, first, end);
    if (input->with_changes)
        add_changes(input, block->calls, first, end);
    block->first = db_error(input->db) ? 0 : first;
}

const struct digest *call_digest(struct diff_input *input, int64_t call)
{
    static const struct digest missing = {.is_skipped = true};
    if (!input->blocks) {
        input->blocks = xcalloc(BLOCKS, sizeof *input->blocks);
        input->hashes = xcalloc(REMEMBERED, sizeof *input->hashes);
        input->functions =
            xcalloc((size_t)db_summary(input->db)->functions + 1, sizeof *input->functions);
    }
    uint64_t index = (uint64_t)(call - 1) / BLOCK_CALLS;
    int64_t first = (int64_t)index * BLOCK_CALLS + 1;
    struct block *block = &input->blocks[index % BLOCKS];
    if (block->first != first)
        fill(input, block, first);
    return block->first ? &block->calls[call - first] : &missing;
}

static int64_t rest_of_block(int64_t call)
{
    return BLOCK_CALLS - (call - 1) % BLOCK_CALLS;
}

struct reading {
    struct diff_input *input;
    int64_t first, blocks;
};

static void read_blocks(void *context)
{
    const struct reading *reading = context;
    int64_t end = MIN(reading->first + reading->blocks * BLOCK_CALLS,
                      db_summary(reading->input->db)->call_rows + 1);
    for (int64_t call = reading->first; call < end; call += BLOCK_CALLS)
        call_digest(reading->input, call);
}

void read_ahead(struct diff_input *inputs, int64_t left, int64_t right)
{
    int64_t blocks = MIN(MIN(inputs[LEFT].streak, inputs[RIGHT].streak), MOST_AHEAD);
    struct reading readings[] = {{&inputs[LEFT], left + rest_of_block(left), blocks},
                                 {&inputs[RIGHT], right + rest_of_block(right), blocks}};
    if (blocks >= FEWEST_AHEAD && readings[LEFT].first <= db_summary(inputs[LEFT].db)->call_rows &&
        readings[RIGHT].first <= db_summary(inputs[RIGHT].db)->call_rows &&
        (readings[LEFT].first == inputs[LEFT].next_unread ||
         readings[RIGHT].first == inputs[RIGHT].next_unread))
        query_both((struct db *[]){inputs[LEFT].db, inputs[RIGHT].db}, read_blocks,
                   (void *[]){&readings[LEFT], &readings[RIGHT]});
}

int64_t count_alike(struct diff_input *inputs, int64_t left, int64_t right, int64_t most)
{
    int64_t count = 0;
    while (count < most) {
        read_ahead(inputs, left + count, right + count);
        const struct digest *a = call_digest(&inputs[LEFT], left + count);
        const struct digest *b = call_digest(&inputs[RIGHT], right + count);
        int64_t stretch = MIN(rest_of_block(left + count), rest_of_block(right + count));
        if (db_error(inputs[LEFT].db) || db_error(inputs[RIGHT].db))
            break;
        for (int64_t end = MIN(count + stretch, most); count < end; count++, a++, b++)
            if (a->function != b->function || a->arguments != b->arguments ||
                a->ending != b->ending || a->descendants != b->descendants ||
                a->hits_after != b->hits_after || a->has_output_after || b->has_output_after)
                return count;
    }
    return count;
}

void diff_input_free(struct diff_input *input)
{
    noise_filter_free(&input->filter);
    free(input->blocks);
    free(input->functions);
    free(input->hashes);
    map_free(&input->statements);
    sources_free(&input->sources);
    output_line_free(&input->line);
    change_texts_free(&input->change);
    buffer_free(&input->text);
}
