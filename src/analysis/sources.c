#include "analysis/sources.h"

const struct source_file *source_file(struct sources *sources, const char *path)
{
    static const struct syntax no_syntax;
    static const struct source_file none = {.syntax = &no_syntax};
    if (!path)
        return &none;
    uint32_t known = intern_find(&sources->paths, text_of(path));
    if (known)
        return sources->files.items[known - 1];
    struct buffer text = {0};
    enum source_origin origin = query_source(sources->db, path, sources->or_at_hand, &text);
    if (db_error(sources->db)) {
        buffer_free(&text);
        return &none;
    }
    struct source_file *file = *ARRAY_ADD(sources->files) = xcalloc(1, sizeof *file);
    *file = (struct source_file){.origin = origin,
                                 .syntax = syntax_of(path, buffer_text(&text)),
                                 .starts = xcalloc(1, sizeof *file->starts),
                                 .text = text};
    intern_add(&sources->paths, text_of(path));
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] == '\n' || at + 1 == text.size)
            *ARRAY_ADD(file->ends) = at + (text.data[at] != '\n');
    return file;
}

struct text source_line_text(const struct source_file *file, int64_t line)
{
    if (line < 1 || line > (int64_t)file->ends.count)
        return TEXT("");
    size_t start = line > 1 ? file->ends.items[line - 2] + 1 : 0;
    return (struct text){file->text.data + start, file->ends.items[line - 1] - start};
}

struct tokenizer source_tokens(const struct source_file *file, int64_t line)
{
    token_states *starts = file->starts;
    if (line < 1 || line > (int64_t)file->ends.count)
        return (struct tokenizer){.syntax = file->syntax};
    while ((int64_t)starts->count < line) {
        struct tokenizer above = source_tokens(file, (int64_t)starts->count);
        for (struct token token; token_next(&above, &token);)
            continue;
        *ARRAY_ADD(*starts) = above.state;
    }
    return tokens_begin(file->syntax, starts->items[line - 1], source_line_text(file, line));
}

void sources_free(struct sources *sources)
{
    for (size_t i = 0; i < sources->files.count; i++) {
        buffer_free(&sources->files.items[i]->text);
        free(sources->files.items[i]->ends.items);
        free(sources->files.items[i]->starts->items);
        free(sources->files.items[i]->starts);
        free(sources->files.items[i]);
    }
    free(sources->files.items);
    intern_free(&sources->paths);
}

void add_source_place(struct buffer *out, struct sources *sources, const char *path, int64_t line)
{

    struct text code = text_trim(source_line_text(source_file(sources, path), line));
    buffer_printf(out, "%s:%lld%s%.*s", basename(path), (long long)line, code.size ? ": " : "",
                  TEXT_ARGS(code));
}
