/* The categories that a column of codes refers to. They are read as they are needed, since a column
 * of identifiers has one for each row of the whole file. Local. */
#ifndef SCREE_DATA_SOURCE_CATEGORY_LIST_H
#define SCREE_DATA_SOURCE_CATEGORY_LIST_H

#include "data/source/selection.h"

typedef struct CategoryList CategoryList;

CategoryList *category_list_open(const Catalog *catalog, const Column *column, Error *error);
/* The field's code for the file's, which is negative where missing. False if there is none. */
bool category_code(CategoryList *list, double stored, const Field *field, int32_t *code);

#endif
