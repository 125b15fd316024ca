/* Prints address labels, and crashes on one; tracetui-tutorial(7) shows how to find out why. */
#include <stdio.h>
#include <string.h>

static const char *const addresses[] = {"Ada, Leeds", "Bao, Oslo", "Chidi; Truro", "Dagny, Bergen"};

static const char *town_of(const char *address)
{
    return strchr(address, ',');
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    while (text[width])
        width++;
    return width;
}

static void print_label(const char *address)
{
    size_t name = width_of(address) - width_of(town_of(address));
    printf("To %.*s, in%s\n", (int)name, address, address + name + 1);
}

int main(void)
{
    for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++)
        print_label(addresses[i]);
    return 0;
}
