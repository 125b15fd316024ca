#include "base/error.h"
#include "base/unicode.h"
#include "cli/command.h"

#include <errno.h>
#include <stdio.h>

static const struct command *const commands[] = {
    &command_load,     &command_info,     &command_top,    &command_tree, &command_calls,
    &command_timeline, &command_output,   &command_stack,  &command_sql,  &command_runs,
    &command_lines,    &command_coverage, &command_export, NULL,
};

static const struct command *const *const command_lists[] = {record_commands, commands};

static const struct command *command_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(command_lists); i++)
        for (const struct command *const *command = command_lists[i]; *command; command++)
            if (!strcmp((*command)->name, name))
                return *command;
    return NULL;
}

static void print_overview(FILE *to)
{
    fprintf(to, "usage: tracetui FILE...               browse a database, or any trace file\n"
                "       tracetui COMMAND [OPTION...]\n\n");
    for (size_t i = 0; i < COUNT_OF(command_lists); i++)
        for (const struct command *const *command = command_lists[i]; *command; command++)
            fprintf(to, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fprintf(
        to,
        "\n'tracetui COMMAND --help' lists a command's options; 'man tracetui' has examples.\n");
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
    const struct command *command = command_named(argv[1]);
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        command = argc > 2 ? command_named(argv[2]) : NULL;
        if (!command) {
            print_overview(stdout);
            putchar('\n');
        }
        command_help(command ? command : &command_browse);
        return EXIT_SUCCESS;
    }
    struct invocation invocation;
    int status = command ? command_parse(command, argc - 1, argv + 1, &invocation)
                         : command_parse(&command_browse, argc, argv, &invocation);
    if (status < 0)
        status = invocation.command->run(&invocation);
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
