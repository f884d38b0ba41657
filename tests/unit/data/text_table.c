/* Small tables as people save them, each with the columns or the message that it must give. */
#include "core/sizes.h"
#include "data/convert.h"
#include "data/h5.h"

#include <stdio.h>

#include "unit/check.h"

typedef struct {
    const char *text, *expected;
    const char *option, *value;
} Case;

static const void *read_all(hid_t file, const char *name, hid_t type, size_t *count, Pool *pool) {
    hid_t dataset = h5_keep(pool, H5Dopen2(file, name, H5P_DEFAULT));
    *count = (size_t)H5Sget_simple_extent_npoints(h5_keep(pool, H5Dget_space(dataset)));
    char **values = pool_alloc(pool, *count + 1, sizeof(double));
    require(values && H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0, "no %s",
            name);
    for (size_t i = 0; H5Tis_variable_str(type) > 0 && i < *count; i++)
        pool_defer(pool, free, values[i]);
    return values;
}

/* As "a: 1 2 nan", or "b: 'u' 'v' NA" for text. */
static const char *show_column(hid_t file, const char *name, const char *path, Pool *pool) {
    const char *const *categories = NULL, *shown = pool_format(pool, "%s:", name);
    size_t count;
    if (H5Iget_type(h5_keep(pool, H5Oopen(file, path, H5P_DEFAULT))) == H5I_GROUP) {
        categories = read_all(file, pool_format(pool, "%s/categories", path), h5_text_type(pool),
                              &count, pool);
        path = pool_format(pool, "%s/codes", path);
    }
    const double *values = read_all(file, path, H5T_NATIVE_DOUBLE, &count, pool);
    for (size_t i = 0; i < count; i++)
        shown = !categories ? pool_format(pool, "%s %.12g", shown, values[i])
                : values[i] >= 0
                    ? pool_format(pool, "%s '%s'", shown, categories[(size_t)values[i]])
                    : pool_format(pool, "%s NA", shown);
    return shown;
}

/* The columns, or else the message. */
static const char *outcome(Case test, ColumnUse use, Pool *pool) {
    FILE *input = fopen("t.csv", "w");
    require(input && fputs(test.text, input) >= 0 && fclose(input) == 0, "cannot write t.csv");
    Error error = {0};
    Settings settings = settings_empty();
    if (test.option)
        assert_ok(settings_set(&settings, pool, test.option, test.value, &error), &error);
    Context context = {.pool = pool, .settings = &settings, .threads = 1};
    if (!convert_for_reading(&context, text_split(pool, "t.csv", ','), use, "t.h5", &error))
        return pool_format(pool, "%s", error.message);
    hid_t file = h5_open("t.h5", pool, &error), text = h5_text_type(pool);
    size_t count;
    const char *const *names = read_all(file, ".scree/columns", text, &count, pool);
    const char *const *paths = read_all(file, ".scree/column_paths", text, &count, pool);
    TextList columns = {0};
    for (size_t i = 0; i < count; i++)
        text_list_add(pool, &columns, show_column(file, names[i], paths[i], pool));
    return text_join(pool, columns, " | ", count);
}

/* A message, which starts with the file's name, need only start as expected. */
static void check(const Case *cases, size_t count, const char *usual, ColumnUse use) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        Pool pool = {0};
        const char *got = outcome(cases[i], use, &pool),
                   *expected = text_or(cases[i].expected, usual);
        if (strncmp(got, expected, strlen(expected) + (strncmp(expected, "t.csv", 5) != 0)) != 0) {
            print_error("%.300s\ngave     %.300s\nand not  %s\n\n", cases[i].text, got, expected);
            wrong++;
        }
        pool_release(&pool);
    }
    assert_int_equal(wrong, 0);
}

#define CHECK(cases, usual) check(cases, COUNT_OF(cases), usual, (ColumnUse){0})

