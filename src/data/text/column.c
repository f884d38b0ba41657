#include "data/text/column.h"

#include "data/text/unicode.h"

#include <math.h>

enum {
    STRAY_RARITY = 20,    /* numbers for each word, past which the words are strays */
    FEW_WORDS = 5,        /* spellings of "no value", rather than a vocabulary */
    FEW_NUMBERS = 20,     /* codes, rather than measurements */
    REPEATS_OF_A_CODE = 5 /* cells for each */
};

void text_column_begin(TextColumn *column, NewFile *file, double *room, size_t rows, size_t budget,
                       Pool *pool) {
    column->tally = (Tally){0};
    if (!column->is_text) {
        column->values = spool_create(file, column->path, ELEMENT_F64, room, rows);
        return;
    }
    column->values =
        spool_create(file, pool_format(pool, "%s/codes", column->path), ELEMENT_I32, room, rows);
    categories_begin(&column->categories, file, pool_format(pool, "%s/categories", column->path),
                     budget, pool);
}

static Place place_of(const Cell *cell, const CellSource *source) {
    Place place = {.path = source->path, .line = source->row->line};
    unicode_excerpt(place.text, sizeof place.text, cell->text, cell->length);
    return place;
}

static void count_cell(Tally *tally, CellKind kind, const Cell *cell, const CellSource *source) {
    tally->numbers += kind == CELL_NUMBER;
    if (kind == CELL_UNCLEAR && !tally->unclear++)
        tally->first_unclear = place_of(cell, source);
    if (kind == CELL_WORD && !tally->words++)
        tally->first_word = place_of(cell, source);
}

/* For a text that is not known as it stands. False for a missing cell. */
static bool add_category(TextColumn *column, const Cell *cell, const CellSource *source,
                         Category *category) {
    char *text = source->scratch, decimal = *source->decimal;
    double value;
    /* A category such as "1,2" says nothing about the table's decimal mark. */
    CellKind kind = cell_read(cell, &decimal, &value);
    if (kind == CELL_MISSING)
        return false;
    if (!unicode_is_valid(text))
        return column->used && unicode_refuse(source->path, source->row->line, source->error);
    unicode_compose(text);
    if (categories_find(&column->categories, text, category))
        return true;
    bool number = kind == CELL_NUMBER || kind == CELL_UNCLEAR || cell_is_measurement(cell);
    column->tally.distinct_numbers += number;
    column->tally.distinct_words += !number && kind == CELL_WORD;
    Place place = place_of(cell, source);
    return categories_add(&column->categories, text, kind, &place, category) ||
           fail(source->error, "%s: line %zu: column '%s' has too many different texts; remove it",
                place.path, place.line, column->name);
}

static bool find_category(TextColumn *column, const Cell *cell, const CellSource *source,
                          Category *category) {
    RecentCell *recent = categories_recent(&column->categories, cell);
    if (recent && recent->length == cell->length &&
        !memcmp(recent->text, cell->text, cell->length)) {
        *category = recent->category;
        return true;
    }
    cell_copy(cell, source->scratch);
    if (!categories_find(&column->categories, source->scratch, category) &&
        !add_category(column, cell, source, category))
        return false;
    /* What a quote in a cell means depends on the quotes around it. */
    if (recent && !memchr(cell->text, '"', cell->length)) {
        *recent = (RecentCell){.length = (unsigned char)cell->length, .category = *category};
        memcpy(recent->text, cell->text, cell->length);
    }
    return true;
}

void text_column_add_unusual(TextColumn *column, const Cell *cell, const CellSource *source) {
    bool missing = !cell->length || cell_is_among(cell, source->missing);
    if (!column->is_text) {
        double value = cell->value;
        CellKind kind = missing       ? CELL_MISSING
                        : cell->plain ? CELL_NUMBER
                                      : cell_read(cell, source->decimal, &value);
        SPOOL_ADD(&column->values, double, kind == CELL_NUMBER ? value : NAN);
        count_cell(&column->tally, kind, cell, source);
        return;
    }
    Category category;
    missing = missing || !find_category(column, cell, source, &category);
    SPOOL_ADD(&column->values, int32_t, missing ? -1 : category.code);
    if (missing)
        return;
    count_cell(&column->tally, category.kind, cell, source);
    if (category.code < COUNTED_CATEGORIES)
        column->categories.early[category.code].cells++;
}

void text_column_finish(TextColumn *column) {
    spool_finish(&column->values);
    if (column->is_text)
        categories_finish(&column->categories);
}

static bool words_are_strays(const Tally *tally) {
    return STRAY_RARITY * tally->words < tally->numbers + tally->unclear;
}

bool text_column_reconsider(TextColumn *column) {
    bool turns = !column->is_text && column->tally.words && !words_are_strays(&column->tally);
    column->is_text |= turns;
    return turns;
}

/* Whether the words in a column stand in for measurements, unlike the "3+" among 0, 1 and 2. */
static bool is_spoiled_numbers(const Tally *tally) {
    size_t cells = tally->numbers + tally->unclear + tally->words;
    bool codes = tally->distinct_numbers <= FEW_NUMBERS && tally->words >= REPEATS_OF_A_CODE &&
                 cells >= REPEATS_OF_A_CODE * tally->distinct_numbers;
    return words_are_strays(tally) || (!codes && tally->distinct_words <= FEW_WORDS &&
                                       tally->distinct_numbers > tally->distinct_words);
}

bool text_column_check(const TextColumn *column, const Log *log, Pool *pool, Error *error) {
    const Tally *tally = &column->tally;
    const char *name = column->name, *common;
    const Place *place = &tally->first_word;
    if (column->forced || !column->used)
        return true;
    if (tally->words && is_spoiled_numbers(tally))
        return fail(
            error,
            "%s: line %zu: '%s' is not a number, in the numeric column '%s' (%zu such "
            "cell%s); correct it, or give --na '%s' if it means missing, or --text '%s' for "
            "categories",
            place->path, place->line, place->text, name, tally->words, tally->words == 1 ? "" : "s",
            place->text, name);
    if (tally->words && tally->numbers)
        log_line(log,
                 "%s: column '%s' has both numbers and words ('%s' in line %zu), and is read "
                 "as categories",
                 place->path, name, place->text, place->line);
    place = &tally->first_unclear;
    if (!column->is_text && tally->unclear)
        return fail(
            error,
            "%s: line %zu: the decimal mark of '%s' in column '%s' is unclear, or "
            "unlike that of other cells; correct it, or give --decimal point or --decimal comma",
            place->path, place->line, place->text, name);
    place = column->is_text ? categories_find_slip(&column->categories, &common, pool) : NULL;
    return !place || fail(error,
                          "%s: line %zu: '%s' in column '%s' looks like a slip for '%s'; "
                          "correct it, or give --text '%s' to keep them apart",
                          place->path, place->line, place->text, name, common, name);
}
