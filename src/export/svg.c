/* A flame graph as a plain picture, with each frame's figures as its tooltip. It holds no script,
 * so a ticket system can show it. */
#include "base/unicode.h"
#include "export/export.h"
#include "query/tree_change.h"

/* In pixels. */
enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADING = 52,
    ROW = 17,
    PADDING = 3
};
#define CELL_WIDTH 7.25 /* of a monospace font of 12 */
#define NARROWEST_FRAME 0.1

struct flame {
    struct export *export;
    struct tree tree;
    struct tree_change change;
    double *widths; /* by node, in the measure's unit */
    double scale;
    int rows;
};

/* Children that ran side by side can add up to more than their parent, which is drawn to fit. */
static void measure_frames(struct flame *flame)
{
    const struct tree_node *nodes = flame->tree.nodes.items;
    flame->widths = xcalloc(flame->tree.nodes.count, sizeof *flame->widths);
    for (size_t id = flame->tree.nodes.count; --id;) {
        double width = flame->widths[id] + (double)MAX(nodes[id].self, 0);
        flame->widths[id] = MAX(width, (double)nodes[id].total);
        flame->widths[nodes[id].parent] += flame->widths[id];
    }
    flame->scale = flame->widths[0] > 0 ? (WIDTH - 2 * MARGIN) / flame->widths[0] : 0;
    for (size_t id = 1; id < flame->tree.nodes.count; id++)
        if (flame->widths[id] * flame->scale >= NARROWEST_FRAME)
            flame->rows = MAX(flame->rows, nodes[id].depth + 1);
}

static void add_amount(const struct flame *flame, int64_t amount)
{
    struct export *export = flame->export;
    enum measure measure = flame->tree.measure;
    export_add(export, format_amount(export->db, measure, amount).text);
    if (measure_is_time(export->db, measure))
        return;
    export_add(export, " ");
    add_xml(&export->out, text_of(measure == MEASURE_WEIGHT ? export_unit(export, measure)
                                                            : measure_name(measure)));
}

static void add_heading(const struct flame *flame)
{
    struct export *export = flame->export;
    int height = HEADING + flame->rows * ROW + MARGIN;
    struct text program = export_program(export);
    buffer_printf(&export->out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                  "viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"12\">\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcf8\"/>\n"
                  "<text x=\"%d\" y=\"22\" font-size=\"16\" font-weight=\"bold\">",
                  WIDTH, height, WIDTH, height, MARGIN);
    add_xml(&export->out, program.size ? program : TEXT("Flame graph"));
    buffer_printf(&export->out, "</text>\n<text x=\"%d\" y=\"40\" fill=\"#555\">", MARGIN);
    add_amount(flame, flame->widths[0] < 0x1p63 ? (int64_t)flame->widths[0] : INT64_MAX);
    buffer_printf(
        &export->out, " in all%s. Width shows %s%s; each caller lies below what it called.",
        export->is_narrowed ? ", in part of the trace" : "", measure_name(flame->tree.measure),
        flame->tree.measure <= MEASURE_CPU ? " time" : "");
    if (export->since) {
        export_add(export, " Red is more than in ");
        add_xml(&export->out, text_of(basename(db_name(export->since))));
        export_add(export, ", blue is less.");
    }
    export_add(export, "</text>\n");
}

static void add_tooltip(const struct flame *flame, uint32_t id, const struct function *function)
{
    struct export *export = flame->export;
    const struct tree_node *node = &flame->tree.nodes.items[id];
    export->scratch.size = 0;
    add_located_name(&export->scratch, function);
    export_add(export, "<title>");
    add_xml(&export->out, buffer_text(&export->scratch));
    if (node->total != UNKNOWN) {
        export_add(export, "\n");
        add_amount(flame, node->total);
        buffer_printf(&export->out, " (%.1f%%), self ",
                      100 * (double)node->total / flame->widths[0]);
        add_amount(flame, node->self);
    }
    if (export->since) {
        buffer_printf(&export->out, "\n%s, from ", tree_change_label(&flame->change, id).text);
        add_amount(flame, flame->change.before[id]);
    }
    if (node->calls > 0 && !node->is_gap)
        buffer_printf(&export->out, "\n%s call%s", format_count(node->calls).text,
                      node->calls == 1 ? "" : "s");
    export_add(export, "</title>");
}

