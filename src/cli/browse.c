#include "cli/question.h"

#include "analysis/words.h"
#include "cli/destination.h"
#include "cli/load.h"
#include "ui/ui.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static const struct option_spec option_end = {"end", 0, NULL,
                                              "start at the last moment, as after a crash"};
static const struct option_spec option_ascii = {"ascii", 0, NULL, "draw with ASCII only"};
static const struct option_spec option_no_mouse = {"no-mouse", 0, NULL,
                                                   "leave the mouse to the terminal"};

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
    char *recording =
        option_given(invocation, &option_follow) ? recording_of(invocation->operands[0]) : NULL;
    options.recording = recording;
    struct error error = {0};
    bool ran = ui_run(question->db, &options, &error);
    free(recording);
    db_clear_error(question->db);
    if (!ran)
        tell("%s", error.message);
    return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int refuse_word(const struct invocation *invocation, const char *word)
{
    for (size_t i = 0; command_at(i); i++)
        if (is_near(text_of(word), text_of(command_at(i)->name)))
            return usage_error(invocation,
                               "there is no command or file named '%s'; did you mean %s?", word,
                               command_at(i)->name);
    return usage_error(invocation,
                       "there is no command or file named '%s'; 'tracetui record' runs a program",
                       word);
}

static int run(const struct invocation *invocation)
{
    const char *first = invocation->operands[0];
    if (option_given(invocation, &option_follow) && invocation->operand_count > 1)
        return usage_error(invocation, "--follow takes one recording");
    char *recording = recording_of(first);
    bool exists = recording || !access(first, F_OK);
    free(recording);
    if (!strpbrk(first, "./") && strcmp(first, "-") && !exists)
        return refuse_word(invocation, first);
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
