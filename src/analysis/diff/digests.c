/* Reads a run's calls a block at a time, and keeps the latest blocks. */
#include "analysis/diff/acts.h"

#include "base/json.h"
#include "query/scan.h"
#include "values/stored.h"

enum {
    BLOCK_CALLS = 256,
    BLOCKS = 509,
    FEWEST_AHEAD = 8, /* blocks */
    MOST_AHEAD = 128,
    REMEMBERED = 1 << 14
};

struct block {
    int64_t first; /* 0 while it holds nothing */
    struct digest calls[BLOCK_CALLS];
};

struct function_traits {
    uint64_t hash; /* 0 until it is looked at */
    uint64_t exact_hash;
    bool is_skipped, is_source;
};

/* Values come again and again, and masking costs more than hashing. */
struct remembered {
    uint64_t raw, masked, exact;
    bool is_partial;
};

static const struct function_traits *traits_of(struct run *run, uint32_t id)
{
    struct function_traits *traits = &run->functions[id];
    if (traits->hash)
        return traits;
    const struct function *function = db_function(run->db, id);
    traits->is_source = noise_is_source(run->masker.noise, function);
    traits->is_skipped = function->is_gap ||
                         noise_is_scheduling(run->masker.noise, function->name) ||
                         (run->ignored && name_matches(run->ignored, function->name));
    traits->exact_hash = noise_exact_hash(&run->masker, text_of(function->name));
    traits->hash = db_error(run->db) ? 0 : noise_hash(&run->masker, text_of(function->name)) | 1;
    return traits;
}

static struct remembered look_at(struct run *run, struct text value,
                                 bool (*has_gap)(struct value_tree *tree, struct text value))
{
    if (!value.size)
        return (struct remembered){0};
    uint64_t raw = text_hash(value);
    struct remembered *slot = &run->hashes[raw % REMEMBERED];
    if (slot->raw != raw)
        *slot = (struct remembered){raw, noise_hash(&run->masker, value),
                                    run->masker.noise->extra ? noise_exact_hash(&run->masker, value)
                                                             : raw,
                                    has_gap(&run->masker.trees[0], value)};
    return *slot;
}

static bool is_failure(struct text result)
{
    return json_is(result, '-') || text_starts(result, TEXT("\"-"));
}

struct filling {
    struct run *run;
    struct digest *calls;
    int64_t first;
};

static bool add_values(void *context, const struct stored_values *values)
{
    struct filling *filling = context;
    struct run *run = filling->run;
    struct digest *call = &filling->calls[values->call - filling->first];
    bool counts = !call->is_source || is_failure(values->result);
    struct remembered arguments = look_at(run, values->arguments, arguments_have_gap);
    struct remembered result = look_at(run, values->result, result_has_gap);
    struct remembered exception = look_at(run, values->exception, spelling_has_gap);
    call->arguments = call->is_source ? 0 : arguments.masked;
    call->ending = combine(combine(call->ending, counts ? result.masked : 0), exception.masked);
    call->exact_start ^= arguments.exact;
    call->exact_ending = combine(result.exact, exception.exact);
    call->has_partial_arguments = arguments.is_partial;
    call->ends_partial = result.is_partial || exception.is_partial;
    return true;
}

static void fill(struct run *run, struct block *block, int64_t first)
{
    const struct summary *summary = db_summary(run->db);
    int64_t end = MIN(first + BLOCK_CALLS, summary->call_rows + 1);
    struct call_shape shapes[BLOCK_CALLS];
    bool marks[BLOCK_CALLS] = {0};
    block->first = 0;
    run->calls_read += end - first;
    run->streak = first == run->next_unread ? run->streak + 1 : 0;
    run->next_unread = end;
    if (!query_shapes(run->db, first, end, shapes))
        return;
    if (summary->output_lines)
        query_output_marks(run->db, first, end, marks);
    for (int64_t i = 0; i < end - first; i++) {
        const struct function_traits *traits = traits_of(run, shapes[i].function);
        block->calls[i] = (struct digest){
            .function = traits->hash,
            .ending = shapes[i].flags & (CALL_UNFINISHED | CALL_THREW),
            .exact_start = traits->exact_hash,
            .descendants = shapes[i].descendants,
            .is_skipped = traits->is_skipped,
            .is_source = traits->is_source,
            .has_output_after = marks[i],
            .threw = shapes[i].flags & CALL_THREW,
        };
    }
    if (run->with_values)
        query_each_value(run->db, first, end, add_values,
                         &(struct filling){run, block->calls, first});
    block->first = db_error(run->db) ? 0 : first;
}