static void dialects_give_the_clean_table(void **state) {
    (void)state;
    static const Case cases[] = {
        {"a,b,c\n1.5,-2,u\n3,4000.25,v\n5,6,u\n"},
        {"\xef\xbb\xbf"
         "a,b,c\r\n1.5,-2,u\r\n3,4000.25,v\r\n5,6,u"},
        {"a,b,c\r1.5,-2,u\r3,4000.25,v\r5,6,u\r"},
        {"a;b;c\n1,5;-2;u\n3;4.000,25;v\n5;6;u\n"},
        {"a\tb\tc\n1,5\t-2\tu\n3\t4 000,25\tv\n5\t6\tu\n"},
        {"a|b|c\n1.5|\u22122|u\n3|4'000.25|v\n5|6|u\n"},
        {"a,b,c\n150%,(2),u\n$3,\"4,000.25\",v\n5,6,u\n"},
        {"a,b,c\n\"1,5\",2-,u\n3,\"4000,25\",v\n5,6,u\n"},
        {"  a   b  c \n1.5\t-2  u\n 3 4.00025D+03 v\n5 6 u  \n"},
        {"a b c\n1,5 -2 u\n3 4000,25 v\n5 6 u\n"},
        {"a , b, c \n1.5, -2, u\u00a0\n3 , 4000.25, \"v\"\n5, 6, u\n"},
        {"\"a\",\"b\",\"c\"\n\"1.5\",\"-2\",\"u\"\n\"3\",\"4000.25\",\"v\"\n\"5\",\"6\",\"u\"\n"},
        {"Results, final\n\na,b,c\n1.5,-2,u\n\n,,\n3,4000.25,v\n   \n5,6,u\n\n"},
        {"Results,,\n,,\nGroup,Group,\na,b,c\n[m],[s],\n1.5,-2,u\n3,4000.25,v\n5,6,u\n"},
        {"Our best run\na b c\n1.5 -2 u\n3 4000.25 v\n5 6 u\n"},
        {"a,b,c\nm,s,-\n1.5,-2,u\n3,4000.25,v\n5,6,u\n"},
        {"a,b,c\n-,-,\n1.5,-2,u\n3,4000.25,v\n5,6,u\n"},
        {"sep=;\na;b;c\n1.5;-2;u\n3;4000.25;v\n5;6;u\n"},
        {"# made by hand\n# a b c\n1.5 -2 u\n#7 7 w\n3 4000.25 v\n# \"so far\n5 6 u\n"},
        {"% a b c\n1.5 -2 u # first\n3 4000.25 v\n5 6 u\n"},
        {"#a,b,c\n1.5,-2,u\n3,4000.25,v\n5,6,u\n"},
        {",a,b,c\n0,1.5,-2,u\n1,3,4000.25,v\n2,5,6,u\n"},
        {"\"a\" \"b\" \"c\"\n\"1\" 1.5 -2 \"u\"\n\"2\" 3 4000.25 \"v\"\n\"3\" 5 6 \"u\"\n"},
        {"a,b,c,\n1.5,-2,u,\n3,4000.25,v,\n5,6,u,\n"},
        {"a,b,c\n1.5,-2,u,\n3,4000.25,v,\n5,6,u,\n"},
        {"a,,b,c\n1.5,,-2,u\n3,,4000.25,v\n5,,6,u\n"},
        {"1,2,3\na,b,c\n1.5,-2,u\n3,4000.25,v\n5,6,u\n", NULL, "header", "2"},
    };
    CHECK(cases, "a: 1.5 3 5 | b: -2 4000.25 6 | c: 'u' 'v' 'u'");
}

