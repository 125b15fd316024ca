/* asciicast v2: the console, to be played back. A player sends it to a real terminal, so only text
 * and the sequences that colour, erase and move are kept: none that sets a title, the clipboard or
 * a mode, or asks for a reply. */
#include "base/unicode.h"
#include "console/escapes.h"
#include "export/export.h"
#include "query/contents.h"
#include "query/output.h"

enum {
    LEAST_COLUMNS = 80,
    MOST_COLUMNS = 240,
    ROWS = 24
};

struct cast {
    struct export *export;
    struct scanner scanners[STREAM_STDERR + 1]; /* by stream */
    struct buffer data;
    int64_t time;
    bool has_events;
};

static void add_sequence(struct buffer *data, const struct sequence *sequence)
{
    if (sequence->marker || sequence->intermediate ||
        !strchr("@ABCDEFGHJKLMPXbdfmsu`", sequence->final))
        return;
    buffer_add(data, TEXT("\033["));
    for (int i = 0; i < sequence->count; i++) {
        if (i)
            buffer_add_char(data, sequence->after_colon >> i & 1 ? ':' : ';');
        if (sequence->parameters[i])
            add_decimal(data, sequence->parameters[i], 0);
    }
    buffer_add_char(data, sequence->final);
}

static void add_token(struct buffer *data, const struct scanner *scanner, struct token token)
{
    if (token.kind == TOKEN_ASCII)
        buffer_add(data, token.text);
    else if (token.kind == TOKEN_CHARACTER)
        utf8_add(data, is_unprintable(token.code) ? REPLACEMENT_CHARACTER : token.code);
    else if (token.kind == TOKEN_SEQUENCE)
        add_sequence(data, &scanner->sequence);
    else if (token.kind == TOKEN_ESCAPE && strchr("78DEM", (int)token.code))
        buffer_printf(data, "\033%c", (char)token.code);
    else if (token.kind == TOKEN_CONTROL && token.code == '\n')
        buffer_add(data, TEXT("\r\n")); /* as the terminal's driver would have made it */
    else if (token.kind == TOKEN_CONTROL && token.code && strchr("\b\t\r", (int)token.code))
        buffer_add_char(data, (char)token.code);
}

static void add_write(void *context, const struct moment *write)
{
    struct cast *cast = context;
    struct export *export = cast->export;
    if (!is_console(write->stream))
        return;
    struct scanner *scanner = &cast->scanners[write->stream];
    struct text bytes = write->text;
    cast->data.size = 0;
    for (struct token token; (token = scanner_next(scanner, &bytes)).kind;)
        add_token(&cast->data, scanner, token);
    if (write->missing) {
        buffer_add(&cast->data, TEXT("\033[m[output missing]\r\n"));
        *scanner = (struct scanner){0};
    }
    if (!cast->data.size)
        return;
    cast->time = MAX(cast->time, write->time - MAX(export->scope->from, 0));
    export_add(export, "[");
    add_decimal(&export->out, cast->time / MICROSECOND, 6);
    export_add(export, ",\"o\",");
    json_add_string(&export->out, buffer_text(&cast->data));
    export_add(export, "]\n");
    export_flow(export);
    cast->has_events = true;
}

/* The trace does not say how wide the terminal was, and a line that wraps spoils a redraw. */
static size_t columns_needed(struct export *export)
{
    struct output_filter filter = {.scope = *export->scope};
    struct output_line line = {0};
    size_t columns = LEAST_COLUMNS;
    while (columns < MOST_COLUMNS &&
           query_next_line(export->db, &filter, line.number, false, &line))
        if (is_console(line.stream))
            columns = MAX(columns, text_width(buffer_text(&line.text)));
    output_line_free(&line);
    return MIN(columns, MOST_COLUMNS);
}

static void add_header(struct export *export)
{
    const struct summary *summary = export->summary;
    buffer_printf(&export->out, "{\"version\":2,\"width\":%zu,\"height\":%d",
                  columns_needed(export), ROWS);
    if (summary->clock == CLOCK_KIND_EPOCH)
        buffer_printf(
            &export->out, ",\"timestamp\":%lld",
            (long long)(add_clamped(summary->origin, MAX(export->scope->from, 0)) / SECOND));
    if (export_program(export).size) {
        export_add(export, ",\"title\":");
        json_add_string(&export->out, export_program(export));
    }
    export_add(export, "}\n");
}

static void write_asciicast(struct export *export)
{
    struct cast cast = {.export = export};
    if (export->summary->output_lines && export->summary->clock == CLOCK_KIND_ORDER) {
        error_set(&export->error, "%s: has no times to play its output by; try 'tracetui output'",
                  db_name(export->db));
        return;
    }
    add_header(export);
    query_writes(export->db, export->scope, add_write, &cast);
    if (!cast.has_events)
        export_refuse_empty(export, has_logs(export->summary) ? "output but logs" : "output");
    buffer_free(&cast.data);
}

const struct writer writer_asciicast = {.name = "asciicast", .write = write_asciicast};
