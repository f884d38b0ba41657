/* The contents of a run file, edited as run.h describes and saved with good checksums, under every
 * command that reads one. A damaged container is the business of tests/slow/damage.py. */
#include "run.h"

#include "core/sizes.h"
#include "store/run_file.h"

#include <hdf5.h>
#include <scree/scree.h>

#include "fuzz.h"

static const char table[] =
    "t,soil,y,kind\n1,clay,2.5,a\n2,sand,1.5,b\n3,clay,1.25,c\n4,sand,0.5,a\n"
    "5,clay,0.75,b\n6,sand,0.25,c\n7,clay,0.5,a\n8,sand,0.125,a\n";
static const char *const runs[RUNS] = {
    "train t.h5 --y y",
    "train t.h5 --y kind --l2 0.1 --optimizer lbfgs --steps 4 --stop-after 2",
    "train t.h5 --y y --model mlp --hidden 3 --optimizer adam --batch 4 --epochs 2 --stop-after 2",
    "train t.h5 --formula y=a*exp(-b*t) --init a=3,b=0.3 --steps 4 --stop-after 2",
    "minimize --objective a^2+b^4 --init a=3,b=2 --optimizer spsa --steps 6 --stop-after 2",
    "train t.h5 --x t,y --y soil --l1 0.01 --missing mean --steps 3 --stop-after 1",
    "train t.h5 --y kind --hidden 2 --optimizer soap --validation .3 --patience 1 --stop-after 1",
    "minimize --objective a^2+b^4 --init a=3,b=2 --optimizer nelder-mead --steps 6 --stop-after 2",
    "minimize --objective a^2+b^4 --init a=3,b=2 --constraint a+b>=1 --steps 6 --stop-after 2",
    "minimize --objective a^2+b^4 --init a=3,b=2 --bounds 0:5 --starts 3 --steps 4 --stop-after 1",
};
/* Those that begin with -o continue the run's own command. */
static const char *const readers[READERS] = {"info run.h5",
                                             "eval run.h5 t.h5",
                                             "predict run.h5 t.h5 -o out.csv --overwrite",
                                             "export run.h5 -o out.onnx --overwrite",
                                             "report run.h5 -o out.html --overwrite",
                                             "report run.h5 original-0.h5 -o out.html --overwrite",
                                             "-o next.h5 --overwrite --init-from run.h5",
                                             "-o run.h5 --resume"};

static void run_command(const char *line, Pool *pool) {
    TextList words = text_split(pool, line, ' ');
    scree_job *job = scree_job_create(MPI_COMM_NULL);
    insist(job && scree_job_set(job, "threads", "1") == SCREE_OK);
    scree_job_parse(job, words.items[0], (int)words.count - 1, words.items + 1);
    scree_status status = scree_job_run(job, words.items[0]);
    insist((status != SCREE_FAILED && status != SCREE_USAGE) || *scree_job_error(job));
    scree_job_free(job);
}

const Record *original_run(size_t number) {
    static Pool pool;
    static Record originals[RUNS];
    Record *record = &originals[number];
    if (!record->first) {
        H5set_free_list_limits(-1, -1, -1, -1, -1, -1); /* ASan is slow with large blocks */
        record->pool = &pool;
        write_file("t.csv", table, strlen(table));
        run_command("convert t.csv -o t.h5", &pool);
        const char *path = pool_format(&pool, "original-%zu.h5", number);
        run_command(pool_format(&pool, "%s -o %s", runs[number], path), &pool);
        insist(run_file_read(path, record, &(Error){0}));
    }
    return record;
}

static void save_edited(const Record *original, TextList lines) {
    Pool pool = {0};
    Error error = {0};
    Record edited = {.pool = &pool}, previous = {.pool = &pool};
    for (const Entry *entry = original->first; entry; entry = entry->next) {
        Entry *copy = pool_copy(&pool, entry, 1, sizeof *entry);
        size_t length = strlen(entry->path);
        for (size_t i = 1; i < lines.count && copy->path; i++)
            if (strncmp(lines.items[i], entry->path, length) == 0 && lines.items[i][length] == ' ')
                edit_entry(copy, lines.items[i] + length + 1, &pool);
        if (!copy->path || strstr(copy->path, "@format") || strstr(copy->path, "/checksums"))
            continue; /* saving adds these */
        copy->next = NULL;
        *(edited.last ? &edited.last->next : &edited.first) = copy;
        edited.last = copy;
    }
    Settings settings = settings_empty();
    settings.output = "run.h5";
    settings.overwrite = true;
    RunFile *file = run_file_claim(&settings, (TextList){0}, &previous, &pool, &(Log){0}, &error);
    insist(file && run_file_write(file, &edited, true, &error));
    pool_release(&pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* Scree takes no program from a file, but a fuzzer must not be the one to find otherwise.
     * A tiny --memory only costs time. */
    if (size < 2 || memmem(data, size, "command", 7) || memmem(data, size, "plugin", 6) ||
        memmem(data, size, "j memory", 8))
        return 0;
    Pool pool = {0};
    size_t run = (data[0] ^ '0') % RUNS, chosen = data[1] ^ '0';
    original_run(0); /* to compare with */
    save_edited(original_run(run), input_lines(data, size, &pool));
    for (size_t i = 0; i < READERS; i++)
        if (i == chosen || chosen >= READERS)
            run_command(*readers[i] == '-' ? pool_format(&pool, "%s %s", runs[run], readers[i])
                                           : readers[i],
                        &pool);
    pool_release(&pool);
    return 0;
}
