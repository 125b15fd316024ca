#include "probes/core/runs.h"

#include "probes/core/internal.h"

#include <stdlib.h>

enum {
    PATH_SIZE = 256,
    PATH_PARTS = 8,
    WORD_SIZE = 32,
    LONG_SEGMENT = 16, /* after /token/, this is a token, where a shorter one is a route */
};

/* From a function's number to one more than its rule's. */
static struct probe_table rules;
/* For RULE_ONLY_RUNS: the keys of the runs that were chosen, and where the root of one stands. */
static struct probe_table chosen_keys;
static PROBE_LOCAL size_t chosen_depth;
static _Atomic pid_t tester; /* the process that came to a test, which its children are not */

void runs_define(probe_function function, const struct function_facts *facts)
{
    probe_table_put(&rules, function >> FUNCTION_SHIFT, filter_run_rule(probe.control, facts));
}

void runs_define_like(probe_function function, probe_function model)
{
    probe_table_put(&rules, function >> FUNCTION_SHIFT,
                    probe_table_get(&rules, model >> FUNCTION_SHIFT));
}

static const struct raw_rule *rule_of(probe_function function)
{
    uint32_t number = function >> FUNCTION_SHIFT, rule = probe_table_get(&rules, number);
    if (!rule && probe_ask(RAW_ASK_RUN_RULE, &number, sizeof number, &rule, sizeof rule))
        probe_table_put(&rules, number, rule);
    return rule && rule <= probe.control->rule_count ? &raw_rules(probe.control)[rule - 1] : NULL;
}

static bool is_secret(const char *name)
{
    return probe_is_secret(name, strlen(name));
}

/* -1 for the receiver, and `count` if there is none. */
static int find_argument(const struct run_arguments *arguments, const char *name)
{
    char *end;
    long position = strtol(name, &end, 10);
    if (!*end)
        return position > 0 && position <= arguments->count ? (int)position - 1 : arguments->count;
    int i = 0;
    while (i < arguments->count && strcmp(arguments->names[i], name))
        i++;
    return i == arguments->count && (!strcmp(name, "self") || !strcmp(name, "this")) ? -1 : i;
}

/* `path` is as in "job.user.id", and is cut into its parts. */
static bool look_up(const struct run_arguments *arguments, char *path, struct value_text *value,
                    bool *secret)
{
    char *parts[PATH_PARTS];
    int count = 0;
    while (path && count < PATH_PARTS)
        parts[count++] = strsep(&path, ".");
    int argument = find_argument(arguments, parts[0]);
    if (path || argument == arguments->count)
        return false;
    const char *name = argument < 0 ? "" : arguments->names[argument];
    /* An environment is masked as a whole for the sake of some of its variables. */
    *secret = is_secret(name) && (count == 1 || strcmp(name, "environ"));
    for (int i = 1; i < count; i++)
        *secret |= is_secret(parts[i]);
    value_text_start(value);
    return arguments->look(arguments->context, argument, parts + 1, count - 1, value);
}

/* Without its query, fragment or user, and with the segment after /token/ masked. */
static void format_address(struct value_text *name, const char *at)
{
    const char *end = at + strcspn(at, "?#;");
    for (bool follows_secret = false; at < end;) {
        const char *stop = memchr(at, '/', (size_t)(end - at));
        size_t size = (size_t)((stop ? stop : end) - at);
        const char *host = name->size && name->text[name->size - 1] == '/' && name->size > 1 &&
                                   name->text[name->size - 2] == '/'
                               ? memrchr(at, '@', size)
                               : NULL;
        if (host)
            format_message(name, host + 1, (size_t)(at + size - host - 1));
        else if (follows_secret && size >= LONG_SEGMENT)
            format_text(name, MASKED);
        else
            format_message(name, at, size);
        follows_secret = probe_is_secret(at, size);
        format_text(name, stop ? "/" : "");
        at += size + 1;
    }
}

enum purpose {
    FOR_KEY, /* it is never shown, so it is not masked */
    FOR_NAME,
    FOR_TEST, /* its name may be a sentence, which goes on after a path */
};

static bool holds_address(const char *text, enum purpose purpose)
{
    return *text == '/' || strstr(text, "://") || (purpose != FOR_TEST && strstr(text, " /"));
}

static void format_safely(struct value_text *name, struct value_text *value, bool secret,
                          enum purpose purpose)
{
    value->text[value->size] = '\0';
    if (secret) {
        probe_remember_secret(value->text, value->size);
        format_text(name, MASKED);
    } else if (holds_address(value->text, purpose)) {
        format_address(name, value->text);
    } else {
        format_message(name, value->text, value->size);
    }
}

