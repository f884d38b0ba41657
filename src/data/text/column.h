/* One column of a text table: it stores cells as numbers or as categories, and counts what it saw,
 * to tell afterwards whether that was the right way. */
#ifndef SCREE_DATA_TEXT_COLUMN_H
#define SCREE_DATA_TEXT_COLUMN_H

#include "core/log.h"
#include "data/text/categories.h"
#include "data/text/spool.h"

typedef struct {
    size_t distinct_numbers, distinct_words; /* among categories; a measurement is a number */
    Place first_unclear, first_word;
    size_t unclear, words, numbers; /* cells */
} Tally;

typedef struct {
    const char *name, *path; /* as the header spells it, and in the HDF5 file */
    Tally tally;
    /* What each number touches lies together, from the end of `tally` to the start of `values`. */
    bool named;
    bool is_text;
    bool forced; /* to be text, whatever it holds */
    bool used;   /* so that a doubt about it is an error */
    Spool values;
    Categories categories;
} TextColumn;

/* Where cells come from. */
typedef struct {
    const char *path;
    const Row *row;
    char *decimal;
    TextList missing; /* the user's spellings */
    char *scratch;    /* room for any cell */
    Error *error;
} CellSource;

/* Starts a pass, with room for `rows` values and `budget` bytes of categories. */
void text_column_begin(TextColumn *column, NewFile *file, double *room, size_t rows, size_t budget,
                       Pool *pool);
void text_column_add_unusual(TextColumn *column, const Cell *cell, const CellSource *source);
void text_column_finish(TextColumn *column);

static inline void text_column_add(TextColumn *column, const Cell *cell, const CellSource *source) {
    if (cell->plain && !column->is_text && !source->missing.count) {
        SPOOL_ADD(&column->values, double, cell->value);
        column->tally.numbers++;
    } else {
        text_column_add_unusual(column, cell, source);
    }
}

/* Turns a column of numbers into text if it met many words; true if it did. */
bool text_column_reconsider(TextColumn *column);
/* Refuses a column that is neither clearly numbers nor clearly categories. */
bool text_column_check(const TextColumn *column, const Log *log, Pool *pool, Error *error);

#endif
