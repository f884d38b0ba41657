#include "report/page/contours.h"

#include "core/sort.h"

#include <math.h>

enum { LEVELS = 14, CORNERS = 4 };
static const size_t corner_offsets[CORNERS] = {0, 1, GRID_SIDE + 1, GRID_SIDE};

static double along(const Axis *axis, size_t line) {
    return axis->low + (axis->high - axis->low) * (double)line / (GRID_SIDE - 1);
}

GridPoint grid_point(const Chart *chart, size_t index) {
    return (GridPoint){{along(&chart->x, index % GRID_SIDE), along(&chart->y, index / GRID_SIDE)}};
}

/* Walks round one cell. It writes the level's crossings, and for an area the corners above it. */
static void write_cell(const Html *html, const Chart *chart, const double *values, size_t cell,
                       double level, bool area) {
    size_t written = 0;
    for (size_t corner = 0; corner < CORNERS; corner++)
        if (!isfinite(values[cell + corner_offsets[corner]]))
            return;
    for (size_t corner = 0; corner < CORNERS; corner++) {
        size_t from = cell + corner_offsets[corner],
               to = cell + corner_offsets[(corner + 1) % CORNERS];
        GridPoint a = grid_point(chart, from), b = grid_point(chart, to);
        if (area && values[from] > level)
            chart_point(html, chart, written++ ? 'L' : 'M', a.at[0], a.at[1]);
        if ((values[from] > level) == (values[to] > level))
            continue;
        double share = (level - values[from]) / (values[to] - values[from]);
        bool starts = area ? written == 0 : written % 2 == 0;
        chart_point(html, chart, starts ? 'M' : 'L', a.at[0] + share * (b.at[0] - a.at[0]),
                    a.at[1] + share * (b.at[1] - a.at[1]));
        written++;
    }
}

static void write_level(const Html *html, const Chart *chart, const double *values, double level,
                        bool area, const char *attributes) {
    fprintf(html->stream, "<path %s d='", attributes);
    for (size_t cell = 0; cell + GRID_SIDE + 1 < GRID_POINTS; cell++)
        if ((cell + 1) % GRID_SIDE != 0)
            write_cell(html, chart, values, cell, level, area);
    fputs("'/>\n", html->stream);
}

void contours_write(const Html *html, const Chart *chart, const double *values) {
    double *sorted = POOL_NEW(html->pool, double, GRID_POINTS);
    size_t count = 0;
    for (size_t i = 0; sorted && i < GRID_POINTS; i++)
        if (isfinite(values[i]))
            sorted[count++] = values[i];
    if (!count)
        return;
    sort_reals(sorted, count);
    for (size_t level = 1; level <= LEVELS; level++) {
        double share = pow((double)level / (LEVELS + 0.5), 2);
        write_level(html, chart, values, sorted[(size_t)(share * (double)count)], false,
                    "fill=none stroke=var(--soft) stroke-width=.8 opacity=.6");
    }
}

void boundary_write(const Html *html, const Chart *chart, const double *values, bool shaded) {
    if (shaded)
        write_level(html, chart, values, 0, true, "fill=var(--soft) opacity=.22");
    write_level(html, chart, values, 0, false, "fill=none stroke=var(--ink) stroke-width=1.6");
}
