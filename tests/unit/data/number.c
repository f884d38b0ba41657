/* The C library's strtod is the reference for every number. */
#include "data/text/number.h"
#include "core/random.h"
#include "core/sizes.h"

#include <stdio.h>

#include "unit/check.h"

static void assert_as_strtod(const char *text) {
    char padded[2048] = {0}, *end;
    snprintf(padded, sizeof padded - 8, "%s", text);
    double expected = strtod(padded, &end), value = NAN;
    require(number_scan(padded, '.', &value) == end, "%s ends elsewhere", text);
    require(value == expected && signbit(value) == signbit(expected), "%s is %a, not %a", text,
            value, expected);
}

static void edges(void **state) {
    (void)state;
    static const char *const texts[] = {"0",
                                        "-0",
                                        "+1",
                                        ".5",
                                        "5.",
                                        "1e5",
                                        "1E-5x",
                                        "1e",
                                        "1e+",
                                        "12345678",
                                        "123456789",
                                        "0.00000000000000000000000000000012",
                                        "9007199254740993",
                                        "9007199254740992.9999999",
                                        "18446744073709551616",
                                        "1e23",
                                        "8.5e22",
                                        "2.2250738585072011e-308",
                                        "4.9e-324",
                                        "2.4703282292062327e-324",
                                        "1.7976931348623159e308",
                                        "1e999",
                                        "1e-999",
                                        "0e999999999999999999999",
                                        "1e-999999999999999999999",
                                        "000000000000000000000000001.5",
                                        "1.5.2",
                                        "7\xff"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_as_strtod(texts[i]);
}

static void random_numbers_in_common_formats(void **state) {
    (void)state;
    for (uint64_t i = 0; i < 200000; i++) {
        char text[128];
        int magnitude = (int)(random_bits(2, i) % (i % 8 ? 120 : 2000)) - (i % 8 ? 60 : 1000);
        snprintf(text, sizeof text, i % 2 ? "%.*g" : "%.*e", (int)(random_bits(3, i) % 22),
                 ldexp(random_normal(1, i), magnitude));
        assert_as_strtod(text);
    }
}

/* Beside a midpoint between two doubles, where rounding twice would go wrong. */
static void numbers_beside_midpoints(void **state) {
    (void)state;
    for (uint64_t i = 0; i < 50000; i++) {
        char text[1024];
        double low = ldexp(1 + random_uniform(4, i), (int)(i % 60) - 20);
        long double middle = ((long double)low + nextafter(low, INFINITY)) / 2;
        int length = snprintf(text, sizeof text, i % 50 ? "%.19Lg" : "%.900Lf", middle);
        if (i % 100 == 0)
            text[length - 1] = '1';
        assert_as_strtod(text);
    }
}

static void other_marks_and_exponents(void **state) {
    (void)state;
    static const char texts[][24] = {"-1,25e1", "1.5D+03", "3D2", "-", ".", "e5"};
    double value = 0;
    assert_true(number_scan(texts[0], ',', &value) == texts[0] + 7 && value == -12.5);
    assert_true(number_scan(texts[1], '.', &value) == texts[1] + 7 && value == 1500);
    assert_true(number_scan(texts[2], '.', &value) == texts[2] + 1 && value == 3);
    for (size_t i = 3; i < COUNT_OF(texts); i++)
        assert_null(number_scan(texts[i], '.', &value));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges), cmocka_unit_test(random_numbers_in_common_formats),
        cmocka_unit_test(numbers_beside_midpoints), cmocka_unit_test(other_marks_and_exponents)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
