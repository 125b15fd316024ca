#include "store/time_buckets.h"

enum {
    GRAINS_A_BUCKET = 80,
    MOST_BUCKETS = 128,
    /* Past either, queries add up a time bucket's parts instead. */
    PATH_MEMORY = 64 << 20,
    MOST_BYTES_A_CALL = 3,
    ALWAYS_STORED = 1 << 20 /* bytes of the whole trace's paths */
};

/* Subtotals that wait in the scratch file. */
enum {
    PART_OFFSET,
    PART_SIZE,
    PART_BASE,
    PART_FIELDS
};

struct time_bucket {
    int64_t start, end, calls;
    struct spool parts;
    bool lacks_paths; /* some part is by function only, or they are not worth a try */
};

static int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

void buckets_open(struct time_buckets *buckets, struct trace *trace, int64_t duration)
{
    *buckets = (struct time_buckets){.trace = trace};
    ARRAY(int64_t) starts = {0};
    for (size_t i = 0; i < trace->files.count; i++) {
        const struct file *file = &trace->files.items[i];
        for (size_t j = 0; j < file->starts.count; j++)
            *ARRAY_ADD(starts) = file->starts.items[j] + file->shift;
    }
    sort_items(starts.items, starts.count, sizeof *starts.items, compare_times);
    size_t count = MIN(starts.count / GRAINS_A_BUCKET, MOST_BUCKETS);
    *ARRAY_ADD(buckets->all) = (struct time_bucket){.end = duration + 1};
    for (size_t i = 0; count > 1 && i < count; i++) {
        int64_t start = i ? ARRAY_LAST(buckets->all)->end : 0;
        int64_t end = i + 1 < count ? starts.items[starts.count * (i + 1) / count] : duration + 1;
        if (start < end)
            *ARRAY_ADD(buckets->all) = (struct time_bucket){.start = start, .end = end};
    }
    free(starts.items);
}

size_t bucket_at(const struct time_buckets *buckets, int64_t start, int64_t *end)
{
    size_t index = start != UNKNOWN && buckets->all.count > 1;
    while (index + 1 < buckets->all.count && start >= buckets->all.items[index].end)
        index++;
    *end = buckets->all.items[index].end;
    return index;
}

void buckets_add(struct time_buckets *buckets, size_t id, struct text subtotals, int64_t base,
                 int64_t calls)
{
    struct scratch *scratch = &buckets->trace->scratch;
    int64_t offset = scratch_append(scratch, subtotals.data, subtotals.size);
    spool_add(&buckets->all.items[id].parts, scratch,
              (int64_t[]){offset, (int64_t)subtotals.size, base}, PART_FIELDS);
    buckets->all.items[id].calls += calls;
}

struct merging {
    struct trace *trace;
    struct paths paths;
    ARRAY(uint32_t) stack;
    struct recursion recursion;
    struct buffer part, by_path;
};

static struct subtotal_reader read_subtotals(const struct merging *merging, struct text subtotals,
                                             int64_t base)
{
    return subtotals_in(subtotals, base, (int64_t)merging->trace->functions.ends.count);
}

/* Gives false once there are too many. */
static bool merge_by_path(struct merging *merging, struct subtotal_reader reader)
{
    struct paths *paths = &merging->paths;
    size_t most = PATH_MEMORY / (paths->size + 2 * sizeof(struct map_entry));
    for (struct subtotal subtotal; paths->count < most && subtotal_next(&reader, &subtotal);) {
        merging->stack.count = subtotal.depth;
        uint32_t id =
            paths_child(paths, subtotal.depth ? *ARRAY_LAST(merging->stack) : 0, subtotal.function);
        path_add(path_at(paths, id), &subtotal, true);
        *ARRAY_ADD(merging->stack) = id;
    }
    return paths->count < most;
}

/* Functions lie all over memory, so the waits for several are made to overlap. */
static bool merge_by_function(struct merging *merging, struct subtotal_reader reader)
{
    struct paths *paths = &merging->paths;
    struct subtotal subtotals[32];
    uint32_t ids[COUNT_OF(subtotals)];
    for (size_t count = COUNT_OF(subtotals); count == COUNT_OF(subtotals);) {
        for (count = 0; count < COUNT_OF(subtotals) && subtotal_next(&reader, &subtotals[count]);)
            __builtin_prefetch(&merging->recursion.open[subtotals[count++].function]);
        for (size_t i = 0; i < count; i++) {
            ids[i] = paths_child(paths, 0, subtotals[i].function);
            __builtin_prefetch(&path_at(paths, ids[i])->measured);
            __builtin_prefetch(&path_at(paths, ids[i])->amount->greatest.call);
        }
        for (size_t i = 0; i < count; i++)
            path_add(path_at(paths, ids[i]), &subtotals[i],
                     is_outermost(&merging->recursion, &subtotals[i]));
    }
    return true;
}

