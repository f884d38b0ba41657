/* The columns in one dataset: a vector, a matrix, or the fields of a compound. */
#include "data/hdf5/dialects.h"

#include "data/hdf5/array.h"

#include <math.h>
#include <strings.h>

static void list_cells(Catalog *catalog, Column column, hid_t type, Pool *scratch);

static void list_fields(Catalog *catalog, Column record, hid_t type, Pool *scratch) {
    if (record.width != 1) {
        add_problem(catalog, record, STORED_UNSUPPORTED,
                    "holds several records in each row; write it with one dimension");
        return;
    }
    for (int member = 0; member < H5Tget_nmembers(type); member++) {
        char *name = H5Tget_member_name(type, (unsigned)member);
        Column field = column_in(catalog->pool, record.address, name ? name : "");
        H5free_memory(name);
        field.path = record.path;
        field.declared = true;
        field.rows = record.rows;
        field.width = 1;
        field.offset = record.offset + H5Tget_member_offset(type, (unsigned)member);
        list_cells(catalog, field, h5_keep(scratch, H5Tget_member_type(type, (unsigned)member)),
                   scratch);
    }
}

static void list_cells(Catalog *catalog, Column column, hid_t type, Pool *scratch) {
    H5T_class_t class = H5Tget_class(type);
    column.size = H5Tget_size(type);
    if (class == H5T_COMPOUND) {
        list_fields(catalog, column, type, scratch);
    } else if (class == H5T_ARRAY) {
        hid_t base = h5_keep(scratch, H5Tget_super(type));
        column.width *= column.size / H5Tget_size(base);
        list_cells(catalog, column, base, scratch);
    } else {
        if (class == H5T_STRING)
            column.storage =
                H5Tis_variable_str(type) > 0 ? STORED_TEXT_POINTERS : STORED_FIXED_TEXT;
        else
            column.element = element_of_type(type);
        if (column.storage == STORED_FIXED_TEXT &&
            column.size == 1) { /* netCDF's rows of letters */
            column.size = column.width;
            column.width = 1;
        }
        catalog_add(catalog, column);
    }
}

/* netCDF marks cells never written with the dataset's fill value, unless they are bytes. */
static size_t default_fill(hid_t dataset, Element element, double *fill) {
    if (element_size(element) == 1 || !(h5_has_attribute(dataset, "_Netcdf4Coordinates") ||
                                        h5_has_attribute(dataset, "DIMENSION_LIST")))
        return 0;
    H5D_fill_value_t defined = H5D_FILL_VALUE_UNDEFINED;
    hid_t creation = H5Dget_create_plist(dataset);
    H5Pfill_value_defined(creation, &defined);
    bool found = defined == H5D_FILL_VALUE_USER_DEFINED &&
                 H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, fill) >= 0;
    H5Pclose(creation);
    return found && fabs(*fill) >= INT16_MAX;
}

static Packing packing_of(hid_t dataset, Element element) {
    Pool scratch = {0};
    Packing packing = {.scale = 1, .least = -INFINITY, .most = INFINITY};
    double marks[MOST_MISSING_MARKS], range[2];
    h5_attribute_numbers(dataset, "scale_factor", &packing.scale, 1);
    h5_attribute_numbers(dataset, "add_offset", &packing.offset, 1);
    h5_attribute_numbers(dataset, "valid_min", &packing.least, 1);
    h5_attribute_numbers(dataset, "valid_max", &packing.most, 1);
    if (h5_attribute_numbers(dataset, "valid_range", range, 2) == 2) {
        packing.least = range[0];
        packing.most = range[1];
    }
    const char *is_unsigned = h5_attribute_text(dataset, "_Unsigned", &scratch);
    if (is_unsigned && strcasecmp(is_unsigned, "true") == 0 && element >= ELEMENT_I64 &&
        element <= ELEMENT_I8) {
        packing.wrap = ldexp(1, 8 * (int)element_size(element));
        packing.least += packing.least < 0 ? packing.wrap : 0;
        packing.most += packing.most < 0 ? packing.wrap : 0;
    }
    pool_release(&scratch);

    size_t count = h5_attribute_numbers(dataset, "_FillValue", marks, 1);
    count = count ? count : default_fill(dataset, element, marks);
    count += h5_attribute_numbers(dataset, "missing_value", marks + count, MOST_MISSING_MARKS - 1);
    for (size_t i = 0; i < count; i++) {
        double mark = element == ELEMENT_F32 ? (float)marks[i] : marks[i];
        if (!isnan(mark))
            packing.missing[packing.missing_count++] = mark < 0 ? mark + packing.wrap : mark;
    }
    packing.used = packing.scale != 1 || packing.offset != 0 || packing.wrap != 0 ||
                   packing.missing_count || isfinite(packing.least) || isfinite(packing.most);
    return packing;
}