static void headers(void **state) {
    (void)state;
    static const Case cases[] = {
        {"1,2.5,u\n3,4,v\n", "column1: 1 3 | column2: 2.5 4 | column3: 'u' 'v'"},
        {"1,5;2,5\n3,5;4,5\n", "column1: 1.5 3.5 | column2: 2.5 4.5"},
        {"Run 7 of today\n1 2\n3 4\n", "column1: 1 3 | column2: 2 4"},
        {"NA,NA\n1,2\n3,4\n", "column1: nan 1 3 | column2: nan 2 4"},
        {"Decay, second run\nt,y\n1,2\n", "t: 1 | y: 2"},
        {"Source,lab\nYear,2020\n\nt,y\n1,2\n3,4\n5,6\n", "t: 1 3 5 | y: 2 4 6"},
        {"t,y\ns,counts\n1,2\n3,4\n", "t: 1 3 | y: 2 4"},
        {"t y\n[h] [au]\n1 2\n3 4\n", "t: 1 3 | y: 2 4"},
        {"1\n2\n", "column1: 1 2"},
        {"body mass\n1.5\n2\n", "body mass: 1.5 2"},
        {"a,b\nu,v\nw,x\n", "a: 'u' 'w' | b: 'v' 'x'"},
        {"a,b\n1,2\n", "a: 1 | b: 2"},
        {"0,1,y\n0.5,0.25,1\n", "0: 0.5 | 1: 0.25 | y: 1"},
        {"0,1,2\n0.5,0.25,1.5\n", "0: 0.5 | 1: 0.25 | 2: 1.5"},
        {",0,1\n0,5,6\n1,7,8\n", "0: 5 7 | 1: 6 8"},
        {"400,410,420\n0.5,0.25,1.5\n", "t.csv: line 1 could be data or the names"},
        {"400,410,420\n0.5,0.25,1.5\n", "400: 0.5 | 410: 0.25 | 420: 1.5", "header", "1"},
        {"u,v\nw,x\n", "column1: 'u' 'w' | column2: 'v' 'x'", "header", "0"},
        {"a,a,m/s,.\n1,2,3,4\n", "a: 1 | a.1: 2 | m/s: 3 | .: 4"},
        {"a b,c\n1 2,3\n", "a: 1 | b,c: 2.3", "separator", "space"},
    };
    CHECK(cases, NULL);
}

static void single_columns(void **state) {
    (void)state;
    static const Case cases[] = {
        {"a\n\"\"\n1.5\n\n\"\"\n2\n", "a: nan 1.5 nan 2"},
        {"a\nu\n\"\"\nv\n", "a: 'u' NA 'v'"},
        {"a,b\n1,2\n\"\"\n3,4\n", "a: 1 3 | b: 2 4"},
        {"Results\nmass\n1.5\n2\n", "mass: 1.5 2"},
        {"Trial 3\nmass\nkg\n1.5\n2\n", "mass: 1.5 2"},
        {"Trial 3\n\nsoil\nclay\nsand\n", "soil: 'clay' 'sand'"},
        {"mass\n<0.1\n1.5\n2\n", "t.csv: line 2: '<0.1' is not a number"},
        {"sep=,\na\n1.5\n2\n", "a: 1.5 2"},
        {"sep=;\n1.5\n2\n", "column1: 1.5 2", "header", "0"},
        {"soil type\nsandy loam\nred clay\npeat\nred clay\n",
         "soil type: 'sandy loam' 'red clay' 'peat' 'red clay'"},
        {"a b\nu v\nw x\n", "a: 'u' 'w' | b: 'v' 'x'"},
        {"a b\nu 1\nv 2\nw 3\nx\n", "t.csv: line 5 has 1 cell, but the table has 2 columns"},
    };
    CHECK(cases, NULL);
}

static void commas_that_may_be_decimal(void **state) {
    (void)state;
    static const Case cases[] = {
        {"mass\n3,14\n2,71\n", "mass: 3.14 2.71"},
        {"Run 7, final\n\nbody mass\n[kg]\n3,5\nNA\n4\n1.234,5\n-2,5e3\n",
         "body mass: 3.5 nan 4 1234.5 -2500"},
        {"3,14\n2,05\n", "column1: 3.14 2.05"},
        {"3,1\n-0,5\n", "column1: 3.1 -0.5"},
        {"3,1\n4\n2,5\n6\n7,5\n", "column1: 3.1 4 2.5 6 7.5"},
        {"3,14\n2,71\n", "column1: 3.14 2.71", "decimal", "comma"},
        {"3,14\n2,71\n", "t.csv: line 1: the rows could be two whole numbers or one"},
        {"Counts\n\n1,2\n3,4\n", "t.csv: line 3: the rows could be"},
        {"1,2\n3,4\n5\n", "t.csv: line 1: the rows could be"},
        {"3,14\n2,71\n", "column1: 3 2 | column2: 14 71", "separator", "comma"},
        {"3,14\n2,71\n", "column1: 3 2 | column2: 14 71", "y", "column2"},
        {"a,b\n3,14\n2,05\n", "a: 3 2 | b: 14 5"},
        {"# a,b\n3,14\n2,71\n", "a: 3 2 | b: 14 71"},
        {"1,5\n2,10\n", "column1: 1 2 | column2: 5 10"},
        {"1,5\n2,-1\n", "column1: 1 2 | column2: 5 -1"},
        {"1, 5\n2, 1\n", "column1: 1 2 | column2: 5 1"},
        {"Trial\n1,5\n2,1.5\n", "column1: 1 2 | column2: 5 1.5"},
        {"Trial\n1.125,0\n2.375,1\n", "column1: 1.125 2.375 | column2: 0 1"},
    };
    CHECK(cases, NULL);
}

