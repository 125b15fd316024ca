#include "formats/rules_file.h"

#include "formats/input.h"

enum {
    MOST_RULESET_SIZE = 16 << 20
};

bool rules_read(struct rules *rules, const char *path, struct error *error)
{
    struct error cause = {0};
    struct input input = {.name = path};
    if (input_open(&input, path, &cause) && input_need(&input, MOST_RULESET_SIZE))
        error_set(&cause, "is larger than 16 MB, the most that a ruleset may be");
    if (failed(&cause))
        error_set(error, "%s: %s", path, cause.message);
    else if (text_starts(text_trim(input_window(&input)), TEXT("{")) ||
             text_starts(text_trim(input_window(&input)), TEXT("[")))
        rules_parse(rules, input_window(&input), path, error);
    else
        rules_parse_list(rules, input_window(&input), path, error);
    input_close(&input);
    return !failed(error);
}
