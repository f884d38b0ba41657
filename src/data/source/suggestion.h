/* Guesses at the features and the target of a file whose user has named neither. Local.
 * selection.h declares the command for the best of them. */
#ifndef SCREE_DATA_SOURCE_SUGGESTION_H
#define SCREE_DATA_SOURCE_SUGGESTION_H

#include "data/source/selection.h"

enum { MOST_GUESSES = 6 };

typedef struct {
    const char *x, *y; /* NAMEs, or NULL for the defaults */
    size_t rows;
} Guess;

/* The likeliest first. Gives how many. */
size_t guess_columns(Catalog *catalog, Guess guesses[MOST_GUESSES]);
/* "scree train FILE --x A --y B OPTIONS -o run.h5" */
const char *guess_command(const Catalog *catalog, Guess guess, TextList options);

#endif
