#include "store/tiles.h"

struct tile_frame {
    int64_t id, end;
};

static void start_tile(struct tiles *tiles, int level)
{
    struct tile_level *tile = &tiles->levels[level];
    tile->start = tiles->now;
    tile->lowest = tile->highest = tiles->stack.count;
    ARRAY_RESERVE(tile->at_height, tile->highest + 1);
}

static void advance(struct tiles *tiles, int64_t time)
{
    tiles->levels[0].at_height.items[tiles->stack.count] += time - tiles->now;
    tiles->now = time;
}

static void pop_to(struct tiles *tiles, size_t depth)
{
    for (; tiles->stack.count > depth; tiles->stack.count--)
        advance(tiles, ARRAY_LAST(tiles->stack)->end);
    tiles->levels[0].lowest = MIN(tiles->levels[0].lowest, depth);
}

static void write_tile(struct tiles *tiles, int level)
{
    struct tile_level *tile = &tiles->levels[level], *above = tile + 1;
    size_t depths = tile->highest - tile->lowest;
    int64_t covered = 0, length = tiles->now - tile->start;
    unsigned char *busy = (unsigned char *)buffer_room(&tiles->busy, depths);
    double scale = length ? 254.0 / (double)length : 0;
    ARRAY_RESERVE(above->at_height, tile->highest + 1);
    for (size_t i = depths + 1; i--;) {
        int64_t *time = &tile->at_height.items[tile->lowest + i];
        covered += *time;
        if (i)
            busy[i - 1] = (unsigned char)(1.5 + (double)covered * scale);
        above->at_height.items[tile->lowest + i] += *time;
        *time = 0;
    }
    above->lowest = MIN(above->lowest, tile->lowest);
    above->highest = MAX(above->highest, tile->highest);
    int64_t around = tile->lowest ? tiles->stack.items[tile->lowest - 1].id : 0;
    if (level && !tile->rows.pages)
        bulk_open(&tile->rows, tiles->table.pages, tiles->table.root);
    bulk_add(level ? &tile->rows : &tiles->table, tile_id(tiles->last_call, level),
             (int64_t[]){[TILE_START] = tile->start,
                         [TILE_FINISH] = tiles->now,
                         [TILE_AROUND] = around,
                         [TILE_DEPTH] = (int64_t)tile->lowest},
             TILE_INTEGERS, &(struct text){(const char *)busy, depths}, 1, 1);
    start_tile(tiles, level);
}

void tiles_add(struct tiles *tiles, int64_t id, size_t depth, int64_t start, int64_t end)
{
    if (!tiles->count) {
        tiles->now = start;
        for (int level = 0; level < TILE_LEVELS; level++)
            start_tile(tiles, level);
    }
    pop_to(tiles, depth);
    advance(tiles, start);
    for (int level = 0; tiles->count && !(tiles->count & (tile_calls(level) - 1)); level++)
        write_tile(tiles, level);
    *ARRAY_ADD(tiles->stack) = (struct tile_frame){id, end};
    struct tile_level *tile = &tiles->levels[0];
    tile->highest = MAX(tile->highest, depth + 1);
    ARRAY_RESERVE(tile->at_height, depth + 2);
    tiles->last_call = id;
    tiles->count++;
}

void tiles_end_lane(struct tiles *tiles)
{
    if (!tiles->count)
        return;
    pop_to(tiles, 0);
    int level = 0;
    do
        write_tile(tiles, level);
    while (tile_calls(level++) < tiles->count);
    struct tile_level *unused = &tiles->levels[level];
    memset(unused->at_height.items, 0, (unused->highest + 1) * sizeof(int64_t));
    tiles->count = 0;
}

void tiles_finish(struct tiles *tiles)
{
    for (int level = 1; level < TILE_LEVELS; level++)
        bulk_join(&tiles->table, &tiles->levels[level].rows);
}

void tiles_free(struct tiles *tiles)
{
    for (int level = 0; level < TILE_LEVELS; level++)
        free(tiles->levels[level].at_height.items);
    free(tiles->stack.items);
    buffer_free(&tiles->busy);
}
