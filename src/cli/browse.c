#include "cli/question.h"

#include "cli/destination.h"
#include "cli/load.h"
#include "record/recording.h"
#include "ui/ui.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static const struct option_spec option_end = {"end", 0, NULL,
                                              "start at the last moment, as after a crash"};
static const struct option_spec option_ascii = {"ascii", 0, NULL, "draw with ASCII only"};
static const struct option_spec option_no_mouse = {"no-mouse", 0, NULL,
                                                   "leave the mouse to the terminal"};

static const struct option_spec option_follow = {
    "follow", 0, NULL, "open a recording that is still running, and keep up with it"};

struct following {
    const struct invocation *invocation;
    char *recording;
    bool has_ended;
};

static struct db *read_again(void *context)
{
    struct following *following = context;
    char *path = following->recording;
    if (following->has_ended)
        return NULL;
    progress_silence();
    following->has_ended = !recording_exists(path);
    if (following->has_ended && !text_ends(text_of(path), TEXT(RECORDING_SUFFIX)))
        return NULL;
    /* Its database has taken its place. */
    if (following->has_ended)
        path[strlen(path) - strlen(RECORDING_SUFFIX)] = '\0';
    return open_operands(following->invocation, &path, 1, &(bool){0});
}

static int answer(struct question *question)
{
    const struct invocation *invocation = question->invocation;
    if (!isatty(STDOUT_FILENO)) {
        answer_info(question);
        if (!question->summary->output_lines)
            return EXIT_SUCCESS;
        putchar('\n');
        return answer_output(question);
    }
    struct ui_options options = {.scope = question->scope,
                                 .at_end = option_given(invocation, &option_end) ||
                                           option_given(invocation, &option_follow),
                                 .ascii = option_given(invocation, &option_ascii),
                                 .no_mouse = option_given(invocation, &option_no_mouse)};
    struct following following = {invocation, invocation->operands[0], false};
    if (option_given(invocation, &option_follow) && recording_exists(following.recording)) {
        options.newer = read_again;
        options.context = &following;
    }
    struct error error = {0};
    bool ran = ui_run(question->db, &options, &error);
    db_clear_error(question->db);
    if (!ran)
        tell("%s", error.message);
    return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The user names the database; until that is written, the recording lies beside it. */
static int follow(const struct invocation *invocation)
{
    if (invocation->operand_count > 1)
        return usage_error(invocation, "--follow takes one recording");
    struct invocation following = *invocation;
    char *beside = xformat("%s" RECORDING_SUFFIX, invocation->operands[0]);
    char *operands[] = {recording_exists(beside) ? beside : invocation->operands[0], NULL};
    following.operands = operands;
    int status = ask(&following, 1, answer);
    free(beside);
    return status;
}

static int run(const struct invocation *invocation)
{
    const char *first = invocation->operands[0];
    if (option_given(invocation, &option_follow))
        return follow(invocation);
    if (!strpbrk(first, "./") && strcmp(first, "-") && access(first, F_OK))
        return usage_error(invocation, "there is no command or file named '%s'", first);
    return ask(invocation, invocation->operand_count, answer);
}

const struct command command_browse = {
    .name = "",
    .operands = "FILE...",
    .summary = "Browse a trace; with no terminal, print its summary and its output",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = OPTIONS(&option_end, &option_follow, &option_ascii, &option_no_mouse, SCOPE_OPTIONS,
                       MEASURE_OPTIONS),
    .run = run,
};
