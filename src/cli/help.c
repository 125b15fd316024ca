#include "cli/command.h"

#include "base/text.h"

#include <stdio.h>

/* Each page follows its names, and each name a form feed. So only the last name has a body. */
extern const unsigned char manual_text[];

static const struct option_spec option_commands = {"commands", 0, NULL,
                                                   "list the commands, one a line"};
static const struct option_spec option_topics = {"topics", 0, NULL, "list the manual's topics"};
static const struct option_spec option_options = {"options", 0, "COMMAND",
                                                  "list a command's options"};

struct page {
    struct text topic, body;
};

/* Start with all zero. tracetui-db is the topic "db", and tracetui itself "manual". */
static bool next_page(struct page *page)
{
    const char *name = strchr(page->body.data ? page->body.data : (const char *)manual_text, '\f');
    if (!name)
        return false;
    const char *body = strchrnul(++name, '\n');
    page->topic = text_after(text_between(name, body), strlen("tracetui-"));
    page->topic = page->topic.size ? page->topic : TEXT("manual");
    page->body = text_between(body + !!*body, strchrnul(body, '\f'));
    return true;
}

void print_overview(FILE *to)
{
    fprintf(to, "usage: tracetui FILE...               browse a database, or any trace file\n"
                "       tracetui COMMAND [OPTION...]\n\n");
    for (size_t i = 0; command_at(i); i++)
        fprintf(to, "  %-10s %s\n", command_at(i)->name, command_at(i)->summary);
    fprintf(to, "\n'tracetui COMMAND --help' lists a command's options. 'tracetui help TOPIC'\n"
                "shows a page of the manual; 'tutorial' is the place to start. Topics:");
    size_t column = 0;
    for (struct page page = {0}; next_page(&page);) {
        if (!column || column + 1 + page.topic.size > 78) {
            fputs("\n ", to);
            column = 1;
        }
        fprintf(to, " %.*s", TEXT_ARGS(page.topic));
        column += 1 + page.topic.size;
    }
    fputs(column ? "\n" : " none in this build; see 'man tracetui'\n", to);
}

static bool print_list(const struct invocation *invocation)
{
    for (size_t i = 0; option_given(invocation, &option_commands) && command_at(i); i++)
        puts(command_at(i)->name);
    for (struct page page = {0}; option_given(invocation, &option_topics) && next_page(&page);)
        printf("%.*s\n", TEXT_ARGS(page.topic));
    const char *name = option_value(invocation, &option_options);
    const struct command *command =
        name && command_named(name) ? command_named(name) : &command_browse;
    for (const struct option_spec *const *spec = command->options; name && spec && *spec; spec++)
        printf("--%s\n", (*spec)->name);
    return invocation->options.count;
}

static int run(const struct invocation *invocation)
{
    const char *topic = invocation->operands[0];
    if (print_list(invocation))
        return EXIT_SUCCESS;
    if (!topic) {
        print_overview(stdout);
        putchar('\n');
        command_help(&command_browse);
        return EXIT_SUCCESS;
    }
    topic += text_starts(text_of(topic), TEXT("tracetui-")) ? strlen("tracetui-") : 0;
    bool is_named = false;
    for (struct page page = {0}; next_page(&page);) {
        is_named |= text_equal(page.topic, text_of(strcmp(topic, "tracetui") ? topic : "manual"));
        if (is_named && page.body.size) {
            fwrite(page.body.data, 1, page.body.size, stdout);
            return EXIT_SUCCESS;
        }
    }
    if (!command_named(topic))
        return usage_error(invocation, "there is no topic '%s'; 'tracetui help' lists them", topic);
    command_help(command_named(topic));
    return EXIT_SUCCESS;
}

const struct command command_help_topics = {
    .name = "help",
    .operands = "[TOPIC]",
    .summary = "Show a page of the manual",
    .most_operands = 1,
    .options = OPTIONS(&option_commands, &option_topics, &option_options),
    .run = run,
};
