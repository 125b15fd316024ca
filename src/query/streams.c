#include "query/streams.h"

#include "base/buffer.h"
#include "base/map.h"
#include "probes/abi/filter.h"

static bool is_named(const char *stream, size_t id, const char *name)
{
    if (!strcmp(name, STREAMS_CONSOLE) || !strcmp(name, STREAMS_LOGS))
        return is_console((int64_t)id) == !strcmp(name, STREAMS_CONSOLE);
    return !strcmp(stream, name) || path_matches(name, stream);
}

void streams_add(struct stream_set *set, size_t stream)
{
    ARRAY_RESERVE(set->has, stream + 1);
    set->has.items[stream] = true;
}

size_t streams_pick(struct stream_set *set, const struct summary *summary, const char *name)
{
    size_t count = 0;
    char *real = strchr(name, '/') ? realpath(name, NULL) : NULL;
    ARRAY_RESERVE(set->has, summary->streams.count + 1);
    for (size_t id = 1; id <= summary->streams.count; id++) {
        const char *stream = summary->streams.items[id - 1];
        /* A file named stdout is not that stream. */
        bool is_other =
            !is_console((int64_t)id) && (!strcmp(name, "stdout") || !strcmp(name, "stderr"));
        if (!is_other && (is_named(stream, id, name) || (real && !strcmp(stream, real)))) {
            streams_add(set, id);
            count++;
        }
    }
    free(real);
    return count;
}

/* One more part of the path. */
static const char *longer(const char *name, const char *label)
{
    const char *slash = label > name + 1 ? memrchr(name, '/', (size_t)(label - 1 - name)) : NULL;
    return slash ? slash + 1 : name;
}

const char **stream_labels(const struct summary *summary)
{
    size_t count = summary->streams.count;
    const char *const *names = summary->streams.items;
    const char **labels = xcalloc(count + 1, sizeof *labels);
    struct map uses = {0};
    for (size_t i = 0; i < count; i++)
        labels[i + 1] = longer(names[i], strchr(names[i], '\0'));
    for (bool has_grown = true; has_grown; map_clear(&uses)) {
        has_grown = false;
        for (size_t i = 1; i <= count; i++)
            ++*map_at(&uses, text_hash(text_of(labels[i])));
        for (size_t i = 1; i <= count; i++) {
            if (labels[i] == names[i - 1] || map_get(&uses, text_hash(text_of(labels[i]))) == 1)
                continue;
            labels[i] = longer(names[i - 1], labels[i]);
            has_grown = true;
        }
    }
    map_free(&uses);
    return labels;
}

char *logs_listed(const struct summary *summary)
{
    struct buffer list = {0};
    for (size_t i = STREAM_STDERR; i < summary->streams.count; i++)
        buffer_printf(&list, "%s%s", list.size ? ", " : "", summary->streams.items[i]);
    char *text = text_copy(buffer_text(&list));
    buffer_free(&list);
    return text;
}
