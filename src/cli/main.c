#include "base/error.h"
#include "base/unicode.h"
#include "cli/command.h"
#include "cli/question.h"

#include <errno.h>
#include <stdio.h>

static const struct command *const commands[] = {
    &command_load,     &command_info,     &command_top,   &command_tree, &command_calls,
    &command_timeline, &command_output,   &command_stack, &command_sql,  &command_runs,
    &command_lines,    &command_coverage, NULL,
};

static const struct command *const last_commands[] = {&command_lens, &command_export,
                                                      &command_help_topics, NULL};
static const struct command *const *const command_lists[] = {record_commands, commands,
                                                             investigate_commands, last_commands};

const struct command *command_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(command_lists); i++)
        for (const struct command *const *command = command_lists[i]; *command; command++)
            if (!index--)
                return *command;
    return NULL;
}

const struct command *command_named(const char *name)
{
    size_t i = 0;
    while (command_at(i) && strcmp(command_at(i)->name, name))
        i++;
    return command_at(i);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--version")) {
        puts(PACKAGE_STRING);
        return EXIT_SUCCESS;
    }
    bool wants_help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
    const struct command *command = command_named(wants_help ? "help" : argv[1]);
    int status = command ? -1 : run_plugin(argv);
    if (status >= 0)
        return status;
    struct invocation invocation;
    status = command ? command_parse(command, argc - 1, argv + 1, &invocation)
                     : command_parse(&command_browse, argc, argv, &invocation);
    if (status < 0)
        status = invocation.command->run
                     ? invocation.command->run(&invocation)
                     : ask(&invocation,
                           invocation.command->merges_operands ? invocation.operand_count : 1,
                           invocation.command->answer);
    free(invocation.options.items);
    return status;
}

int main(int argc, char **argv)
{
    unicode_start();
    int status = run(argc, argv);
    if (fflush(stdout) || ferror(stdout)) {
        tell("standard output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
