/* What the recorder knows of a run, for `info`. */
#include "base/units.h"
#include "probes/abi/filter.h"
#include "record/request.h"
#include "values/command_words.h"

#include <sys/wait.h>
#include <unistd.h>

static void add_piece(void *line, struct text piece)
{
    buffer_add(line, piece);
}

static void note_command(const struct recording *recording, char *const *words)
{
    struct buffer line = {0};
    struct masker masker = {0};
    struct masked_text room;
    filter_masker(recording->control, &masker);
    for (struct command_words command = {&masker, NULL, &room, add_piece, .context = &line}; *words;
         words++)
        command_words_add(&command, text_of(*words));
    recorder_property(recording->pool, "command", buffer_string(&line));
    char *directory = getcwd(NULL, 0);
    if (directory)
        recorder_property(recording->pool, "directory", directory);
    free(directory);
    buffer_free(&line);
}

void note_exit(const struct recording *recording, int status)
{
    const char *name = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : NULL;
    char *text = name                  ? xformat("SIG%s", name)
                 : WIFSIGNALED(status) ? xformat("signal %d", WTERMSIG(status))
                                       : xformat("%d", WEXITSTATUS(status));
    recorder_property(recording->pool, "exit", text);
    free(text);
    /* So that its death is told from those of its children. */
    text = xformat("%d", recording->control->program_pid);
    if (WIFSIGNALED(status))
        recorder_property(recording->pool, "pid", text);
    free(text);
}

/* NULL if the rule matched, or if that is no matter. */
static const char *unmatched_origin(const struct recording *recording, const struct rules *rules,
                                    size_t index)
{
    return raw_rules(recording->control)[index].matched ? NULL : rules->list.items[index].origin;
}

void note_unmatched(const struct recording *recording, const struct request *request)
{
    struct buffer list = {0};
    for (size_t i = 0; i < request->rules.list.count; i++) {
        const char *origin = unmatched_origin(recording, &request->rules, i);
        if (origin)
            buffer_printf(&list, "%s%s", list.size ? "\n" : "", origin);
    }
    if (list.size)
        recorder_property(recording->pool, "matched_nothing", buffer_string(&list));
    buffer_free(&list);
}

void tell_unmatched(const struct recording *recording, const struct request *request)
{
    for (size_t i = 0; !request->quiet && i < request->rules.list.count; i++) {
        const char *origin = unmatched_origin(recording, &request->rules, i);
        if (origin)
            tell("%s matched nothing", origin);
    }
}

/* So that `why-not` can tell a function that was left out from one that was not called. */
static void note_patterns(const struct recording *recording, const struct rules *rules,
                          const char *key, unsigned kind)
{
    struct buffer list = {0};
    for (size_t i = 0; i < rules->list.count; i++) {
        const struct raw_rule *rule = &rules->list.items[i].raw;
        if (rule->kinds & kind)
            buffer_printf(&list, "%s%s", list.size ? "\n" : "", rules_pattern(rules, rule));
    }
    if (list.size)
        recorder_property(recording->pool, key, buffer_string(&list));
    buffer_free(&list);
}

void note_request(const struct recording *recording, const struct request *request,
                  char *const *command)
{
    note_command(recording, command);
    if (recording->control->options & RAW_OPTION_NARROWED)
        note_patterns(recording, &request->rules, "include", RULE_INCLUDE);
    note_patterns(recording, &request->rules, "exclude", RULE_EXCLUDE);
    note_patterns(recording, &request->rules, "start_at", RULE_START);
    if (request->rules.lenses.size)
        recorder_property(recording->pool, "lenses", request->rules.lenses.data);
    recorder_property(recording->pool, "logs_recorded",
                      recording->control->options & RAW_OPTION_SYSLOG ? "yes" : "no");
    if (request->recording.paused)
        recorder_property(recording->pool, "paused", "yes");
    if (request->min_duration)
        recorder_property(recording->pool, "min_duration",
                          format_duration(request->min_duration).text);
}
