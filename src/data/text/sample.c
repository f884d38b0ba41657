#include "data/text/sample.h"

#include "core/sizes.h"

enum { FEWEST_ROWS = 24, ENOUGH_BYTES = 1 << 16 };

/* Of equals, the first wins. */
static const struct {
    const char *name;
    char character;
} separators[] = {{"tab", '\t'}, {"semicolon", ';'}, {"comma", ','}, {"bar", '|'}, {"space", ' '}};

CellKind sample_kind(const Cell *cell) {
    double value;
    CellKind kind = cell->plain ? CELL_NUMBER : cell_read(cell, &(char){0}, &value);
    return kind == CELL_UNCLEAR ? CELL_NUMBER : kind;
}

bool row_is_numeric(const Row *row) {
    for (size_t i = 0; i < size_min(row->filled, MOST_COLUMNS); i++)
        if (sample_kind(&row->cells[i]) == CELL_WORD)
            return false;
    return true;
}

const Row *sample_row(const Sample *sample, size_t index) {
    Cursor cursor = sample->rows[index].start;
    row_scan(&cursor, (Dialect){sample->separator, '.'}, sample->scratch);
    return sample->scratch;
}

bool sample_fits(const Sample *sample, size_t index) {
    const SampleRow *row = &sample->rows[index];
    return !row->commented && row->filled <= sample->width && sample->width <= row->count;
}

static bool is_enough(size_t rows, ptrdiff_t bytes) {
    return rows == SAMPLE_ROWS || (rows >= FEWEST_ROWS && bytes >= ENOUGH_BYTES);
}

static void split(Sample *sample, Cursor cursor, char separator) {
    Row *row = sample->scratch;
    sample->separator = separator;
    sample->count = 0;
    const char *first = cursor.at;
    for (Cursor start = cursor; !is_enough(sample->count, cursor.at - first) &&
                                row_scan(&cursor, (Dialect){separator, '.'}, row) == ROW_READ;
         start = cursor)
        if (row->filled)
            sample->rows[sample->count++] =
                (SampleRow){start, cursor, row->count, row->filled, row->commented};
}

/* Sets the commonest width, and gives the last row that has it. Rows of one cell are often titles,
 * and rows of numbers seldom are, so they count less and more. */
static size_t find_width(Sample *sample, size_t *matching) {
    size_t weights[SAMPLE_ROWS], best = 0, last = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const SampleRow *row = &sample->rows[i];
        weights[i] = row->commented ? 0 : row->count == 1 ? 2 : 3;
        weights[i] *= row_is_numeric(sample_row(sample, i)) ? 8 : 1;
    }
    *matching = sample->width = 0;
    for (size_t i = 0; i < sample->count; i++) {
        size_t votes = 0, rows = 0, filled = 0, latest = 0;
        for (size_t j = 0; j < sample->count; j++)
            if (weights[j] && sample->rows[j].count == sample->rows[i].count) {
                votes += weights[j];
                rows++;
                filled = size_max(filled, sample->rows[j].filled);
                latest = j;
            }
        if (votes > best) {
            best = votes;
            last = latest;
            *matching = rows;
            sample->width = filled;
        }
    }
    return last;
}

/* A separator that gives most rows one width is plausible. It is better if it gives nothing but
 * numbers, then if it is not the space, which all text has, and then by the rows that agree. */
static size_t merit(Sample *sample) {
    size_t matching, last = find_width(sample, &matching), rows = 0;
    if (!matching || sample->rows[last].count < 2)
        return 0;
    for (size_t i = 0; i < sample->count; i++)
        rows += !sample->rows[i].commented;
    bool numeric = row_is_numeric(sample_row(sample, last)), spaced = sample->separator == ' ';
    bool plausible = 2 * matching > rows;
    size_t rank =
        4 * (size_t)(numeric && (plausible || matching > 2)) + 2 * (size_t)plausible + !spaced;
    return spaced && !numeric && !plausible ? 0 : rank * (SAMPLE_ROWS + 1) + matching;
}

void sample_take(Sample *sample, Cursor start, const char *separator, Row *scratch) {
    sample->scratch = scratch;
    char chosen = '\t'; /* for one column */
    size_t best = 0, matching;
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        split(sample, start, separators[i].character);
        size_t score = separator ? text_is(separator, separators[i].name) : merit(sample);
        chosen = score > best ? separators[i].character : chosen;
        best = size_max(best, score);
    }
    split(sample, start, chosen);
    find_width(sample, &matching);
}
