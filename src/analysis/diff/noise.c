#include "analysis/diff/noise.h"

#include "analysis/words.h"
#include "query/search.h"
#include "query/system.h"
#include "query/values.h"
#include "values/marks.h"

enum {
    MOST_READINGS = 50000, /* learnt from each run */
    SHORTEST_ID = 3,
    SHORTEST_READING = 7,
    FEWEST_RANDOM = 4, /* bytes that differ between two made-up names */
    MOST_RANDOM = 32
};

#define ID_SOURCES                                                                    \
    "getpid\ngetppid\ngettid\nposix.get*pid\nos.get*pid\nProcess.pid\nProcess.ppid\n" \
    "set_tid_address\npthread_self\n_thread.get_ident\n_thread.get_native_id\nbuiltins.id"
#define STARTERS "fork\nvfork\nclone\nclone3\nposix.fork\n_posixsubprocess.fork_exec"
#define CLOCKS                                                                                    \
    "time\ntimes\nclock\nclock_gettime\ngettimeofday\ntime.time\ntime.time_ns\ntime.monotonic*\n" \
    "time.perf_counter*\ntime.process_time*\nTime.now\nProcess.clock_gettime"
#define OTHER_SOURCES                                                                           \
    "getrusage\nsysinfo\ngetrandom\nposix.urandom\n*datetime.now\n*datetime.utcnow\nuuid[14]\n" \
    "mk[sd]temp\nmkostemp\nmktemp\ntmpnam\n_RandomNameSequence.*\nSecureRandom.*\n"             \
    "tempfile.mk*temp\nuuid.uuid[14]\nbuiltins.hash\n*.__hash__\n*#hash"

bool noise_is_source(const struct noise *noise, const struct function *function)
{
    /* The program may have a `time` or a `clock` of its own. */
    struct text file = text_of(function->file);
    bool is_library = !file.size || strchr(function->name, '.') ||
                      text_ends(text_of(function->name), TEXT("#hash")) ||
                      text_ends(file, TEXT("/tempfile.py")) || text_ends(file, TEXT("/uuid.py"));
    return !noise->is_off && is_library &&
           name_matches(ID_SOURCES "\n" CLOCKS "\n" OTHER_SOURCES, function->name);
}

bool noise_is_scheduling(const struct noise *noise, const char *function)
{
    return !noise->is_off &&
           name_matches(
               "linux:sched*\nfutex\nsched_yield\nrestart_syscall\nrt_sigreturn\nrt_sigprocmask",
               function);
}

static void learn_number(struct noise *noise, struct text number, size_t shortest)
{
    if (number.size >= shortest && leading_number(number).size == number.size)
        intern_add(&noise->numbers, number);
}

struct learner {
    struct noise *noise;
    struct db *db;
    size_t shortest;
    int64_t count;
    struct values values;
};

static bool learn_result(void *context, const struct call *call)
{
    struct learner *learner = context;
    const struct function *function = db_function(learner->db, call->function);
    if (function->file && !noise_is_source(learner->noise, function))
        return true;
    query_values(learner->db, call->id, &learner->values);
    learn_number(learner->noise, buffer_text(&learner->values.result), learner->shortest);
    return ++learner->count < MOST_READINGS;
}

static void learn_results(struct noise *noise, struct db *db, const char *glob, size_t shortest)
{
    struct learner learner = {.noise = noise, .db = db, .shortest = shortest};
    query_calls(db, &(struct scope){.until = INT64_MAX, .function = glob}, learn_result, &learner);
    values_free(&learner.values);
}

/* A server's clients have ports of the kernel's choice, and so has whatever is bound to port 0. */
static void learn_ports(struct noise *noise, struct db *db)
{
    struct system_filter filter = {.scope = WHOLE_TRACE, .left_out = ~(1U << SYSTEM_NETWORK)};
    struct system_row row = {0};
    bool has_unbound = false;
    noise->has_picked_ports |= !db_summary(db)->system_events;
    while (query_next_system_event(db, &filter, row.number, false, &row)) {
        has_unbound |= text_ends(row.event.target, TEXT(":0")) &&
                       text_equal(row.event.operation, TEXT("bind"));
        noise->has_picked_ports |= has_unbound || text_equal(row.event.operation, TEXT("listen"));
        if (!has_unbound)
            intern_add(&noise->fixed_ports, system_port(&row.event));
    }
    system_row_free(&row);
}

static void learn_run(struct noise *noise, struct db *db)
{
    const struct summary *summary = db_summary(db);
    for (size_t i = 0; i < summary->threads.count; i++) {
        learn_number(noise, text_of(summary->threads.items[i].pid), SHORTEST_ID);
        learn_number(noise, text_of(summary->threads.items[i].tid), SHORTEST_ID);
    }
    learn_results(noise, db, ID_SOURCES "\n" STARTERS, SHORTEST_ID);
    learn_results(noise, db, CLOCKS, SHORTEST_READING);
    learn_ports(noise, db);
    int64_t first = summary->origin / SECOND;
    noise->runs[noise->run_count++] =
        (struct period){first, first + summary->duration / SECOND + 1};
    noise->lacks_date |= summary->clock != CLOCK_KIND_EPOCH;
}

void noise_learn(struct noise *noise, struct db *left, struct db *right)
{
    if (noise->is_off)
        return;
    learn_run(noise, left);
    if (right != left) {
        learn_run(noise, right);
        noise_learn_places(noise, left, right);
    }
}

