/* Results as text for people, from the pool. */
#ifndef SCREE_REPORT_SUMMARY_TEXT_H
#define SCREE_REPORT_SUMMARY_TEXT_H

#include "core/json.h"

const char *run_summary_text(json_t *summary, Pool *pool);
const char *metrics_text(json_t *metrics, Pool *pool);

#endif
