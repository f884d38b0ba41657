#include "predict/prediction_record.h"

#include "data/output/formats.h"

typedef struct {
    PredictionFile base;
    double *values, *labels, *columns;
    size_t rows; /* so far */
} RecordOutput;

static void append(PredictionFile *file, PredictedRows rows) {
    RecordOutput *self = (RecordOutput *)file;
    const PredictionLayout *layout = &file->layout;
    size_t targets = layout->schema->targets;
    memcpy(self->values + self->rows * file->width, rows.values,
           rows.count * file->width * sizeof(double));
    for (size_t i = 0; self->labels && i < rows.count * targets; i++)
        self->labels[self->rows * targets + i] =
            likeliest(layout->schema, rows.values + i / targets * file->width, i % targets);
    for (size_t k = 0; k < layout->column_count; k++)
        for (size_t i = 0; i < rows.count; i++)
            self->columns[k * layout->rows + self->rows + i] =
                rows.columns[i * layout->column_count + k];
    self->rows += rows.count;
}

static void close_file(PredictionFile *file) {
    (void)file;
}

/* Gives the array, from the record's pool. It has an axis of `parts` unless there is only one. */
static double *put_array(Record *record, const char *path, const PredictionLayout *layout,
                         size_t parts) {
    const Schema *schema = layout->schema;
    size_t shape[ARRAY_MOST_AXES] = {layout->rows}, rank = 1, count = 1;
    if (parts > 1)
        shape[rank++] = parts;
    if (schema->targets > 1 && !layout->name) {
        bool shaped = schema->y_shape.rank > 1 && rank + schema->y_shape.rank <= ARRAY_MOST_AXES;
        RowShape row = shaped ? schema->y_shape : (RowShape){1, {schema->targets}};
        for (size_t axis = 0; axis < row.rank; axis++)
            shape[rank++] = row.size[axis];
    }
    for (size_t axis = 0; axis < rank; axis++)
        count *= shape[axis];
    double *values = POOL_NEW(record->pool, double, count);
    record_put_array(record, path, ELEMENT_F64, (int)rank, shape, values);
    return values;
}

PredictionFile *prediction_record_begin(Record *record, PredictionLayout layout, Error *error) {
    Pool *pool = record->pool;
    RecordOutput output = {{layout, prediction_width(&layout), error, append, close_file},
                           .values = put_array(record, "/prediction", &layout, layout.parts.count),
                           .columns = POOL_NEW(pool, double, layout.rows *layout.column_count)};
    if (layout.schema->task == TASK_CLASSES) {
        output.labels = output.values;
        output.values =
            put_array(record, "/probability", &layout, layout.schema->class_names.count);
    }
    for (size_t k = 0; output.columns && k < layout.column_count; k++) {
        const ExtraColumn *column = &layout.columns[k];
        record_put_array(record, pool_format(pool, "/columns/%s", column->text), ELEMENT_F64, 1,
                         &layout.rows, output.columns + k * layout.rows);
        if (column->levels.count)
            record_put_texts(record, pool_format(pool, "/levels/%s", column->text),
                             text_list_copy(pool, column->levels));
    }
    RecordOutput *self = pool_copy(pool, &output, 1, sizeof output);
    return pool_ok(pool, error) ? &self->base : NULL;
}