void noise_free(struct noise *noise)
{
    intern_free(&noise->numbers);
    intern_free(&noise->fixed_ports);
}

void noise_filter_free(struct noise_filter *filter)
{
    for (int i = 0; i < 2; i++) {
        buffer_free(&filter->filtered[i]);
        buffer_free(&filter->labelled[i]);
        value_tree_free(&filter->trees[i]);
    }
    buffer_free(&filter->scratch);
}

static struct text without_extra(struct noise_filter *filter, struct text text, struct buffer *out)
{
    buffer_set(&filter->scratch, text);
    const char *start = buffer_string(&filter->scratch), *at = start;
    out->size = 0;
    for (struct text match; *at && (match = pattern_find(filter->noise->extra, start, at)).data;) {
        const char *kept = match.data + (!match.size && *match.data);
        buffer_add(out, text_between(at, kept));
        buffer_repeat(out, '\1', match.size > 0);
        at = kept + match.size;
    }
    buffer_add(out, text_between(at, start + text.size));
    buffer_set(&filter->scratch, buffer_text(out));
    return buffer_text(&filter->scratch);
}

static struct text without_noise(struct noise_filter *filter, struct text text, struct buffer *out)
{
    if (!text.size)
        return TEXT("");
    if (filter->noise->extra)
        text = without_extra(filter, text, out);
    out->size = 0;
    if (filter->noise->is_off)
        buffer_add(out, text);
    else
        add_without_noise(filter->noise, out, text);
    if (!filter->noise->is_off)
        sort_sets(out, &filter->scratch);
    return buffer_text(out);
}

uint64_t noise_hash(struct noise_filter *filter, struct text text)
{
    return text.size ? text_hash(without_noise(filter, text, &filter->filtered[0])) | 1 : 0;
}

uint64_t noise_exact_hash(struct noise_filter *filter, struct text text)
{
    if (text.size && filter->noise->extra)
        text = without_extra(filter, text, &filter->filtered[0]);
    return text.size ? text_hash(text) | 1 : 0;
}

static bool is_path_byte(char c)
{
    return is_word_byte(c) || c == '/' || c == '.' || c == '-' || c == '\1';
}

/* Whether the path around that place is in a temporary directory, or named as temporary. */
static bool is_temporary(struct text text, size_t at)
{
    size_t start = at, end = at;
    while (start && at - start < 256 && is_path_byte(text.data[start - 1]))
        start--;
    while (end < text.size && end - at < 256 && is_path_byte(text.data[end]))
        end++;
    struct text path = {text.data + start, end - start};
    return text_find(path, TEXT("tmp")) || find_word(path, TEXT("temp")) ||
           text_starts(path, TEXT("/dev/shm/"));
}

/* Words and serial numbers are not made up: they change from letters to digits once at most. */
static bool looks_made_up(struct text name)
{
    size_t changes = 0, vowels = 0, letters = 0;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        letters += is_letter(c);
        vowels += is_letter(c) && strchr("aeiouy", c | 0x20);
        changes += i && ((is_digit(name.data[i - 1]) && is_letter(c)) ||
                         (is_letter(c) && c <= 'Z' && is_letter(name.data[i - 1])));
    }
    return changes || vowels * 4 < letters;
}

/* The size of the made-up names that both texts have at their first difference, or 0. */
static size_t made_up_size(struct text left, struct text right, size_t at)
{
    struct text names[] = {leading_word(text_after(left, at)), leading_word(text_after(right, at))};
    size_t size = names[0].size, differing = 0;
    if (size != names[1].size || size > MOST_RANDOM)
        return 0;
    for (size_t i = 0; i < size; i++)
        differing += names[0].data[i] != names[1].data[i];
    return differing >= FEWEST_RANDOM && is_temporary(left, at) &&
                   (looks_made_up(names[0]) || looks_made_up(names[1]))
               ? size
               : 0;
}

static bool same_but_for_names(struct text left, struct text right)
{
    if (left.size != right.size)
        return false;
    for (size_t at = 0; at < left.size;) {
        size_t size = left.data[at] == right.data[at] ? 1 : made_up_size(left, right, at);
        if (!size)
            return false;
        at += size;
    }
    return true;
}

bool noise_same(struct noise_filter *filter, struct text left, struct text right)
{
    if (text_equal(left, right))
        return true;
    struct text a = without_noise(filter, left, &filter->filtered[0]),
                b = without_noise(filter, right, &filter->filtered[1]);
    /* A rule may have matched by chance in one of two made-up names. */
    return text_equal(a, b) || (!filter->noise->is_off &&
                                (same_but_for_names(a, b) || same_but_for_names(left, right)));
}

/* With its key, since that can mark a value as noise. */
static bool same_with_key(void *context, struct text key, struct text left, struct text right)
{
    struct noise_filter *filter = context;
    for (int i = 0; i < 2; i++) {
        buffer_set(&filter->labelled[i], key);
        buffer_repeat(&filter->labelled[i], '=', key.size > 0);
        buffer_add(&filter->labelled[i], i ? right : left);
    }
    return noise_same(filter, buffer_text(&filter->labelled[0]), buffer_text(&filter->labelled[1]));
}

bool noise_values_agree(struct noise_filter *filter, struct text name, struct text left,
                        struct text right)
{
    if (!left.size || !right.size || !(may_have_gap(left) || may_have_gap(right)))
        return false;
    return values_agree(name, value_parse(&filter->trees[0], left, WHOLE_VALUE),
                        value_parse(&filter->trees[1], right, WHOLE_VALUE), same_with_key, filter);
}
