/* A survey of the first rows guesses each column's type and the decimal mark. One pass then writes
 * the file, and is repeated only if later rows proved a guess wrong. */
#include "data/text/table.h"

#include "core/sizes.h"
#include "data/text/column_set.h"

enum {
    SURVEY_CELLS = 1 << 15,
    BUFFERED_CELLS = 1 << 21,
    MOST_BUFFERED_CELLS = 1 << 22,
    FEWEST_BUFFERED_ROWS = 128,
    CATEGORY_BYTES = 1 << 25,
    WORTHWHILE_ROWS = 8192, /* for one write, which costs as much as parsing thousands of cells */
    MOST_BUFFERED_ROWS = 32760
};

typedef struct {
    Conversion *conversion;
    ColumnSet columns;
    char *decimals; /* by input */
    Row row;
    char *scratch;
    /* Of this pass. */
    NewFile *file; /* NULL in the survey */
    bool begun, stale;
    size_t rows;
} Table;

static size_t buffered_rows(size_t columns) {
    size_t least = size_clamp(MOST_BUFFERED_CELLS / columns, FEWEST_BUFFERED_ROWS, WORTHWHILE_ROWS);
    size_t rows = size_clamp(BUFFERED_CELLS / columns, least, MOST_BUFFERED_ROWS);
    /* An odd number of cache lines, so that the columns' buffers do not evict each other. */
    return (rows - rows % 8) | 8;
}

static bool begin_columns(Table *table, Pool *pool) {
    ColumnSet *columns = &table->columns;
    size_t rows = table->file ? buffered_rows(columns->count) : 1, texts = 0;
    for (size_t i = 0; i < columns->count; i++)
        texts += columns->items[i].is_text;
    size_t budget = size_max(CATEGORY_BYTES / size_max(texts, 1), CATEGORY_BYTES >> 10);
    double *room = POOL_NEW(pool, double, columns->count *rows); /* one block gets huge pages */
    for (size_t i = 0; room && i < columns->count; i++)
        text_column_begin(&columns->items[i], table->file, room + i * rows, rows, budget, pool);
    table->begun = true;
    return pool_ok(pool, table->conversion->error);
}

/* "#ff0000" and "#N/A" are cells, but "# note" and a "#1.5" among numbers start comments. */
static bool is_comment(const Row *row, const Heading *heading, const TextColumn *first) {
    const Cell *cell = row->cells;
    double value;
    if (!row_fits(row, heading->width) || cell->length == 1 || cell->text[1] == ' ')
        return true;
    Cell rest = {.text = cell->text + 1, .length = cell->length - 1};
    return first && !first->is_text && first->tally.numbers &&
           cell_read(&rest, &(char){0}, &value) != CELL_WORD &&
           cell_read(cell, &(char){0}, &value) == CELL_WORD;
}

static bool read_rows(Table *table, Lines *lines, const Heading *heading, TextColumn **targets,
                      char *decimal) {
    Error *error = table->conversion->error;
    Row *row = &table->row;
    CellSource source = {lines->path,    row,  decimal, table->conversion->context->settings->na,
                         table->scratch, error};
    size_t last = table->file ? SIZE_MAX : table->rows + divide_up(SURVEY_CELLS, heading->width);
    while (table->rows < last && !error_is_set(error) &&
           row_read(lines, (Dialect){heading->separator, *decimal}, heading->width, row, error)) {
        if (row->commented && is_comment(row, heading, targets[0]))
            continue;
        if (!row_fits(row, heading->width))
            return fail(error, "%s: line %zu has %zu cell%s, but the table has %zu column%s; %s",
                        lines->path, row->line, row->count, row->count == 1 ? "" : "s",
                        heading->width, heading->width == 1 ? "" : "s",
                        row->count > heading->width
                            ? "mend the row, or quote cells that hold the separator"
                            : "complete or remove the row");
        for (size_t i = 0; i < heading->width; i++)
            if (targets[i])
                text_column_add(targets[i], &row->cells[i], &source);
        table->rows++;
    }
    return !error_is_set(error);
}

