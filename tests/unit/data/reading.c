/* Blocks hold the file's values, whichever way the rows come to be in memory. */
#include "core/random.h"
#include "core/sizes.h"
#include "data/dataset.h"
#include "data/h5.h"

#include "unit/check.h"

enum { ROWS = 3001, WIDTH = 5, BATCH = 37 };

typedef struct {
    Pool pool;
    Settings settings;
    Context context;
    Error error;
} Fixture;

static int set_up(void **state) {
    Fixture *self = *state = calloc(1, sizeof *self);
    if (!self)
        return 1;
    self->settings = settings_empty();
    self->context = (Context){comm_create(NULL, &self->pool, &self->error), &self->pool,
                              &self->settings, .threads = 2};
    return 0;
}

static int tear_down(void **state) {
    pool_release(&((Fixture *)*state)->pool);
    free(*state);
    return 0;
}

static Dataset *open_rows(Fixture *self, DataRequest request) {
    Dataset *dataset = dataset_open(&self->context, &request, &self->error);
    assert_ok(dataset, &self->error);
    return dataset;
}

static BlockReader *reader_of(Fixture *self, const Dataset *dataset, BlockFormat format) {
    BlockReader *reader = block_reader_create(dataset, format, &self->pool, &self->error);
    assert_ok(reader, &self->error);
    return reader;
}

static void put(hid_t file, const char *path, const double *values, size_t rows, size_t width,
                hid_t stored) {
    Pool pool = {0};
    hid_t space = h5_keep(&pool, H5Screate_simple(2, (hsize_t[]){rows, width}, NULL));
    hid_t dataset = H5Dcreate2(file, path, stored, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Dwrite(h5_keep(&pool, dataset), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                         values) >= 0);
    pool_release(&pool);
}

static double value_at(size_t row, size_t column) {
    return random_bits(row, column) % 3 ? 0 : (double)(row * WIDTH + column + 1);
}

/* Single rows, and a long stretch. */
static bool lacks_target(size_t row) {
    return random_bits(1, row) % 11 == 0 || (row > 1000 && row < 1300);
}

