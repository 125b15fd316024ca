#include "formats/chrome.h"

static enum chrome_key key_named(struct text name)
{
    static const struct {
        char name[9];
        unsigned char size;
    } keys[CHROME_OTHER] = {
        {"ph", 2},    {"ts", 2},   {"dur", 3},     {"pid", 3},     {"tid", 3},     {"name", 4},
        {"cat", 3},   {"args", 4}, {"tts", 3},     {"tdur", 4},    {"id", 2},      {"id2", 3},
        {"scope", 5}, {"bp", 2},   {"bind_id", 7}, {"flow_in", 7}, {"flow_out", 8}};
    enum chrome_key key = 0;
    while (key < CHROME_OTHER &&
           (keys[key].size != name.size || keys[key].name[0] != name.data[0] ||
            memcmp(keys[key].name, name.data, name.size)))
        key++;
    return key;
}

void chrome_scan_event(struct json *json, struct chrome_event *event)
{
    event->present = 0;
    json_open(json, '{');
    for (struct text name; json_next_key(json, &name);) {
        enum chrome_key key = key_named(name);
        event->value[key] = json_take(json);
        event->present |= (unsigned)!json_is(event->value[key], 'n') << key;
    }
}
