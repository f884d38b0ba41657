/* Level lines of a function sampled on a grid over a chart, by marching squares. */
#ifndef SCREE_REPORT_PAGE_CONTOURS_H
#define SCREE_REPORT_PAGE_CONTOURS_H

#include "report/page/chart.h"

enum { GRID_SIDE = 81, GRID_POINTS = GRID_SIDE * GRID_SIDE };

typedef struct {
    double at[2];
} GridPoint;

/* The place of one of the grid's points, which run along x first. */
GridPoint grid_point(const Chart *chart, size_t index);
/* Lines at levels that crowd towards the lowest value. */
void contours_write(const Html *html, const Chart *chart, const double *values);
/* The line where the values are 0, with the side above it shaded if `shaded`. */
void boundary_write(const Html *html, const Chart *chart, const double *values, bool shaded);

#endif