/* Programs write 1.234 for a fraction. Only semicolons, or a 1,234 beside it, leave a doubt. */
static void presume_decimal_point(const Table *table, char separator, char *decimal) {
    bool doubt = separator == ';';
    for (size_t i = 0; i < table->columns.count; i++) {
        const TextColumn *column = &table->columns.items[i];
        doubt |= !column->tally.words && strchr(column->tally.first_unclear.text, ',');
    }
    if (!*decimal && !doubt)
        *decimal = '.';
}

static bool has_unclear_numbers(const Table *table) {
    for (size_t i = 0; i < table->columns.count; i++)
        if (!table->columns.items[i].is_text && table->columns.items[i].tally.unclear)
            return true;
    return false;
}

static bool read_input(Table *table, size_t input, Pool *pass, Pool *scratch) {
    const Conversion *conversion = table->conversion;
    Lines *lines = lines_open(conversion->inputs.items[input], conversion->context, scratch,
                              conversion->error);
    Heading heading;
    if (!lines || !heading_read(&heading, lines, conversion, &table->row, scratch))
        return false;
    TextColumn **targets =
        column_set_match(&table->columns, &heading, lines->path, conversion, scratch);
    if (!targets || (!table->begun && !begin_columns(table, pass)))
        return false;
    for (size_t i = 0; !table->file && input == 0 && i < size_min(heading.notes.count, 10); i++)
        log_line(&conversion->context->log, "%s", heading.notes.items[i]);
    char *decimal = &table->decimals[input], before = *decimal;
    if (!read_rows(table, lines, &heading, targets, decimal))
        return false;
    if (!table->file)
        presume_decimal_point(table, heading.separator, decimal);
    table->stale |= *decimal != before && has_unclear_numbers(table);
    return true;
}

static bool read_inputs(Table *table, Pool *pass) {
    table->begun = table->stale = false;
    table->rows = 0;
    for (size_t input = 0; input < table->conversion->inputs.count; input++) {
        Pool scratch = {0};
        bool read = read_input(table, input, pass, &scratch);
        pool_release(&scratch);
        if (!read)
            return false;
    }
    for (size_t i = 0; i < table->columns.count; i++)
        table->stale |= text_column_reconsider(&table->columns.items[i]);
    return true;
}

static bool finish(Table *table, Pool *pass) {
    Conversion *conversion = table->conversion;
    Pool *pool = conversion->context->pool;
    for (size_t i = 0; i < table->columns.count; i++)
        if (!text_column_check(&table->columns.items[i], &conversion->context->log, pass,
                               conversion->error))
            return false;
    TextList names = column_set_finish(&table->columns, table->file, pass);
    conversion->rows = table->rows;
    conversion->contents =
        pool_format(pool, "%zu column%s (%s)", names.count, names.count == 1 ? "" : "s",
                    text_join(pass, names, ", ", 12));
    conversion->options = " --y COLUMN";
    return pool_ok(pass, conversion->error) && new_file_close(table->file);
}

static bool run_passes(Table *table) {
    Conversion *conversion = table->conversion;
    Pool pass = {0};
    bool fine = read_inputs(table, &pass);
    do {
        pool_release(&pass);
        table->file =
            fine ? new_file_create(conversion->destination, &pass, conversion->error) : NULL;
        fine = table->file && read_inputs(table, &pass);
    } while (fine && table->stale);
    fine = fine && finish(table, &pass);
    pool_release(&pass);
    return fine;
}

bool table_convert(Conversion *conversion) {
    const char *decimal = conversion->context->settings->decimal;
    Pool pool = {0};
    Table table = {.conversion = conversion,
                   .decimals = pool_alloc(&pool, conversion->inputs.count, 1),
                   .row.cells = POOL_NEW(&pool, Cell, MOST_COLUMNS + 1),
                   .scratch = pool_alloc(&pool, LINES_WINDOW_BYTES, 1)};
    if (decimal && table.decimals)
        memset(table.decimals, text_is(decimal, "comma") ? ',' : '.', conversion->inputs.count);
    bool converted = pool_ok(&pool, conversion->error) && run_passes(&table);
    pool_release(&pool);
    return converted;
}