static void cells(void **state) {
    (void)state;
    static const Case cases[] = {
        {"a,b\n1,NA\n,u\n#N/A,none\n-,Na\nNULL,?\n-inf,-\n",
         "a: 1 nan nan nan nan -inf | b: NA 'u' 'none' 'Na' NA '-'"},
        {"a,b\n1,\"x, \"\"y\"\"\nz\"\n2,5\" nail\n3,\"Big\" Ben\n",
         "a: 1 2 3 | b: 'x, \"y\"\nz' '5\" nail' '\"Big\" Ben'"},
        {"a,b\n#f00,1\n#00f,2\n#123,3\n", "a: '#f00' '#00f' '#123' | b: 1 2 3"},
        {"a,b\n# 1,1\n# so, far\nu,2\n#,3\n", "a: '# 1' 'u' '#' | b: 1 2 3"},
        {"#1,1.5\nu,2\nv,3\n", "column1: '#1' 'u' 'v' | column2: 1.5 2 3"},
        {"a,b\n1,NA\n2,\n", "a: 1 2 | b: 'NA' NA", "text", "b"},
        {"a,b\n1,\"NA\"\n2,NA\n3,\"EU\"\n", "a: 1 2 3 | b: 'NA' NA 'EU'"},
        {"a,b\n\"1\",\"NA\"\n\"2\",\"EU\"\n", "a: 1 2 | b: NA 'EU'"},
        {"a,b\n\"1,5\",0.125\nu,0.5\nv,1\n", "a: '1,5' 'u' 'v' | b: 0.125 0.5 1"},
        {"a,b\n1,-999\n2,3\n", "a: 1 2 | b: nan 3", "na", "-999"},
        {"a,b\n1,07\n2,7\n", "a: 1 2 | b: '07' '7'", "text", "b"},
        {"a,b\n1,2020-01-02\n2,1st\n", "a: 1 2 | b: '2020-01-02' '1st'"},
        {"a,b\n1.234,1\n2.500,2\n", "a: 1.234 2.5 | b: 1 2"},
        {"a;b\n1.234;1\n2;2,5\n", "a: 1234 2 | b: 1 2.5"},
        {"a;b\n1.234;1\n2;2\n", "a: 1.234 2 | b: 1 2", "decimal", "point"},
        {"a,b\n1,caf\xe9\n", "a: 1 | b: 'caf\u00e9'", "encoding", "windows-1252"},
    };
    CHECK(cases, NULL);
}

