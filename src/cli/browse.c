#include "cli/question.h"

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
    struct ui_options options = {question->scope, option_given(invocation, &option_end),
                                 option_given(invocation, &option_ascii),
                                 option_given(invocation, &option_no_mouse)};
    struct error error = {0};
    bool ran = ui_run(question->db, &options, &error);
    db_clear_error(question->db);
    if (!ran)
        tell("%s", error.message);
    return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(const struct invocation *invocation)
{
    const char *first = invocation->operands[0];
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
    .options =
        OPTIONS(&option_end, &option_ascii, &option_no_mouse, SCOPE_OPTIONS, MEASURE_OPTIONS),
    .run = run,
};
