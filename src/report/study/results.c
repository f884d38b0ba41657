/* A study as JSON, CSV and text. */
#include "report/study/study.h"

#include <errno.h>

static json_t *point_json(const Measurement *point) {
    json_t *json =
        json_pack("{sI,sI,sI,sI,so,so,so,so,so,so}", "ranks", (json_int_t)point->ranks, "hosts",
                  (json_int_t)point->hosts, "threads", (json_int_t)point->threads, "runs",
                  (json_int_t)point->runs, "seconds", json_finite(point->seconds), "fastest",
                  json_finite(point->fastest), "slowest", json_finite(point->slowest), "speedup",
                  json_finite(point->speedup), "efficiency", json_finite(point->efficiency),
                  "serial_fraction", json_finite(point->serial_fraction));
    for (size_t part = 0; part < PARTS; part++)
        json_object_set_new(json, part_names[part], json_finite(point->parts[part]));
    json_object_set_new(json, "objective", json_finite(point->objective));
    json_object_set_new(json, "latency", json_finite(point->latency));
    json_object_set_new(json, "bandwidth", json_finite(point->bandwidth));
    json_object_set_new(json, "oversubscribed", json_boolean(point->oversubscribed));
    return json;
}

json_t *study_json(const Study *study) {
    json_t *points = json_array(), *projected = json_array(), *warnings = json_array();
    for (size_t i = 0; i < study->count; i++)
        json_array_append_new(points, point_json(&study->points[i]));
    for (const Projection *next = study->projections;
         next < study->projections + study->projection_count; next++)
        json_array_append_new(
            projected, json_pack("{sI,so,so,so}", "ranks", (json_int_t)next->ranks, "seconds",
                                 json_finite(next->seconds), "speedup", json_finite(next->speedup),
                                 "efficiency", json_finite(next->efficiency)));
    for (size_t i = 0; i < study->warnings.count; i++)
        json_array_append_new(warnings, json_text(study->warnings.items[i]));
    return json_pooled(
        study->context->pool,
        json_pack("{so,ss,so,so,so,sI,so,sI,so,so}", "command", json_text(study->command), "kind",
                  study->weak ? "weak" : "strong", "points", points, "projected", projected,
                  "same_loss",
                  study->weak || !study->limit ? json_null() : json_boolean(study->same_loss),
                  "missing_runs", (json_int_t)study->missing_runs, "limit", json_text(study->limit),
                  "worthwhile_ranks", (json_int_t)study->worthwhile_ranks, "warnings", warnings,
                  "conclusion", json_text(study->conclusion)));
}

bool study_write_text(const Study *study, const char *name, const char *text, Error *error) {
    Output *output =
        output_begin(study_path(study, name), (TextList){0}, true, study->context->pool, error);
    FILE *stream = output ? fopen(output->temporary, "we") : NULL;
    bool written = stream && fputs(text, stream) >= 0;
    if (!stream || fclose(stream) != 0 || !written)
        return fail(error, "%s: %s; free some space", study_path(study, name), strerror(errno));
    return output_commit(output, error);
}

/* Only the measured points, and only numbers. */
static const char *csv_text(const json_t *points, Pool *pool) {
    TextList lines = {0};
    for (size_t i = 0; i < json_array_size(points); i++) {
        TextList keys = {0}, cells = {0};
        const char *key;
        json_t *value;
        json_object_foreach(json_array_get(points, i), key, value) {
            text_list_add(pool, &keys, key);
            text_list_add(
                pool, &cells,
                json_is_null(value)
                    ? ""
                    : pool_format(pool, "%.12g", json_number_value(value) + json_is_true(value)));
        }
        if (i == 0)
            text_list_add(pool, &lines, text_join(pool, keys, ",", keys.count));
        text_list_add(pool, &lines, text_join(pool, cells, ",", cells.count));
    }
    return pool_format(pool, "%s\n", text_join(pool, lines, "\n", lines.count));
}

bool study_write_files(const Study *study, const json_t *json, Error *error) {
    Pool *pool = study->context->pool;
    return study_write_text(study, "scaling.json",
                            pool_format(pool, "%s\n", json_print(pool, json)), error) &&
           study_write_text(study, "scaling.csv", csv_text(json_object_get(json, "points"), pool),
                            error);
}

static const char *figures(Pool *pool, size_t ranks, double seconds, double speedup,
                           double efficiency) {
    return pool_format(pool, "%6zu %9.3f %9.2f %9.0f%%", ranks, seconds, speedup, 100 * efficiency);
}

const char *study_text(const Study *study) {
    Pool *pool = study->context->pool;
    TextList lines = {0};
    if (study->count)
        text_list_add(pool, &lines,
                      pool_format(pool,
                                  "%s scaling of: %s\n"
                                  " ranks   seconds  speed-up efficiency  serial fraction  compute "
                                  " communication  waiting  reading  saving",
                                  study->weak ? "weak" : "strong", study->command));
    for (const Measurement *point = study->points; point < study->points + study->count; point++) {
        const double *parts = point->parts;
        text_list_add(pool, &lines,
                      pool_format(pool, "%s %16s %8.3f %14.3f %8.3f %8.3f %7.3f%s",
                                  figures(pool, point->ranks, point->seconds, point->speedup,
                                          point->efficiency),
                                  isnan(point->serial_fraction)
                                      ? "-"
                                      : pool_format(pool, "%.3f", point->serial_fraction),
                                  parts[PART_COMPUTE], parts[PART_COMMUNICATION],
                                  parts[PART_WAITING], parts[PART_READING], parts[PART_SAVING],
                                  point->oversubscribed ? "  oversubscribed" : ""));
    }
    for (const Projection *next = study->projections;
         next < study->projections + study->projection_count; next++)
        text_list_add(pool, &lines,
                      pool_format(pool, "%s  projected",
                                  figures(pool, next->ranks, next->seconds, next->speedup,
                                          next->efficiency)));
    if (study->count)
        text_list_add(
            pool, &lines,
            pool_format(
                pool, "\nThe figures are in %s/scaling.csv, .json and .html.%s", study->folder,
                !study->weak && study->same_loss ? " All counts reached the same loss." : ""));
    for (size_t i = 0; i < study->warnings.count; i++)
        text_list_add(pool, &lines, study->warnings.items[i]);
    if (study->conclusion)
        text_list_add(pool, &lines, study->conclusion);
    return text_join(pool, lines, "\n", lines.count);
}
