/* `scree report`: one page on one run, or on several compared. Local. */
#ifndef SCREE_REPORT_REPORT_H
#define SCREE_REPORT_REPORT_H

#include "comm/context.h"
#include "core/json.h"

json_t *report_write(Context *context, TextList run_paths, Error *error);

#endif
