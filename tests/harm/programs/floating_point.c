/* Rounding, flags and traps of floating point, and values in its registers. */
#include "common.h"
#include <complex.h>
#include <fenv.h>
#include <math.h>

CALLED double third(double n) { return n / 3; }
CALLED long double longer(long double n, float by) { return n / by; }
CALLED long double complex turned(double complex z) { return z * I; }
CALLED double passes(double n) { return n; }
CALLED double many(double a, double b, double c, double d, double e, double f, double g, double h,
                   double i) { return a - b + c - d + e - f + g - h + i; }

int main(void)
{
    int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (int i = 0; i < 4; i++) {
        fesetround(modes[i]);
        printf("%a %La %d\n", third(1), longer(1, 7), fegetround());
    }
    long double complex z = turned(1 + 2 * I);
    printf("%Lg %Lg %g\n", creall(z), cimagl(z), many(1, 2, 4, 8, 16, 32, 64, 128, 256));
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 3000; i++) passes(0.1), passes(__builtin_nans("")), passes(5e-324);
    write(1, "flags\n", 6);
    SHOW(fetestexcept(FE_ALL_EXCEPT));
    feenableexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 3000; i++) passes(0.1), passes(INFINITY);
    write(1, "traps\n", 6);
    fedisableexcept(FE_ALL_EXCEPT);
}
