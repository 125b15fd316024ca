/* Reads lines of hexadecimal bytes. Prints the size, flow and target of each one's instruction, as
 * if it were at address 0. */
#include "probes/abi/instruction_x86_64.c"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        uint8_t code[INSTRUCTION_MOST];
        size_t size = 0;
        for (char *at = line; size < sizeof code && *at != '\n';)
            code[size++] = (uint8_t)strtoul(at, &at, 16);
        memset(code + size, 0x90, sizeof code - size);
        struct instruction found;
        if (!instruction_decode(code, sizeof code, &found))
            found.size = 0;
        printf("%d %d %" PRIu64 "\n", found.size, found.flow,
               found.distance_size ? instruction_target(&found, code, 0) : 0);
    }
    return 0;
}