/* Fills in a template's {paths}, and gives how many were not there. */
static int fill(const char *at, const struct run_arguments *arguments, enum purpose purpose,
                struct value_text *text)
{
    int missing = 0;
    value_text_start(text);
    for (const char *open, *close; (open = strchr(at, '{')) && (close = strchr(open, '}'));
         at = close + 1) {
        char path[PATH_SIZE] = "";
        struct value_text value;
        bool secret;
        format_bytes(text, at, (size_t)(open - at));
        if (close - open < PATH_SIZE)
            memcpy(path, open + 1, (size_t)(close - open - 1));
        if (!look_up(arguments, path, &value, &secret))
            missing++;
        else if (purpose == FOR_KEY)
            format_bytes(text, value.text, value.size);
        else
            format_safely(text, &value, secret, purpose);
    }
    format_text(text, at);
    text->text[text->size] = '\0';
    return missing;
}

static const char *text_at(uint32_t offset)
{
    return offset ? (const char *)probe.control + offset : "";
}

/* The open root that a rule with "when" made, or NULL. */
static const struct probe_frame *open_request(const struct probe_stack *stack, size_t floor)
{
    const struct probe_frame *frame = stack->top;
    while (frame > stack->frames + floor && !(frame->state & FRAME_REQUEST))
        frame--;
    return frame > stack->frames + floor ? frame : NULL;
}

bool probe_runs_tests(void)
{
    return tester == probe.pid;
}

static bool is_in_test(const struct probe_thread *thread)
{
    const struct probe_frame *root = open_request(&thread->stack, 0);
    const struct raw_rule *rule = root ? rule_of(root->function) : NULL;
    return rule && rule->kinds & RULE_TEST;
}

static uint64_t key_of(const struct raw_rule *rule, const struct run_arguments *arguments)
{
    struct value_text text;
    return rule->key && !fill(text_at(rule->key), arguments, FOR_KEY, &text)
               ? probe_hash(0, text.text)
               : 0;
}

uint64_t probe_run_number(void)
{
    static _Atomic uint32_t last;
    return (uint64_t)probe.number << 33 | (uint64_t)++last << 1;
}

uint64_t probe_run_key(uint64_t number)
{
    struct value_text digits;
    value_text_start(&digits);
    format_unsigned(&digits, number);
    digits.text[digits.size] = '\0';
    return probe_hash(0, digits.text);
}

static void fill_name(const struct raw_rule *rule, const struct run_arguments *arguments,
                      struct value_text *name)
{
    fill(text_at(rule->run), arguments, rule->kinds & RULE_TEST ? FOR_TEST : FOR_NAME, name);
}

/* What "means" makes of the text, or NULL. */
static const char *meaning_of(const struct raw_rule *rule, const char *text)
{
    for (const char *word = text_at(rule->fields); *word;) {
        const char *pattern = word + strlen(word) + 1;
        if (glob_matches(pattern, text))
            return word;
        word = pattern + strlen(pattern) + 1;
    }
    return NULL;
}

static void tell_outcome(struct probe_thread *thread, const struct raw_rule *rule, uint64_t key,
                         const struct run_arguments *arguments)
{
    struct value_text text;
    bool is_whole = !fill(text_at(rule->outcome), arguments, FOR_NAME, &text);
    const char *word = meaning_of(rule, text.text);
    /* A test may well expect the request that it makes to fail. */
    if (!word && is_whole && (key || !strchr("12345", *text.text) || !is_in_test(thread)))
        word = text.text;
    if (word)
        probe_outcome(thread, key, word);
}

probe_function probe_name_run(struct probe_thread *thread, probe_function function,
                              const struct run_arguments *arguments)
{
    const struct raw_rule *rule = rule_of(function);
    probe_function plain = function & ~(probe_function)FUNCTION_RUNS;
    struct value_text text;
    if (function & FUNCTION_STARTS)
        calls_start_recording();
    if (rule && rule->kinds & RULE_TEST)
        tester = probe.pid;
    bool makes_root = rule && (rule->run || !rule->outcome);
    if (!rule || !timeline_is_on(thread) ||
        (rule->when && makes_root && open_request(&thread->stack, arguments->floor)))
        return plain;
    uint64_t began = probe_fine_time();
    bool applies = !rule->when || !fill(text_at(rule->when), arguments, FOR_KEY, &text);
    probe_spent(thread, probe_fine_time() - began);
    if (!applies)
        return plain;
    probe_charge(thread);
    uint64_t key = key_of(rule, arguments);
    if (!makes_root) {
        tell_outcome(thread, rule, key, arguments);
        return plain;
    }
    struct next_run *run = &thread->next_run;
    run->is_request = rule->when || rule->kinds & RULE_TEST;
    run->is_unnamed = rule->key && !rule->run;
    run->key = key;
    fill_name(rule, arguments, &text);
    memcpy(run->name, text.text, text.size + 1);
    return function | FUNCTION_TRACED;
}