/* 2020-01-02 is day 18263, and 2020-03-15 is day 18336. */
static void dates_are_days(void **state) {
    (void)state;
    static const Case cases[] = {
        {"t\n2020-01-02\n2020-03-15 12:00\n"},
        {"t\n2020-01-02T00:00:00Z\n2020-03-15T17:30:00.000+05:30\n"},
        {"t\n20200101T2300-01\n2020-W11-7T12\n"},
        {"t\n2020/1/2\n2020/3/15 12:00:00 UTC\n"},
        {"t\n02/01/2020\n15/03/2020 12:00\n"},
        {"t\n1/2/20 12:00 AM\n3/15/20 12:00 PM\n"},
        {"t\n02.01.20\n15.3.2020 12:00\n"},
        {"t\n2-Jan-20\n15MAR2020 12:00\n"},
        {"t\nJanuary 2nd, 2020\nMar. 15, 2020, 12:00 p.m.\n"},
        {"t\n\"Thu, 02 Jan 2020 00:00:00 GMT\"\n\"Sunday, 15 March 2020 12:00\"\n"},
        {"t\n02/01/20\n15/03/20 12:00\n", NULL, "dates", "dmy"},
        {"Visits\nt\n2020-01-02\n2020-03-15 12:00\n"},
        {"t\n20200102\n20200315\n20200102\n20200315\n", "t: 18263 18336 18263 18336"},
        {"t\n20200102\n20200315\n20200102\n20200230\n", "t: 20200102 20200315 20200102 20200230"},
        {"t,u\n2020-02,Feb 2020\nNA,-\n", "t: 18293 nan | u: 18293 nan"},
        {"t,u\n01/02/2020,01/13/2020\n", "t: 18263 | u: 18274"},
        {"2020-01-02 1\n2020-01-03 2\n", "column1: 18263 18264 | column2: 1 2"},
        {"site,2020-01-02\nu,1\nv,2\n", "site: 'u' 'v' | 2020-01-02: 1 2"},
        {"t,n\n2020-01-02 12:00:00,5\n", "t: 18263.5 | n: 5"},
        {"t;s;n\n2020-01-02 12:00;u;5\n", "t: 18263.5 | s: 'u' | n: 5"},
        {"t\n2020-01-02\n", "t: '2020-01-02'", "text", "t"},
        {"a,b\n1.2.10,12-345-6\n", "a: '1.2.10' | b: '12-345-6'", "header", "1"},
        {"t\n01/02/2020\n01/03/2020\n",
         "t.csv: line 2: the date '01/02/2020' in column 't' can be read in two orders"},
        {"t\n13/02/2020\n02/13/2020\n",
         "t.csv: line 3: the date '02/13/2020' in column 't' is no day"},
        {"t\n2020-02-28\n2021-02-29\n",
         "t.csv: line 3: the date '2021-02-29' in column 't' is no day"},
        {"t\n2 Jan 2020\n2 Mai 2020\n", "t.csv: line 3: the date '2 Mai 2020'"},
        {"t\n2020-01-02 10:00 EST\n",
         "t.csv: line 2: the date '2020-01-02 10:00 EST' in column 't' has a time or a zone"},
        {"t\n1/13/55\n", "t.csv: line 2: the date '1/13/55' in column 't' has a year of no clear"},
        {"t,y\n2020-01-02,1\n43833,2\n2020-01-04,3\n", "t.csv: line 3: '43833' is not a date"},
    };
    CHECK(cases, "t: 18263 18336.5");
}

