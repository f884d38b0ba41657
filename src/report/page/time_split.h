/* Where the time went, as a stacked bar. */
#ifndef SCREE_REPORT_PAGE_TIME_SPLIT_H
#define SCREE_REPORT_PAGE_TIME_SPLIT_H

#include "report/page/html.h"

typedef enum {
    PART_COMPUTE,
    PART_COMMUNICATION,
    PART_WAITING,
    PART_READING,
    PART_SAVING,
    PARTS
} Part;

/* As the run's "usage" calls them. */
extern const char *const part_names[PARTS];

/* A table cell whose bar is full at `longest` seconds. */
void time_split_cell(const Html *html, const double seconds[PARTS], double longest);
void time_split_key(const Html *html);

#endif
