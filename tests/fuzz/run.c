/* The contents of a run file, under every command that reads one. The first byte picks a real run,
 * and each later line replaces one of its entries, after which it is saved with good checksums:
 *   PATH t TEXT     PATH l TEXT|TEXT...     PATH r|i ROWS COLUMNS VALUE     PATH x (removes it)
 * A damaged container is the business of the seal, and of the tests of src/store. */
#include "core/sizes.h"
#include "store/run_file.h"

#include <scree/scree.h>
#include <unistd.h>

#include "fuzz.h"

enum { MOST_ROWS = 64 };

static const char table[] =
    "t,soil,y,kind\n1,clay,2.5,a\n2,sand,1.5,b\n3,clay,1.25,c\n4,sand,0.5,a\n"
    "5,clay,0.75,b\n6,sand,0.25,c\n7,clay,0.5,a\n8,sand,0.125,a\n";
static const char *const runs[] = {
    "train t.h5 --y y",
    "train t.h5 --y kind --l2 0.1 --optimizer lbfgs --steps 4 --stop-after 2",
    "train t.h5 --y y --model mlp --hidden 3 --optimizer adam --batch 4 --epochs 2 --stop-after 2",
    "train t.h5 --formula y=a*exp(-b*t) --init a=3,b=0.3 --steps 4 --stop-after 2",
    "minimize --objective a^2+b^4 --init a=3,b=2 --optimizer spsa --steps 6 --stop-after 2",
};
static const char *const readers[] = {
    "info run.h5", "eval run.h5 t.h5", "predict run.h5 t.h5 -o out.csv --overwrite",
    "export run.h5 -o out.onnx --overwrite", "report run.h5 -o out.html --overwrite"};

static void run_command(const char *line, Pool *pool) {
    TextList words = text_split(pool, line, ' ');
    scree_job *job = scree_job_create(MPI_COMM_NULL);
    insist(job && scree_job_set(job, "threads", "1") == SCREE_OK);
    scree_job_parse(job, words.items[0], (int)words.count - 1, words.items + 1);
    scree_status status = scree_job_run(job, words.items[0]);
    insist((status != SCREE_FAILED && status != SCREE_USAGE) || *scree_job_error(job));
    scree_job_free(job);
}

static void put_numbers(Record *record, const char *path, Element type, const char *description) {
    char *rest;
    size_t shape[] = {strtoul(description, &rest, 10) % MOST_ROWS,
                      strtoul(rest, &rest, 10) % MOST_ROWS};
    size_t count = size_max(shape[0], 1) * size_max(shape[1], 1);
    void *values = pool_alloc(record->pool, count, element_size(type));
    insist(values);
    for (size_t i = 0; i < count; i++)
        if (type == ELEMENT_F64)
            ((double *)values)[i] = strtod(rest, NULL);
        else
            ((int64_t *)values)[i] = strtoll(rest, NULL, 10);
    record_put_array(record, path, type, shape[1] ? 2 : shape[0] > 0, shape, values);
}

/* Gives false if no line is about the path. */
static bool put_edited(Record *record, const char *path, TextList lines) {
    size_t length = strlen(path);
    for (size_t i = 1; i < lines.count; i++) {
        if (strncmp(lines.items[i], path, length) != 0 || lines.items[i][length] != ' ')
            continue;
        char kind = lines.items[i][length + 1]; /* lines end in no space */
        const char *rest = lines.items[i] + length + 2;
        if (kind == 't')
            record_put_text(record, path, rest + (*rest == ' '));
        else if (kind == 'l')
            record_put_texts(record, path, text_split(record->pool, rest, '|'));
        else if (kind != 'x')
            put_numbers(record, path, kind == 'i' ? ELEMENT_I64 : ELEMENT_F64, rest);
        return true;
    }
    return false;
}

static void save_edited(const char *original_path, TextList lines) {
    Pool pool = {0};
    Error error = {0};
    Record original = {.pool = &pool}, edited = {.pool = &pool}, previous = {.pool = &pool};
    insist(run_file_read(original_path, &original, &error));
    for (Entry *entry = original.first, *next; entry; entry = next) {
        next = entry->next;
        bool added_on_saving = strstr(entry->path, "@format") || strstr(entry->path, "/checksums");
        if (added_on_saving || put_edited(&edited, entry->path, lines))
            continue;
        entry->next = NULL;
        *(edited.last ? &edited.last->next : &edited.first) = entry;
        edited.last = entry;
    }
    Settings settings = settings_empty();
    settings.output = "run.h5";
    settings.overwrite = true;
    RunFile *file = run_file_claim(&settings, (TextList){0}, &previous, &pool, &(Log){0}, &error);
    insist(file && run_file_write(file, &edited, true, &error));
    pool_release(&pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* Scree takes no program from a file, but a fuzzer must not be the one to find otherwise. */
    if (size == 0 || memmem(data, size, "\"command\"", 9) || memmem(data, size, "\"plugin\"", 8))
        return 0;
    Pool pool = {0};
    size_t chosen = (data[0] ^ '0') % COUNT_OF(runs);
    const char *original = pool_format(&pool, "original-%zu.h5", chosen);
    if (access(original, F_OK) != 0) {
        write_file("t.csv", table, strlen(table));
        run_command("convert t.csv -o t.h5", &pool);
        run_command(pool_format(&pool, "%s -o %s", runs[chosen], original), &pool);
    }
    save_edited(original, input_lines(data, size, &pool));
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        run_command(readers[i], &pool);
    run_command(pool_format(&pool, "%s -o run.h5 --resume", runs[chosen]), &pool);
    pool_release(&pool);
    return 0;
}