static void rows_that_are_no_data(void **state) {
    (void)state;
    static const Case cases[] = {
        {"a,b\n1,2.5\n2,3\n3,4\n4,2\n5,1\nTotal,12.5\n"},
        {"a,b\n1,2.5\n2,3\n3,4\n4,2\n5,1\n15,12.5\n"},
        {"a,b\n1,2.5\n2,3\n3,4\n4,2\n5,1\nGesamt,12.5\n"},
        {"a,b\n1,2.5\n2,3\n3,4\n4,2\n5,1\n,\nMean,2.5\nSD,1.1\nMax,4\n"},
        {"a,b\n1,2.5\n2,3\nEarly total,5.5\n3,4\n4,2\n5,1\nLate total,7\nGrand Total,12.5\n"},
        {",a,b\n0,1,2.5\n1,2,3\n2,3,4\n3,4,2\n4,5,1\nmean,3,2.5\n"},
        {"a,b\n1,2.5\n2,3\n3,4\n4,2\n5,1\nSource: our lab,\n"},
        {"a,b\n1,2.5\n2,3\n3,4\n4,2\n5,1\n\nPoints,5\nMade by,us, today\n"},
        {"a b\n1 2.5\n2 3\n3 4\n4 2\n5 1\n>>>>>End of 5 points<<<<<\n"},
        {"Name,x\nPoints,5\n[Data]\na,b\n1,2.5\n2,3\n3,4\n4,2\n5,1\nEND\n"},
        {"TITLE\tu\nPOINTS\t2\nXYDATA\n1\t2\n3\t4\n\n## More\n[Notes]\nName\tu\n",
         "column1: 1 3 | column2: 2 4"},
        {"TITLE,u\nXYDATA\n1,2.5\n3,4\n", "column1: 1 3 | column2: 2.5 4", "header", "0"},
        {"Key,1\nKey,2\nKey,3\nKey,4\nKey,5\n[Data]\na,b\n1,2\n3,4\n\n2 rows\n", "a: 1 3 | b: 2 4"},
        {"Model,X\nLength,2\n1,2.5\n3,4\n5,6\n", "column1: 1 3 5 | column2: 2.5 4 6", "header",
         "0"},
        {"Model,X\na,b\n[s],[m]\n1,2\n3,4\n", "a: 1 3 | b: 2 4", "header", "2"},
        {"s,n,y\nlow,1,5\nmid,2,7\nmax,3,4\n", "s: 'low' 'mid' 'max' | n: 1 2 3 | y: 5 7 4"},
        {"s,n,y\nf,2020,5\nm,2020,7\nAll,2020,12\nf,2021,1\nm,2021,2\nAll,2021,3\n",
         "s: 'f' 'm' 'f' 'm' | n: 2020 2020 2021 2021 | y: 5 7 1 2"},
        {"```\ns,b\nu,1\nv,2\n```\n", "s: 'u' 'v' | b: 1 2"},
        {"s,b\nu,1\nv,2\n\nSource: lab,\n", "s: 'u' 'v' | b: 1 2"},
        {"a,b\n1,1\n2,2\n4,4\n8,8\n15,15\n", "a: 1 2 4 8 15 | b: 1 2 4 8 15"},
        {"s,b\npartial,3\ntotal,7\ntotal,2\npartial,4\n",
         "s: 'partial' 'total' 'total' 'partial' | b: 3 7 2 4"},
        {"s,b\nu,1\nv,2\nTotal,9\n", "s: 'u' 'v' 'Total' | b: 1 2 9", "text", "s"},
        {"s,b\nu,1\nv,2\nTotal,9\n", "t.csv: line 4: 'Total' seems to mark a summary"},
        {"s,b\nTotal,3\nu,1\nv,2\n", "t.csv: line 2: 'Total' seems to mark a summary"},
        {"a,b\n1,2\n3,4\nPause\n5,6\n7,8\n", "t.csv: line 4 has 1 cell"},
        {"a,b\n1,2\n3,4\n5,6\n<LOD,<LOD\n", "t.csv: line 5: '<LOD' is not a number"},
    };
    CHECK(cases, "a: 1 2 3 4 5 | b: 2.5 3 4 2 1");
}

static void doubts_name_their_place(void **state) {
    (void)state;
    static const Case cases[] = {
        {"a,b\n1,2\n3\n5,6\n", "t.csv: line 3 has 1 cell, but the table has 2"},
        {"a,b\n1,2\n3,4,5\n5,6\n", "t.csv: line 3 has 3 cells"},
        {"a,b,c\n1,2,3\n4,5", "t.csv: line 3 has 2 cells"},
        {"a,b,c\n1,2\n3,4,5\n6,7,8\n", "t.csv: line 2 has 2 cells"},
        {"a,b\n1,5,2\n2,5,3\n", "t.csv: line 1 has 2 cells, but line 2 has 3"},
        {"1 2\n3 4 5\n6 7 8\n", "t.csv: line 1 has 2 cells, but line 2 has 3"},
        {"a,b\n1,\"u\nv\"\n2,\"w\n3,x\n", "t.csv: line 4: a quote opens here"},
        {"a,b\n1,\"u\n2,\"v\"\n", "t.csv: line 2: a quote opens here"},
        {"a,b\n1,2.5\n3,oops\n5,6\n",
         "t.csv: line 3: 'oops' is not a number, in the numeric column 'b'"},
        {"a,b\n1,oops\n3,4\n5,6\n", "t.csv: line 2: 'oops' is not a number"},
        {"a,b\nu,oops\nv,4\nw,6\n", "t.csv: line 2: 'oops' is not a number"},
        {"a b\nu oops\nv 4\nw 6\n", "t.csv: line 2: 'oops' is not a number"},
        {"1 1:2 3\n1 1:2\n", "t.csv: line 1: '3' is not INDEX:VALUE"},
        {"a,b\n1,1.5 kg\n2,2.5 kg\n", "t.csv: line 2: '1.5 kg' is not a number"},
        {"a;b\n1.234;1\n2;2\n", "t.csv: line 2: the decimal mark of '1.234'"},
        {"a,b\n\"1,234\",1\n2,2\n", "t.csv: line 2: the decimal mark of '1,234'"},
        {"a;b\n1,5;1\n2.5;2\n", "t.csv: line 3: the decimal mark of '2.5'"},
        {"a,b\n1,caf\xe9\n", "t.csv: line 2: this is not UTF-8"},
        {"a,b\n", "t.csv: there are no rows"},
        {"\n# nothing\n", "t.csv: found no table"},
        {"", "t.csv: the file is empty"},
        {"PK\3\4", "t.csv: this is a zip archive"},
        {"a,b\n1,2\n", "t.csv: --text names 'c'", "text", "c"},
    };
    CHECK(cases, NULL);
}

