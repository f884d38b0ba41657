/* One thing in a file that a NAME can select, and where its values lie. */
#ifndef SCREE_DATA_HDF5_COLUMN_H
#define SCREE_DATA_HDF5_COLUMN_H

#include "core/element.h"

#include <stdbool.h>

typedef enum {
    STORED_NUMBERS,
    STORED_SPARSE,        /* `path` is a group of data, indices and indptr */
    STORED_FIXED_TEXT,    /* in cells of `size` bytes */
    STORED_TEXT_POINTERS, /* variable-length strings */
    STORED_TEXT_CODES,    /* indices into the list `companion`; negative where missing */
    STORED_TEXT_OFFSETS,  /* where each row starts in the bytes `companion` */
    STORED_TEXT_PICKLE,   /* cell `offset` of every `size` in one pickled array */
    STORED_UNSUPPORTED,   /* see `problem` */
    STORED_BROKEN         /* likewise, but never passed over */
} Storage;

/* The index that LIBSVM text gave the first column of a sparse matrix. */
typedef enum { INDEX_BASE_UNKNOWN, INDEX_BASE_1, INDEX_BASE_0 } IndexBase;

enum { MOST_MISSING_MARKS = 8 };

/* How stored numbers become values, as netCDF's attributes describe it. */
typedef struct {
    bool used;
    double scale, offset;
    double wrap;        /* added to a negative number that is meant as unsigned */
    double least, most; /* of the valid numbers */
    double missing[MOST_MISSING_MARKS];
    size_t missing_count;
} Packing;

typedef struct {
    const char *name;    /* "age" */
    const char *address; /* "/people/age": the NAME that selects it for certain */
    const char *table;   /* "/people" */
    bool declared;       /* its writer calls that a table; it is not merely a group */
    bool is_index;       /* its writer calls it the rows' index */
    bool is_matrix;      /* it has a second axis, if only of length 1 */
    size_t rows, width;

    const char *path; /* of the dataset that holds it */
    Storage storage;
    Element element;
    size_t offset, size; /* in bytes: its place in the dataset's row, and one cell */
    size_t sparse_values;
    IndexBase index_base;
    Packing packing;
    const char *companion, *companion_field;
    const char *mask;         /* a dataset that is true for missing rows */
    const char *valid_bits;   /* a dataset with a bit that is set for each row present */
    const char *missing_text; /* besides "" */
    const char *problem;      /* "cause; remedy" */
} Column;

static inline bool column_is_text(const Column *column) {
    return column->storage >= STORED_FIXED_TEXT && column->storage <= STORED_TEXT_PICKLE;
}

/* Whether its numbers need more than copying. */
static inline bool column_is_coded(const Column *column) {
    return column->packing.used || column->mask || column->valid_bits;
}

static inline bool element_fits_f32(Element element) {
    return element == ELEMENT_F32 || element_size(element) <= 2;
}

/* The type that holds its values in memory. */
static inline Element column_element(const Column *column) {
    if (!column_is_coded(column))
        return column->element;
    const Packing *packing = &column->packing;
    bool scaled = packing->used && (packing->scale != 1 || packing->offset != 0);
    return !scaled && element_fits_f32(column->element) ? ELEMENT_F32 : ELEMENT_F64;
}

#endif