const struct digest *run_digest(struct run *run, int64_t call)
{
    static const struct digest missing = {.is_skipped = true};
    if (!run->blocks) {
        run->blocks = xcalloc(BLOCKS, sizeof *run->blocks);
        run->hashes = xcalloc(REMEMBERED, sizeof *run->hashes);
        run->functions =
            xcalloc((size_t)db_summary(run->db)->functions + 1, sizeof *run->functions);
    }
    uint64_t index = (uint64_t)(call - 1) / BLOCK_CALLS;
    int64_t first = (int64_t)index * BLOCK_CALLS + 1;
    struct block *block = &run->blocks[index % BLOCKS];
    if (block->first != first)
        fill(run, block, first);
    return block->first ? &block->calls[call - first] : &missing;
}

static int64_t rest_of_block(int64_t call)
{
    return BLOCK_CALLS - (call - 1) % BLOCK_CALLS;
}

struct reading {
    struct run *run;
    int64_t first, blocks;
};

static void read_blocks(void *context)
{
    const struct reading *reading = context;
    int64_t end = MIN(reading->first + reading->blocks * BLOCK_CALLS,
                      db_summary(reading->run->db)->call_rows + 1);
    for (int64_t call = reading->first; call < end; call += BLOCK_CALLS)
        run_digest(reading->run, call);
}

void read_ahead(struct run *runs, int64_t left, int64_t right)
{
    int64_t blocks = MIN(MIN(runs[LEFT].streak, runs[RIGHT].streak), MOST_AHEAD);
    struct reading readings[] = {{&runs[LEFT], left + rest_of_block(left), blocks},
                                 {&runs[RIGHT], right + rest_of_block(right), blocks}};
    if (blocks >= FEWEST_AHEAD && readings[LEFT].first <= db_summary(runs[LEFT].db)->call_rows &&
        readings[RIGHT].first <= db_summary(runs[RIGHT].db)->call_rows &&
        (readings[LEFT].first == runs[LEFT].next_unread ||
         readings[RIGHT].first == runs[RIGHT].next_unread))
        query_both((struct db *[]){runs[LEFT].db, runs[RIGHT].db}, read_blocks,
                   (void *[]){&readings[LEFT], &readings[RIGHT]});
}

int64_t count_alike(struct run *runs, int64_t left, int64_t right, int64_t most)
{
    int64_t count = 0;
    while (count < most) {
        read_ahead(runs, left + count, right + count);
        const struct digest *a = run_digest(&runs[LEFT], left + count);
        const struct digest *b = run_digest(&runs[RIGHT], right + count);
        int64_t stretch = MIN(rest_of_block(left + count), rest_of_block(right + count));
        if (db_error(runs[LEFT].db) || db_error(runs[RIGHT].db))
            break;
        for (int64_t end = MIN(count + stretch, most); count < end; count++, a++, b++)
            if (a->function != b->function || a->arguments != b->arguments ||
                a->ending != b->ending || a->descendants != b->descendants || a->has_output_after ||
                b->has_output_after)
                return count;
    }
    return count;
}

void run_free(struct run *run)
{
    masker_free(&run->masker);
    free(run->blocks);
    free(run->functions);
    free(run->hashes);
    map_free(&run->statements);
    sources_free(&run->sources);
    output_line_free(&run->line);
    buffer_free(&run->text);
}
