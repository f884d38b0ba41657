/* Decimal numbers, exactly rounded, whatever the locale. */
#ifndef SCREE_DATA_TEXT_NUMBER_H
#define SCREE_DATA_TEXT_NUMBER_H

/* Reads a sign, digits around the decimal `mark`, and an exponent (e5, or Fortran's D+05). A mark
 * of 0 allows no fraction. Gives what follows, or NULL if there is no number. It may read eight
 * bytes past that. */
const char *number_scan(const char *text, char mark, double *value);

#endif