static const char *repeated(const char *head, const char *row, size_t times, const char *tail,
                            Pool *pool) {
    char *text = pool_alloc(pool, strlen(head) + times * strlen(row) + strlen(tail) + 1, 1);
    require(text, "no memory");
    char *end = stpcpy(text, head);
    while (times--)
        end = stpcpy(end, row);
    stpcpy(end, tail);
    return text;
}

static void doubts_far_into_a_file(void **state) {
    (void)state;
    Pool pool = {0};
    const Case cases[] = {
        {repeated("a,b\n", "1,2\r\n", 100000, "1,x\n", &pool),
         "t.csv: line 100002: 'x' is not a number"},
        {repeated("a,b\n", "1,\"u\nv\"\n", 100000, "1\n", &pool), "t.csv: line 200002 has 1 cell"},
        {repeated("a,b\n", "1,Male\n", 50, "1,male\n", &pool),
         "t.csv: line 52: 'male' in column 'b' looks like a slip"},
        {repeated("a,b\n1,\"", "0123456789abcde\n", 1100000, "", &pool),
         "t.csv: line 2: this row is over 16 MiB"},
        {repeated("", "1,", 200000, "1\n", &pool), "t.csv: a text table may have 200000 columns"},
    };
    CHECK(cases, NULL);
    pool_release(&pool);
}

static void a_run_says_which_columns_matter(void **state) {
    (void)state;
    Pool pool = {0};
    static const Case cases[] = {{"a,b,c\n1,2,7\n3,oops,8\n5,6,7\n"}};
    KnownColumn known = {"c", text_split(&pool, "7,NA,True", ','), false};
    ColumnUse use = {text_split(&pool, "a,c", ','), &known, .known_end = &known + 1};
    check(cases, 1, "a: 1 3 5 | b: '2' 'oops' '6' | c: '7' '8' '7'", use);
    static const Case predicted[] = {
        {"a,c\n1,NA\n2,NULL\n3,2020-01-02\n", "a: 1 2 3 | c: 'NA' NA '2020-01-02'"},
        {"a,c\n1,u\n,\n#2,u\n# note\n3,u\n4,Total\n\nEnd\n",
         "a: 1 nan nan 3 nan | c: 'u' NA NA 'u' NA"},
        {"a,c\n1,TRUE\n", "a: 1 | c: 'True'"},
        {"Soils\nc\nu\n\n# 1\n", "c: 'u' NA '# 1'"},
    };
    use.for_prediction = true;
    check(predicted, COUNT_OF(predicted), NULL, use);
    known = (KnownColumn){.name = "a"};
    static const Case as_numbers[] = {{"a,c\n20200101,1\n20200102,1\n20200103,1\n20200104,1\n"}};
    check(as_numbers, 1, "a: 20200101 20200102 20200103 20200104 | c: 1 1 1 1", use);
    known.is_time = true;
    check(&(Case){"a,c\n20200101,1\n"}, 1, "a: 18262 | c: 1", use);
    check(cases, 1, "t.csv: line 3: 'oops'", (ColumnUse){.used = text_split(&pool, "/a,B", ',')});
    pool_release(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(dialects_give_the_clean_table),
                                       cmocka_unit_test(headers),
                                       cmocka_unit_test(commas_that_may_be_decimal),
                                       cmocka_unit_test(cells),
                                       cmocka_unit_test(dates_are_days),
                                       cmocka_unit_test(rows_that_are_no_data),
                                       cmocka_unit_test(doubts_name_their_place),
                                       cmocka_unit_test(doubts_far_into_a_file),
                                       cmocka_unit_test(single_columns),
                                       cmocka_unit_test(a_run_says_which_columns_matter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
