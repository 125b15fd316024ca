/* Prices parcels. One comes out negative; tracetui-native(7) shows how to find out why. */
#include <stdbool.h>
#include <stdio.h>

enum zone {
    LOCAL,
    NATIONAL,
    ABROAD
};

struct size {
    short length, width, height;
};

struct parcel {
    const char *town;
    enum zone zone;
    struct size size;
};

/* Tries every road, which is slow. */
static int distance_to(const char *town)
{
    unsigned best = 900;
    for (unsigned road = 1; road < 20000000; road++) {
        unsigned length = 50 + (road * 2654435761U >> 8) % (40U * (unsigned char)*town);
        best = length < best ? length : best;
    }
    return (int)best;
}

static short volume_of(struct size size)
{
    return (short)(size.length * size.width * size.height);
}

static double price_of(const struct parcel *parcel, enum zone zone, bool insured)
{
    double rate = zone == ABROAD ? 0.002 : 0.001;
    return volume_of(parcel->size) * rate + distance_to(parcel->town) * 0.01 + (insured ? 2 : 0);
}

static void report(const char *town, double price)
{
    printf("%s: %.2f\n", town, price);
}

int main(void)
{
    static const struct parcel parcels[] = {
        {"Leeds", LOCAL, {20, 10, 5}},
        {"Oslo", ABROAD, {50, 40, 30}},
        {"Truro", NATIONAL, {30, 20, 10}},
    };
    for (size_t i = 0; i < sizeof parcels / sizeof *parcels; i++)
        report(parcels[i].town, price_of(&parcels[i], parcels[i].zone, i == 1));
    return 0;
}
