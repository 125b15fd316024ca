#include "ui/screen/colour.h"

#include "base/memory.h"
#include "console/console.h"

#include <limits.h>

enum {
    CUBE_START = 16,
    GREYS_START = 232
};

static int rgb_of_index(int index)
{
    static const int named[] = {0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd,
                                0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00,
                                0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff};
    static const int levels[] = {0, 95, 135, 175, 215, 255};
    if (index < CUBE_START)
        return named[index];
    if (index >= GREYS_START)
        return (8 + 10 * (index - GREYS_START)) * 0x010101;
    index -= CUBE_START;
    return levels[index / 36] << 16 | levels[index / 6 % 6] << 8 | levels[index % 6];
}

static int nearest_index(int rgb, int first, int count)
{
    int best = first, least = INT_MAX;
    for (int index = first; index < count; index++) {
        int distance = 0, other = rgb_of_index(index);
        for (int shift = 0; shift < 24; shift += 8) {
            int difference = (rgb >> shift & 0xff) - (other >> shift & 0xff);
            distance += difference * difference;
        }
        if (distance < least) {
            least = distance;
            best = index;
        }
    }
    return best;
}

int nearest_colour(uint32_t colour, int colour_count)
{
    if (!colour || colour_count < 8)
        return -1;
    bool is_indexed = colour & COLOUR_INDEXED;
    int index = colour & 0xff, rgb = is_indexed ? rgb_of_index(index) : (int)(colour & 0xffffff);
    if (colour_count >= DIRECT_COLOURS) /* there, the numbers below 8 still name colours */
        return is_indexed && index < 8 ? index : MAX(rgb, 8);
    int usable = colour_count >= 256 ? 256 : colour_count >= 16 ? 16 : 8;
    if (is_indexed && (index < usable || index < CUBE_START))
        return index % usable;
    /* Users change the first sixteen, so the fixed ones are the safer match. */
    return nearest_index(rgb, usable == 256 ? CUBE_START : 0, usable);
}