static bool is_chosen(uint64_t key, const char *name)
{
    bool is = key && probe_table_get(&chosen_keys, key);
    for (uint32_t i = 0; !is && *name && i < probe.control->rule_count; i++) {
        struct raw_rule *rule = &raw_rules(probe.control)[i];
        is = rule->kinds == RULE_ONLY_RUNS &&
             filter_rule_takes(probe.control, rule, &(struct function_facts){.name = name});
        if (is && key)
            probe_table_put(&chosen_keys, key, true);
    }
    return is;
}

static bool is_in_chosen(const struct probe_thread *thread)
{
    return chosen_depth <= probe_depth(thread) && chosen_depth &&
           thread->stack.frames[chosen_depth].state & FRAME_CHOSEN;
}

bool runs_are_chosen(const struct probe_thread *thread)
{
    return is_in_chosen(thread) || is_chosen(thread->next_run.key, thread->next_run.name);
}

static void choose(struct probe_thread *thread, struct probe_frame *root, uint64_t key,
                   const char *name)
{
    if (probe.options & RAW_OPTION_ONLY_RUNS && is_chosen(key, name) && !is_in_chosen(thread)) {
        root->state |= FRAME_CHOSEN;
        chosen_depth = (size_t)(root - thread->stack.frames);
    }
}

static void record_run(struct probe_thread *thread, struct raw_run run, const char *name)
{
    if (!timeline_is_on(thread))
        return;
    calls_catch_up(thread);
    size_t size = strnlen(name, sizeof thread->next_run.name);
    char *room = probe_reserve(thread, sizeof run + size);
    memcpy(mempcpy(room, &run, sizeof run), name, size);
    probe_commit(thread, RAW_RUN, sizeof run + size);
    recent_add(thread, room + sizeof run, size);
}

void probe_run(struct probe_thread *thread, uint64_t key, const char *name)
{
    choose(thread, thread->stack.top, key, name);
    record_run(thread, (struct raw_run){key, 0}, name);
}

void probe_outcome(struct probe_thread *thread, uint64_t key, const char *word)
{
    if (!timeline_is_on(thread))
        return;
    probe_moment(thread);
    size_t size = strnlen(word, WORD_SIZE);
    memcpy(mempcpy(probe_reserve(thread, sizeof key + size), &key, sizeof key), word, size);
    probe_commit(thread, RAW_OUTCOME, sizeof key + size);
}

void runs_enter(struct probe_thread *thread, struct probe_frame *frame)
{
    struct next_run *run = &thread->next_run;
    if (frame->state & FRAME_RECORDED) {
        frame->state |= run->is_request ? FRAME_REQUEST : 0;
        choose(thread, frame, run->key, run->name);
        probe_function model = run->named_after ? run->named_after : frame->function;
        uint32_t function = run->is_unnamed ? 0 : model >> FUNCTION_SHIFT;
        /* An argument that was captured since may have shown that it holds a secret. */
        bool is_safe = !probe_holds_secret(run->name, strlen(run->name));
        record_run(thread, (struct raw_run){run->key, function}, is_safe ? run->name : MASKED);
    }
    run->key = run->named_after = 0;
    run->is_request = run->is_unnamed = false;
    *run->name = '\0';
}

void probe_end_run(struct probe_thread *thread, const struct run_arguments *arguments)
{
    const struct raw_rule *rule = rule_of(thread->stack.top->function);
    if (!rule || !rule->outcome || !(thread->stack.top->state & FRAME_RECORDED))
        return;
    probe_charge(thread);
    tell_outcome(thread, rule, 0, arguments);
    /* RSpec names an example such as `it { should be_empty }` as it runs. */
    struct value_text name;
    if (rule->kinds & RULE_TEST && !rule->key && timeline_is_on(thread)) {
        fill_name(rule, arguments, &name);
        probe_moment(thread);
        record_run(thread, (struct raw_run){0}, name.text);
    }
}
