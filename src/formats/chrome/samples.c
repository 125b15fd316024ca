/* V8's samples in a Chrome trace: "Profile" and its "ProfileChunk"s, or one old "CpuProfile". They
 * get a thread of their own, beside the one that was sampled. */
#include "formats/chrome/reader.h"
#include "formats/cpuprofile.h"

struct chrome_profile {
    struct cpuprofile profile;
    uint32_t thread;
};

/* Chunks come from the profiler's thread; only the first event is from the thread itself. */
static uint32_t sampled_thread(struct chrome *chrome, const struct chrome_event *event)
{
    struct buffer *name = &chrome->arguments;
    buffer_set(name, json_unquote(chrome_get(event, CHROME_TID), &chrome->scratch));
    buffer_add(name, TEXT(" samples"));
    return trace_new_thread(chrome->trace,
                            json_unquote(chrome_get(event, CHROME_PID), &chrome->scratch),
                            buffer_text(name));
}

static struct chrome_profile *profile_of(struct chrome *chrome, const struct chrome_event *event,
                                         bool is_whole)
{
    chrome->key.size = 0;
    buffer_printf(&chrome->key, "%.*s %.*s %.*s %zu", TEXT_ARGS(chrome_get(event, CHROME_PID)),
                  TEXT_ARGS(chrome_get(event, CHROME_ID)), TEXT_ARGS(chrome_get(event, CHROME_ID2)),
                  is_whole ? chrome->profiles.count + 1 : 0);
    uint32_t number = intern_add(&chrome->profile_keys, buffer_text(&chrome->key));
    if (number > chrome->profiles.count)
        *ARRAY_ADD(chrome->profiles) =
            (struct chrome_profile){.thread = sampled_thread(chrome, event)};
    return &chrome->profiles.items[number - 1];
}

bool chrome_add_samples(struct chrome *chrome, const struct chrome_event *event, struct text name)
{
    bool is_whole = text_equal(name, TEXT("CpuProfile"));
    if (!is_whole && !text_equal(name, TEXT("Profile")) && !text_equal(name, TEXT("ProfileChunk")))
        return false;
    struct text data = json_member(chrome_get(event, CHROME_ARGS), TEXT("data"));
    struct text part = json_member(data, TEXT("cpuProfile"));
    if (!part.size && !json_member(data, TEXT("startTime")).size && !text_ends(name, TEXT("Chunk")))
        return false;
    struct cpuprofile *profile = &profile_of(chrome, event, is_whole)->profile;
    cpuprofile_add(profile, chrome->trace, part);
    cpuprofile_add(profile, chrome->trace, data);
    return true;
}

void chrome_finish_samples(struct chrome *chrome)
{
    for (size_t i = 0; i < chrome->profiles.count; i++)
        cpuprofile_finish(&chrome->profiles.items[i].profile, chrome->trace, chrome->masks,
                          chrome->profiles.items[i].thread);
    free(chrome->profiles.items);
    intern_free(&chrome->profile_keys);
}
