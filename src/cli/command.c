#include "cli/command.h"

#include "analysis/words.h"
#include "base/buffer.h"
#include "base/error.h"

#include <getopt.h>
#include <stdio.h>

enum {
    FIRST_LONG_OPTION = 256,
    HELP_COLUMN = 28,
    HELP_WIDTH = 80
};

static const struct option_spec option_help = {"help", 'h', NULL, "show this help"};

bool option_given(const struct invocation *invocation, const struct option_spec *spec)
{
    for (size_t i = 0; i < invocation->options.count; i++)
        if (invocation->options.items[i].spec == spec)
            return true;
    return false;
}

const char *option_value(const struct invocation *invocation, const struct option_spec *spec)
{
    for (size_t i = invocation->options.count; i--;)
        if (invocation->options.items[i].spec == spec)
            return invocation->options.items[i].value;
    return NULL;
}

static const char *spaced(const char *name)
{
    return *name ? " " : "";
}

int usage_error(const struct invocation *invocation, const char *format, ...)
{
    const char *name = invocation->command->name;
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    tell("%s (see 'tracetui %s%s--help')", buffer_string(&message), name, spaced(name));
    buffer_free(&message);
    return EXIT_USAGE;
}

static void print_option(const struct option_spec *spec)
{
    int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
    width += printf("--%s %s", spec->name, spec->value ? spec->value : "");
    for (const char *rest = spec->help; *rest; width = 0) {
        int column = MAX(HELP_COLUMN, width + 1);
        size_t room = (size_t)MAX(HELP_WIDTH - column, 0);
        const char *end = strlen(rest) > room ? memrchr(rest, ' ', room + 1) : NULL;
        end = end ? end : rest + strlen(rest);
        printf("%*s%.*s\n", column - width, "", (int)(end - rest), rest);
        rest = end + (*end == ' ');
    }
}

void command_help(const struct command *command)
{
    printf("usage: tracetui %s%s[OPTION...] %s\n%s\n\n", command->name, spaced(command->name),
           command->operands, command->summary);
    for (const struct option_spec *const *spec = command->options; spec && *spec; spec++)
        print_option(*spec);
    print_option(&option_help);
}

/* A command's options as getopt_long wants them. */
struct grammar {
    ARRAY(const struct option_spec *) specs;
    ARRAY(struct option) names;
    struct buffer letters;
};

static void add_to_grammar(struct grammar *grammar, const struct option_spec *spec)
{
    *ARRAY_ADD(grammar->names) =
        (struct option){spec->name, spec->value ? required_argument : no_argument, NULL,
                        FIRST_LONG_OPTION + (int)grammar->specs.count};
    *ARRAY_ADD(grammar->specs) = spec;
    if (spec->letter)
        buffer_printf(&grammar->letters, "%c%s", spec->letter, spec->value ? ":" : "");
}

static const struct option_spec *spec_for(const struct grammar *grammar, int code)
{
    for (size_t i = 0; code && i < grammar->specs.count; i++)
        if (code == grammar->specs.items[i]->letter || code == grammar->names.items[i].val)
            return grammar->specs.items[i];
    return NULL;
}

static int refuse_option(const struct grammar *grammar, const struct invocation *invocation,
                         const char *word)
{
    struct text name = text_after(text_between(word, strchrnul(word, '=')), 2);
    for (size_t i = 0; i < grammar->specs.count; i++)
        if (is_near(name, text_of(grammar->specs.items[i]->name)))
            return usage_error(invocation, "there is no option %s; did you mean --%s?", word,
                               grammar->specs.items[i]->name);
    return usage_error(invocation, "there is no option %s", word);
}

static bool is_negative_number(const char *word)
{
    return word[0] == '-' && (is_digit(word[1]) || (word[1] == '.' && is_digit(word[2])));
}

/* Operands are gathered at the front of argv, after the command's name. */
static int read_options(struct grammar *grammar, int argc, char **argv,
                        struct invocation *invocation)
{
    while (optind < argc) {
        char *word = argv[optind];
        int code = is_negative_number(word)
                       ? -1
                       : getopt_long(argc, argv, buffer_string(&grammar->letters),
                                     grammar->names.items, NULL);
        if (code == -1) {
            bool takes_all = invocation->command->runs_program || !strcmp(word, "--");
            for (int end = takes_all ? argc : optind + 1; optind < end;)
                invocation->operands[invocation->operand_count++] = argv[optind++];
            continue;
        }
        bool is_wrong = code == '?' || code == ':';
        const struct option_spec *spec = spec_for(grammar, is_wrong ? optopt : code);
        if (!spec && optopt)
            return usage_error(invocation, "there is no option -%c", optopt);
        if (!spec)
            return refuse_option(grammar, invocation, argv[optind - 1]);
        if (is_wrong)
            return usage_error(invocation, "--%s %s", spec->name,
                               spec->value ? "needs a value" : "takes no value");
        if (spec == &option_help) {
            command_help(invocation->command);
            return EXIT_SUCCESS;
        }
        *ARRAY_ADD(invocation->options) = (struct given_option){spec, optarg};
    }
    return -1;
}

int command_parse(const struct command *command, int argc, char **argv,
                  struct invocation *invocation)
{
    struct grammar grammar = {0};
    *invocation = (struct invocation){.command = command, .operands = argv + 1};
    buffer_add(&grammar.letters, TEXT("+:"));
    for (const struct option_spec *const *spec = command->options; spec && *spec; spec++)
        add_to_grammar(&grammar, *spec);
    add_to_grammar(&grammar, &option_help);
    *ARRAY_ADD(grammar.names) = (struct option){0};
    int status = read_options(&grammar, argc, argv, invocation);
    free(grammar.specs.items);
    free(grammar.names.items);
    buffer_free(&grammar.letters);
    if (status >= 0)
        return status;
    invocation->operands[invocation->operand_count] = NULL;
    if (invocation->operand_count < command->least_operands)
        return usage_error(invocation, "expected %s", command->operands);
    if (invocation->operand_count > command->most_operands)
        return usage_error(invocation, "unexpected '%s'",
                           invocation->operands[command->most_operands]);
    return -1;
}
