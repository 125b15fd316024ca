/* Functions that take and give every kind of C value. */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* No optimizer may then drop a value. */
#define USE(value) __asm__ volatile("" : : "m"(value) : "memory")
#define CALLED __attribute__((noinline, weak))

enum colour { RED, GREEN = 5, BLUE = -2 };
struct point { int x, y; };
struct mixed { double weight; short count; char grade; };
struct floats { float a, b, c; };
typedef struct { long id; double total; char code[8]; struct point at; int items[3]; } Order;
struct flags { unsigned on : 1; int level : 4; enum colour colour : 4; unsigned wide : 20; };
struct __attribute__((packed)) packed { char tag; long value; };
union either { int number; float real; };
struct account { int id; const char *owner; const char *password; struct account *next; int other; };

CALLED long integers(signed char a, unsigned short b, int c, unsigned long d, int64_t e, bool f,
                     char g, uint8_t h)
{
    USE(a); USE(b); USE(c); USE(d); USE(e); USE(f); USE(g); USE(h);
    return c - 1L;
}

CALLED float reals(float a, double b, double c, double d, double e, double f, double g, double h,
                   double i, long double j, int k)
{
    USE(a); USE(b); USE(c); USE(d); USE(e); USE(f); USE(g); USE(h); USE(i); USE(j); USE(k);
    return a * 2;
}

CALLED long double extended(double complex z, __int128 big) { USE(z); USE(big); return 1.25L; }
CALLED enum colour paint(enum colour a, enum colour b) { USE(a); USE(b); return BLUE; }
CALLED const char *text(const char *a, char *b, void *c) { USE(a); USE(b); USE(c); return a + 1; }

CALLED struct mixed small(struct point a, struct mixed b, struct floats c, struct flags d, int e)
{
    USE(a); USE(b); USE(c); USE(d); USE(e);
    return b;
}

CALLED Order large(Order a, struct packed b, union either c, int d)
{
    USE(a); USE(b); USE(c); USE(d);
    a.id++;
    return a;
}

struct pair { long a, b; };

CALLED struct pair spilled(long a, long b, long c, long d, long e, struct pair f, long g, ...)
{
    USE(a); USE(b); USE(c); USE(d); USE(e); USE(f); USE(g);
    return f;
}

CALLED void bad(const char *text, struct account *account) { USE(text); USE(account); }
CALLED void visit(struct account *account, struct point *unnamed) { USE(account); USE(unnamed); }
CALLED int log_in(const char *user, const char *password) { USE(user); USE(password); return 1; }
CALLED void echo(const char *said) { USE(said); }
CALLED const char *set(const char *name, const char *to, int n) { USE(name); USE(n); return to; }
CALLED const char *make_token(void) { return "tok-99887766"; }

/* An optimizer gives this one other parameters. */
static __attribute__((noinline)) int reshaped(int unused, int factor, int constant, double scale)
{
    return (int)(factor * constant * scale);
}

int main(int count, char **words)
{
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 'x', 4096);
    mprotect(pages + 4096, 4096, PROT_NONE);
    integers(-3, 65535, -70000, UINT64_MAX, INT64_MIN, true, 'q', 200);
    reals(0.1F, -3.5, 2, 1e300, 0.1 + 0.2, 6, 7, 8, 9.5, 10.25L, 11);
    extended(1.5 - 2.0 * I, -((__int128)1 << 100));
    paint(GREEN, (enum colour)3);
    text(strdup("a \"b\"\n"), NULL, (void *)0x1234);
    small((struct point){1, -2}, (struct mixed){2.5, -7, 'A'}, (struct floats){1, 2, 3},
          (struct flags){1, -3, BLUE, 70000}, 9);
    large((Order){7, -3.5, "ABC", {3, 4}, {1, 2, 3}}, (struct packed){'p', 99}, (union either){1}, 8);
    spilled(1, 2, 3, 4, 5, (struct pair){6, 7}, 8, 9.0, 10);
    bad((char *)8, (struct account *)8);
    bad(pages + 4096, (struct account *)(pages + 4092));
    bad(pages + 4090, NULL);
    pages[4095] = '\0';
    bad(pages + 4093, (struct account *)-8L);
    struct account last = {2, "bo", "second-secret", NULL, 0};
    visit(&(struct account){1, "al", "first-secret", &last, 0}, NULL);
    log_in("al", "hunter2-hunter2");
    echo("it is hunter2-hunter2");
    echo("first-secret");
    set("api_key", "named-secret", 1);
    echo(make_token());
    printf("%d\n", reshaped(count, count + 1, 7, count * 0.5) + reshaped(count + 9, count + 4, 7, count));
    return 0;
}
