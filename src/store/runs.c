/* Groups the calls that were marked as roots into runs, and numbers those in order of start. */

#include "store/inserter.h"

enum {
    RUN_START,
    RUN_CALL,
    RUN_END,
    RUN_PAYLOAD,
    RUN_ROOTS,
    RUN_ROOT_COUNT,
    RUN_OUTCOME,
    RUN_STATUS, /* a payload */
    RUN_FIELDS
};
enum {
    RUN_SORT_MEMORY = 8 << 20
};

static int64_t descendants_of(struct inserter *in, int64_t call)
{
    sqlite3_bind_int64(in->statement, 1, call);
    if (sqlite3_step(in->statement) != SQLITE_ROW)
        note_sqlite_error(in->db, in->build->trace->path, in->build->trace->error);
    int64_t count = sqlite3_column_int64(in->statement, 0);
    sqlite3_reset(in->statement);
    return count;
}

/* What has been said of how a run went; see trace_run_outcome. */
struct verdict {
    bool is_given, has_failed, is_pending, status_has_failed;
    bool was_pending;
    int64_t said_at, status_at, status;
    int64_t said_until; /* the end of the call that said it */
    int64_t answered_at;
};

static void hear(struct inserter *in, struct verdict *verdict, const int64_t *said)
{
    bool fails = said[ROOT_OUTCOME] == OUTCOME_FAILED;
    if (said[ROOT_OUTCOME] == OUTCOME_ANSWERED) {
        verdict->answered_at = MAX(verdict->answered_at, said[ROOT_START]);
        return;
    }
    verdict->is_given = true;
    verdict->has_failed |= fails;
    if (!payload_at(in, said[ROOT_PAYLOAD]).text[0].size) {
        bool is_pending = said[ROOT_OUTCOME] == OUTCOME_UNFINISHED;
        verdict->was_pending |= is_pending;
        if (said[ROOT_START] - is_pending >= verdict->said_at) {
            verdict->said_at = said[ROOT_START];
            verdict->said_until = said[ROOT_END];
            verdict->is_pending = is_pending;
        }
    } else if (fails != verdict->status_has_failed ? fails
                                                   : said[ROOT_START] >= verdict->status_at) {
        verdict->status_has_failed = fails;
        verdict->status_at = said[ROOT_START];
        verdict->status = said[ROOT_PAYLOAD];
    }
}

/* A run's roots are put in a row in the scratch file. Gives the first record of the next run. */
static const int64_t *gather(struct inserter *in, const int64_t *root, int64_t *run)
{
    struct build *build = in->build;
    int64_t key = root[ROOT_KEY], last_call = 0, last_end = 0, named_at = INT64_MAX, named_call = 0;
    struct verdict verdict = {
        .said_at = INT64_MIN, .status_at = INT64_MIN, .status = UNKNOWN, .answered_at = INT64_MIN};
    memcpy(run,
           (int64_t[RUN_FIELDS]){INT64_MAX, 0, 0, UNKNOWN, scratch_size(&build->trace->scratch)},
           RUN_FIELDS * sizeof *run);
    do {
        last_call = root[ROOT_CALL];
        if (root[ROOT_OUTCOME]) {
            hear(in, &verdict, root);
            continue;
        }
        bool renames = root[ROOT_CALL] == named_call && root[ROOT_PAYLOAD] > run[RUN_PAYLOAD];
        if ((root[ROOT_START] < named_at || renames) &&
            payload_at(in, root[ROOT_PAYLOAD]).text[0].size) {
            named_at = root[ROOT_START];
            named_call = root[ROOT_CALL];
            run[RUN_PAYLOAD] = root[ROOT_PAYLOAD];
        }
        /* A root inside another of its run would be counted twice. */
        if (root[ROOT_CALL] <= last_end)
            continue;
        if (root[ROOT_START] < run[RUN_START]) {
            run[RUN_START] = root[ROOT_START];
            run[RUN_CALL] = root[ROOT_CALL];
        }
        run[RUN_END] = MAX(run[RUN_END], root[ROOT_END]);
        run[RUN_ROOT_COUNT]++;
        last_end = last_call + descendants_of(in, last_call);
        scratch_append(&build->trace->scratch, &last_call, sizeof last_call);
    } while ((root = sorter_next(&build->roots)) && root[ROOT_KEY] == key &&
             (key || root[ROOT_CALL] == last_call));
    /* Work that a request handed over, and did not wait for, may outlast it. */
    if (verdict.answered_at != INT64_MIN)
        verdict.said_until = verdict.answered_at;
    if (verdict.was_pending)
        run[RUN_END] = MAX(MIN(run[RUN_END], verdict.said_until), run[RUN_START]);
    run[RUN_END] = verdict.is_pending ? build->duration : run[RUN_END];
    run[RUN_STATUS] = verdict.status;
    run[RUN_OUTCOME] = verdict.has_failed   ? OUTCOME_FAILED
                       : verdict.is_pending ? OUTCOME_UNFINISHED
                       : verdict.is_given   ? OUTCOME_OK
                                            : OUTCOME_UNKNOWN;
    return root;
}

static void write_outcomes(struct inserter *in, const struct spool *outcomes)
{
    struct spool_reader reader;
    insert_with(in, "INSERT INTO run_outcome VALUES (?, ?, ?)");
    spool_reader_open(&reader, outcomes, &in->build->trace->scratch);
    for (const int64_t *row; (row = spool_next(&reader)); end_row(in)) {
        put_integer(in, row[0]);
        put_integer(in, row[1]);
        put_text(in, payload_at(in, row[2]).text[0], false);
    }
    spool_reader_close(&reader);
}

void write_runs(struct inserter *in, struct build *build)
{
    struct scratch *scratch = &build->trace->scratch;
    struct sorter runs;
    struct spool roots = {0}, outcomes = {0};
    int64_t gathered[RUN_FIELDS], id = 0;
    sorter_open(&runs, scratch, RUN_FIELDS, RUN_CALL + 1, RUN_SORT_MEMORY);
    insert_with(in, "SELECT descendants FROM call WHERE id = ?");
    for (const int64_t *root = sorter_next(&build->roots); root;) {
        root = gather(in, root, gathered);
        if (gathered[RUN_ROOT_COUNT])
            sorter_add(&runs, gathered);
    }
    insert_with(in, "INSERT INTO run VALUES (NULL, ?, ?, ?, ?)");
    for (const int64_t *run; (run = sorter_next(&runs));) {
        put_text(in, payload_at(in, run[RUN_PAYLOAD]).text[0], true);
        put_integer(in, run[RUN_CALL]);
        put_integer(in, run[RUN_START]);
        put_integer(in, run[RUN_END]);
        end_row(in);
        int64_t pair[] = {++id, run[RUN_OUTCOME], run[RUN_STATUS]};
        if (run[RUN_OUTCOME])
            spool_add(&outcomes, scratch, pair, 3);
        for (int64_t i = 0; i < run[RUN_ROOT_COUNT]; i++) {
            scratch_read(scratch, run[RUN_ROOTS] + i * (int64_t)sizeof id, &pair[1], sizeof id);
            spool_add(&roots, scratch, pair, 2);
        }
    }
    copy_spool(in, &roots, "INSERT INTO run_root VALUES (?, ?)");
    write_outcomes(in, &outcomes);
    spool_free(&roots, scratch);
    spool_free(&outcomes, scratch);
    sorter_close(&runs);
}