static bool merge_parts(struct merging *merging, const struct time_bucket *bucket,
                        bool (*merge)(struct merging *merging, struct subtotal_reader reader))
{
    struct scratch *scratch = &merging->trace->scratch;
    struct spool_reader parts;
    bool fits = true;
    paths_clear(&merging->paths);
    spool_reader_open(&parts, &bucket->parts, scratch);
    for (const int64_t *part; fits && (part = spool_next(&parts));) {
        size_t size = (size_t)part[PART_SIZE];
        char *bytes = buffer_room(&merging->part, size);
        scratch_read(scratch, part[PART_OFFSET], bytes, size);
        fits = merge(merging, read_subtotals(merging, (struct text){bytes, size}, part[PART_BASE]));
    }
    spool_reader_close(&parts);
    return fits;
}

/* Gives its paths, or NO_TEXT if they are too many. */
static struct text merge_bucket(struct merging *merging, const struct time_bucket *bucket,
                                struct buffer *functions)
{
    struct text paths = NO_TEXT;
    if (!bucket->lacks_paths && merge_parts(merging, bucket, merge_by_path)) {
        paths_encode(&merging->paths, 0, &merging->by_path);
        paths = (struct text){buffer_string(&merging->by_path), merging->by_path.size};
        paths_clear(&merging->paths);
        merge_by_function(merging, read_subtotals(merging, paths, 0));
    } else {
        merge_parts(merging, bucket, merge_by_function);
    }
    /* So that a query which adds time buckets up goes through its memory in order. */
    paths_order_outermost(&merging->paths);
    paths_encode(&merging->paths, 0, functions);
    return paths;
}

static void write_bucket(struct time_buckets *buckets, size_t id, struct text paths,
                         struct text functions)
{
    const struct time_bucket *bucket = &buckets->all.items[id];
    int64_t room = bucket->calls * MOST_BYTES_A_CALL + (id == WHOLE_TRACE ? ALWAYS_STORED : 0);
    if ((int64_t)paths.size > room)
        paths = NO_TEXT;
    if ((int64_t)functions.size > room || (paths.data && functions.size > paths.size / 2))
        functions = NO_TEXT;
    bulk_add(&buckets->table, buckets->table.last_key + 1, (int64_t[]){bucket->start, bucket->end},
             2, (struct text[]){functions, paths}, 2, 3);
}

void buckets_write(struct time_buckets *buckets, int measures, struct buffer *functions)
{
    struct merging merging = {.trace = buckets->trace};
    struct time_bucket *whole = &buckets->all.items[WHOLE_TRACE];
    paths_open(&merging.paths, measures);
    recursion_open(&merging.recursion, buckets->trace->functions.ends.count);
    for (size_t id = WHOLE_TRACE + 1, in_vain = 0; id < buckets->all.count; id++) {
        /* Where paths were too many they will be again, so they are tried ever less often. */
        buckets->all.items[id].lacks_paths = in_vain & (in_vain + 1);
        struct text paths = merge_bucket(&merging, &buckets->all.items[id], functions);
        in_vain = paths.data ? 0 : in_vain + 1;
        write_bucket(buckets, id, paths, buffer_text(functions));
        buckets_add(buckets, WHOLE_TRACE, paths.data ? paths : buffer_text(functions), 0,
                    buckets->all.items[id].calls);
        whole->lacks_paths |= !paths.data;
    }
    struct text paths = merge_bucket(&merging, whole, functions);
    write_bucket(buckets, WHOLE_TRACE, paths, buffer_text(functions));
    paths_close(&merging.paths);
    recursion_close(&merging.recursion);
    free(merging.stack.items);
    buffer_free(&merging.part);
    buffer_free(&merging.by_path);
}

void buckets_close(struct time_buckets *buckets)
{
    for (size_t i = 0; i < buckets->all.count; i++)
        spool_free(&buckets->all.items[i].parts, &buckets->trace->scratch);
    free(buckets->all.items);
}