static const char *problem_of(const Array *array, Pool *scratch) {
    const char *matlab = h5_attribute_text(array->dataset, "MATLAB_class", scratch);
    if (h5_has_attribute(array->dataset, "MATLAB_empty"))
        return "is an empty MATLAB array; name one that has rows";
    if (text_is(matlab, "char") || h5_has_attribute(array->dataset, "MATLAB_object_decode"))
        return "is MATLAB text or an object, such as a table; save numeric arrays, or use "
               "writetable";
    if (array->type < 0)
        return "holds neither numbers nor text; write it as a numeric array";
    if (array->rank == 0)
        return "is a single value; name a dataset that has rows";
    return array->cells ? NULL : "has no columns; name a dataset that has values";
}

static bool is_bare_dimension(hid_t dataset, Pool *scratch) {
    const char *name = h5_attribute_text(dataset, "NAME", scratch);
    return name && strstr(name, "netCDF dimension but not a netCDF variable");
}

/* AnnData before 0.8 keeps the categories of a column of codes beside the table. */
static void find_categories(const Catalog *catalog, hid_t dataset, Column *column) {
    if (!h5_has_attribute(dataset, "categories"))
        return;
    const char *folder = h5_join(catalog->pool, column->table, "__categories");
    const char *categories = h5_join(catalog->pool, folder, column->name);
    if (h5_has_link(catalog->file, folder) && h5_has_link(catalog->file, categories)) {
        column->storage = STORED_TEXT_CODES;
        column->companion = categories;
    }
}

void list_dataset(Catalog *catalog, Column column) {
    Pool scratch = {0};
    Array array = {0};
    hid_t dataset = h5_keep(&scratch, H5Dopen2(catalog->file, column.path, H5P_DEFAULT));
    bool whole = array_inspect(&array, dataset, &scratch);
    const char *problem = whole ? problem_of(&array, &scratch)
                                : "is missing or damaged; copy or write the file again";
    column.rows = array.rows;
    column.width = array.cells;
    column.is_matrix =
        array.cells > 1 || (array.rank > 1 && !h5_has_attribute(dataset, "MATLAB_class"));
    if (problem) {
        add_problem(catalog, column, whole ? STORED_UNSUPPORTED : STORED_BROKEN, problem);
    } else if (!is_bare_dimension(dataset, &scratch)) {
        H5T_class_t class = H5Tget_class(array.type);
        if (class == H5T_INTEGER || class == H5T_FLOAT) {
            column.packing = packing_of(dataset, element_of_type(array.type));
            find_categories(catalog, dataset, &column);
        }
        list_cells(catalog, column, array.type, &scratch);
    }
    pool_release(&scratch);
}

Catalog *list_apart(const Catalog *catalog, Column column, const char *path) {
    Error ignored = {0}; /* the pool remembers */
    Catalog *apart = catalog_create(catalog->file, catalog->file_name, catalog->pool, &ignored);
    column.path = path;
    if (apart)
        list_dataset(apart, column);
    return apart && apart->count ? apart : NULL;
}
