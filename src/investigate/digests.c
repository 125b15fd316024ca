/* Reads a run's calls a block at a time, and keeps the latest blocks. */
#include "investigate/acts.h"

#include "base/json.h"
#include "query/scan.h"

enum {
    BLOCK_CALLS = 256,
    BLOCKS = 509,
    REMEMBERED = 1 << 14
};

struct block {
    int64_t first; /* 0 while it holds nothing */
    struct digest calls[BLOCK_CALLS];
};

struct function_traits {
    uint64_t hash; /* 0 until it is looked at */
    bool is_skipped, is_source;
};

/* Values come again and again, and masking costs more than hashing. */
struct remembered {
    uint64_t raw, masked;
};

static const struct function_traits *traits_of(struct run *run, uint32_t id)
{
    struct function_traits *traits = &run->functions[id];
    if (traits->hash)
        return traits;
    const struct function *function = db_function(run->db, id);
    traits->is_source = noise_is_source(run->noise, function);
    traits->is_skipped = function->is_gap || noise_is_scheduling(run->noise, function->name) ||
                         (run->ignored && name_matches(run->ignored, function->name));
    traits->hash = db_error(run->db) ? 0 : noise_hash(run->noise, text_of(function->name)) | 1;
    return traits;
}

static uint64_t hash_of(struct run *run, struct text value)
{
    if (!value.size)
        return 0;
    uint64_t raw = text_hash(value);
    struct remembered *slot = &run->hashes[raw % REMEMBERED];
    if (slot->raw != raw)
        *slot = (struct remembered){raw, noise_hash(run->noise, value)};
    return slot->masked;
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
    call->arguments = call->is_source ? 0 : hash_of(run, values->arguments);
    call->ending = combine(combine(call->ending, counts ? hash_of(run, values->result) : 0),
                           hash_of(run, values->exception));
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
    if (!query_shapes(run->db, first, end, shapes))
        return;
    if (summary->output_lines)
        query_output_marks(run->db, first, end, marks);
    for (int64_t i = 0; i < end - first; i++) {
        const struct function_traits *traits = traits_of(run, shapes[i].function);
        block->calls[i] = (struct digest){
            .function = traits->hash,
            .ending = shapes[i].flags & (CALL_UNFINISHED | CALL_THREW),
            .descendants = shapes[i].descendants,
            .is_skipped = traits->is_skipped,
            .is_source = traits->is_source,
            .has_output_after = marks[i],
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

void run_free(struct run *run)
{
    free(run->blocks);
    free(run->functions);
    free(run->hashes);
    map_free(&run->statements);
    sources_free(&run->sources);
    output_line_free(&run->line);
    buffer_free(&run->text);
}