static void add_label(struct export *export, const char *name, double x, int y, double width)
{
    size_t cells = (size_t)MAX((width - 2 * PADDING) / CELL_WIDTH, 0);
    if (cells < 3)
        return;
    export->scratch.size = 0;
    add_printable(&export->scratch, text_of(name));
    struct text label = buffer_text(&export->scratch);
    bool fits = text_fit(label, cells).size == label.size;
    buffer_printf(&export->out, "<text x=\"%.1f\" y=\"%d\">", x + PADDING, y + ROW - 5);
    add_xml(&export->out, fits ? label : text_fit(label, cells - 1));
    export_add(export, fits ? "</text>" : "…</text>");
}

/* A name has the same warm colour wherever it appears. */
static unsigned colour_of(const struct function *function)
{
    uint64_t hash = text_hash(text_of(function->name)) * 0x9e3779b97f4a7c15U;
    unsigned red = 232 + (hash >> 56) % 24, green = 125 + (hash >> 40) % 105;
    return function->is_gap ? 0xcccccc : red << 16 | green << 8 | (70 + (hash >> 32) % 50);
}

static unsigned colour_of_change(const struct flame *flame, uint32_t id)
{
    static const unsigned colours[2 * STRONGEST_CHANGE + 1] = {
        0x5fafff, 0x92c8ff, 0xc3e0ff, 0xe2e2e2, 0xffd2cc, 0xffa399, 0xff6b5f};
    return colours[STRONGEST_CHANGE + tree_change_strength(&flame->change, id)];
}

static void add_frame(const struct flame *flame, uint32_t id, double x, double width)
{
    struct export *export = flame->export;
    const struct tree_node *node = &flame->tree.nodes.items[id];
    const struct function *function = db_function(export->db, node->function);
    int y = HEADING + (flame->rows - 1 - node->depth) * ROW;
    export_add(export, "<g>");
    add_tooltip(flame, id, function);
    buffer_printf(
        &export->out,
        "<rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"1\" fill=\"#%06x\"/>", x, y,
        width > 2 ? width - 0.5 : width, ROW - 1,
        export->since ? colour_of_change(flame, id) : colour_of(function));
    add_label(export, function->name, x, y, width);
    export_add(export, "</g>\n");
    export_flow(export);
}

static void add_frames(const struct flame *flame)
{
    double *next_x = xcalloc((size_t)flame->rows + 1, sizeof *next_x); /* by depth */
    next_x[0] = MARGIN;
    bool is_shown = true;
    for (uint32_t id = 0; (id = tree_following(&flame->tree, id, is_shown));) {
        double *x = &next_x[flame->tree.nodes.items[id].depth];
        double width = flame->widths[id] * flame->scale;
        is_shown = width >= NARROWEST_FRAME;
        if (is_shown) {
            add_frame(flame, id, *x, width);
            x[1] = *x;
        }
        *x += width;
    }
    free(next_x);
}

static void compare(struct flame *flame)
{
    struct export *export = flame->export;
    struct tree old = {0};
    enum measure measure = export->scope->measure;
    query_tree(export->since, export->scope, &old);
    if (db_error(export->since))
        error_set(&export->error, "%s", db_error(export->since));
    else if (!(db_summary(export->since)->measured & 1U << measure))
        error_set(&export->error, "%s holds no %s to compare with", db_name(export->since),
                  measure_name(measure));
    flame->change = tree_change_since(export->db, &flame->tree, export->since, &old);
    tree_free(&old);
}

static void write_svg(struct export *export)
{
    struct flame flame = {.export = export};
    query_tree(export->db, export->scope, &flame.tree);
    measure_frames(&flame);
    if (flame.scale <= 0)
        export_refuse_unmeasured(export);
    else if (export->since)
        compare(&flame);
    if (!failed(&export->error)) {
        add_heading(&flame);
        add_frames(&flame);
        export_add(export, "</svg>\n");
    }
    free(flame.change.before);
    free(flame.widths);
    tree_free(&flame.tree);
}

const struct writer writer_svg = {.name = "svg", .takes_measure = true, .write = write_svg};
