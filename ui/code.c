#include "ui/code.h"

#include "ui/parts.h"

static struct style token_style(enum token_kind kind, struct style base)
{
    struct style style = kind == TOKEN_KEYWORD   ? theme->keyword
                         : kind == TOKEN_STRING  ? theme->string
                         : kind == TOKEN_NUMBER  ? theme->number
                         : kind == TOKEN_COMMENT ? theme->comment
                                                 : base;
    style.attributes |= base.attributes;
    return memcmp(&base, &theme->faint, sizeof base) ? style : base;
}

void add_code(struct line *line, const struct source_file *file, int64_t number, struct style style,
              int cells)
{
    struct token token;
    int margin = line->cells;
    for (struct tokenizer tokens = source_tokens(file, number);
         line->cells <= margin + cells && token_next(&tokens, &token);)
        add_tabbed(line, token_style(token.kind, style), token.text, margin, margin + cells);
}

void add_source_name(struct line *line, const char *path, enum source_origin origin)
{
    if (origin == SOURCE_AT_HAND)
        line_add(line, theme->warning, "as on disk now   ");
    line_add(line, theme->accent, base_name(path));
}