/* A row's target is its number, by which any block can be checked. */
static void write_file(const char *path) {
    static double x[ROWS * WIDTH], y[ROWS], data[ROWS * WIDTH], indices[ROWS * WIDTH],
        starts[ROWS + 1];
    size_t stored = 0;
    for (size_t row = 0; row < ROWS; starts[++row] = (double)stored) {
        y[row] = lacks_target(row) ? NAN : (double)row;
        for (size_t column = 0; column < WIDTH; column++) {
            data[stored] = x[row * WIDTH + column] = value_at(row, column);
            indices[stored] = (double)column;
            stored += data[stored] != 0;
        }
    }
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    H5Gclose(H5Gcreate2(file, "sparse", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    put(file, "x", x, ROWS, WIDTH, H5T_NATIVE_UINT16);
    put(file, "y", y, ROWS, 1, H5T_NATIVE_DOUBLE);
    put(file, "sparse/data", data, stored, 1, H5T_NATIVE_FLOAT);
    put(file, "sparse/indices", indices, stored, 1, H5T_NATIVE_INT32);
    put(file, "sparse/indptr", starts, ROWS + 1, 1, H5T_NATIVE_INT64);
    put(file, "sparse/shape", (double[]){ROWS, WIDTH}, 2, 1, H5T_NATIVE_INT64);
    H5Fclose(file);
}

static const double scales[WIDTH] = {1, 2, 4, 8, 16};

/* `numbers` has the file's row for each of the dataset's, or NaN where that is not yet known. */
static void check_block(Block block, double *numbers) {
    for (size_t i = 0; i < block.count; i++) {
        double row[WIDTH] = {0}, *number = &numbers[rows_at(block.rows, i)];
        for (size_t column = 0; !block.row_start && column < WIDTH; column++)
            row[column] = real_get(block.x, block.type, i * WIDTH + column);
        for (int64_t k = block.row_start ? block.row_start[i] : 0;
             block.row_start && k < block.row_start[i + 1]; k++)
            row[block.column[k]] = real_get(block.x, block.type, (size_t)k);
        *number = isnan(*number) ? block.y[i] : *number;
        assert_true(block.y[i] == *number);
        for (size_t column = 0; column < WIDTH; column++)
            assert_true(row[column] * scales[column] == value_at((size_t)*number, column));
    }
}

static void check_rows(Fixture *self, Dataset *dataset, BlockReader *reader, Rows rows,
                       double *numbers) {
    assert_ok(dataset_load(dataset, rows, &self->error), &self->error);
    assert_true(dataset_holds(dataset, rows));
    for (size_t done = 0; done < rows.count; done += BATCH)
        check_block(
            block_reader_fetch(reader, rows_slice(rows, done, size_min(BATCH, rows.count - done))),
            numbers);
}

/* In order, and then shuffled, reading ahead of every other window. */
static void check_dataset(Fixture *self, Dataset *dataset, Element type, double *numbers) {
    static size_t order[ROWS];
    BlockReader *reader = reader_of(self, dataset, (BlockFormat){type, BATCH, .x_scale = scales});
    size_t count = dataset->count, window = size_min(dataset->window, count);
    for (size_t i = 0; i < count; i++)
        order[i] = random_permute(7, count, i);
    for (int shuffled = 0; shuffled < 2; shuffled++)
        for (size_t done = 0; done < count; done += window) {
            Rows rows = rows_slice((Rows){shuffled ? order : NULL, 0, count}, done,
                                   size_min(window, count - done));
            if (done / window % 2)
                dataset_read_ahead(dataset, rows);
            check_rows(self, dataset, reader, rows, numbers);
        }
    dataset_settle(dataset);
}

static void streams_and_holds_out_the_same_rows(void **state) {
    Fixture *self = *state;
    static double training[ROWS], held_out[ROWS];
    const char *path = "rows.h5", *names[] = {"x", "sparse"};
    const int64_t memories[] = {-1, 300, 9000};
    write_file(path);
    for (size_t i = 0; i < ROWS; i++)
        training[i] = held_out[i] = NAN;
    size_t total = 0, held = 0;
    for (size_t trial = 0; trial < 6; trial++) {
        self->settings.memory = memories[trial / 2];
        Dataset *dataset = open_rows(self, (DataRequest){{&path, 1},
                                                         .x = {&names[trial % 2], 1},
                                                         .task = TASK_REGRESSION,
                                                         .holdout = 0.25});
        assert_int_equal(dataset->window == SIZE_MAX, trial < 2);
        check_dataset(self, dataset, trial % 3 ? ELEMENT_F32 : ELEMENT_F64, training);
        check_dataset(self, dataset->held_out, ELEMENT_F64, held_out);
        total = dataset->total;
        held = dataset->held_out->total;
    }
    size_t in_training = 0, in_held_out = 0;
    for (size_t row = 0; row < ROWS; row++) {
        bool trains = training[in_training] == (double)row,
             is_held = held_out[in_held_out] == (double)row;
        assert_int_equal(trains + is_held, !lacks_target(row));
        in_training += trains;
        in_held_out += is_held;
    }
    assert_true(in_training == total && in_held_out == held);
    assert_int_equal(held, (total + held + 2) / 4);
}

static void borrows_the_callers_rows(void **state) {
    Fixture *self = *state;
    const double x[] = {1e9 + 0.25, 2, 1e9 - 0.5, 4, 1e9, 6}, weights[] = {1, 0, 2};
    const int32_t labels[] = {7, -1, 3};
    scree_rows rows = {
        3, 2, 1, SCREE_F64, SCREE_I32, x, labels, weights, (const char *[]){"t", "u"}};
    Dataset *dataset = open_rows(self, (DataRequest){.memory = &rows});
    assert_string_equal(schema_feature_name(dataset->schema, 1, &self->pool), "u");
    Block block = block_reader_fetch(
        reader_of(self, dataset, (BlockFormat){ELEMENT_F64, .most_rows = 3}), (Rows){NULL, 1, 2});
    assert_ptr_equal(block.x, x + 2);
    assert_true(block.y[0] == 0 && block.y[1] == 1 && block.weight[1] == 2);

    BlockFormat shifted = {ELEMENT_F32, 3, .x_shift = (double[]){1e9, 0}};
    block = block_reader_fetch(reader_of(self, dataset, shifted), (Rows){(size_t[]){1, 0}, 0, 2});
    assert_memory_equal(block.x, ((float[]){-0.5F, 4, 0.25F, 2}), 4 * sizeof(float));

    rows.feature_names = NULL;
    const char *names[] = {"x[1]", "y"};
    dataset = open_rows(self, (DataRequest){.memory = &rows,
                                            .x = {names, 2},
                                            .y = {names, 1},
                                            .task = TASK_REGRESSION,
                                            .numbers_only = true});
    block = block_reader_fetch(reader_of(self, dataset, (BlockFormat){ELEMENT_F64, .most_rows = 3}),
                               (Rows){NULL, 2, 1});
    assert_memory_equal(block.x, ((double[]){6, 3}), 2 * sizeof(double));
    assert_true(block.y[0] == 6);
}

static void check_sum(Fixture *self, const char *path, const char *name, const json_t *expected) {
    DataRequest request = {{&path, 1}, .x = {&name, 1}, .for_prediction = true};
    Dataset *dataset = dataset_open(&self->context, &request, &self->error);
    bool needs_plugin = (getenv("SCREE_LACKS_BLOSC") && strstr(path, "blosc")) ||
                        (getenv("SCREE_LACKS_ZSTD") && strstr(path, "zstd")) ||
                        (getenv("SCREE_LACKS_LZF") && strstr(self->error.message, "filter lzf"));
    if (!dataset && needs_plugin && strstr(self->error.message, "needs the filter")) {
        print_message("%s\n", self->error.message);
        error_clear(&self->error);
        return;
    }
    assert_ok(dataset, &self->error);
    BlockReader *reader =
        reader_of(self, dataset, (BlockFormat){ELEMENT_F64, .most_rows = dataset->count});
    const double *x = block_reader_fetch(reader, (Rows){.count = dataset->count}).x;
    double sum = 0, wanted = json_number_value(expected);
    for (size_t i = 0; i < dataset->count * dataset->schema->features; i++)
        sum += isnan(x[i]) ? 0 : x[i];
    require(fabs(sum - wanted) <= 1e-12 * fabs(wanted), "%s %s sums to %.17g, not %.17g", path,
            name, sum, wanted);
}

static void reads_the_manifests_sums(void **state) {
    Fixture *self = *state;
    Pool *pool = &self->pool;
    const char *folder = pool_format(pool, "%s/hdf5", text_or(getenv("SCREE_REFERENCE_DATA"), ""));
    json_t *manifest =
        json_pooled(pool, json_load_file(pool_format(pool, "%s/manifest.json", folder), 0, NULL));
    if (!manifest)
        skip();
    for (size_t i = 0; i < json_array_size(manifest); i++) {
        const char *path =
            pool_format(pool, "%s/%s", folder, json_get_text(json_array_get(manifest, i), "file"));
        const json_t *datasets = json_object_get(json_array_get(manifest, i), "datasets");
        for (size_t k = 0; k < json_array_size(datasets); k++) {
            const char *name = json_get_text(json_array_get(datasets, k), "path"), *member;
            json_t *sums = json_object_get(json_array_get(datasets, k), "raw_nansum"), *sum;
            if (json_is_number(sums))
                check_sum(self, path, name, sums);
            json_object_foreach(sums, member, sum) {
                check_sum(self, path, pool_format(pool, "%s/%s", name, member), sum);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(streams_and_holds_out_the_same_rows, set_up, tear_down),
        cmocka_unit_test_setup_teardown(borrows_the_callers_rows, set_up, tear_down),
        cmocka_unit_test_setup_teardown(reads_the_manifests_sums, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
