/* The state arrays that one method registered, as one run of bytes. */
#ifndef SCREE_OPTIM_STARTS_STATE_SPAN_H
#define SCREE_OPTIM_STARTS_STATE_SPAN_H

#include "core/sizes.h"
#include "core/state.h"

#include <string.h>

/* State.arrays after the method was created, and before. */
typedef struct {
    const StateArray *first, *end;
} StateSpan;

typedef enum { SPAN_MEASURE, SPAN_PACK, SPAN_UNPACK } SpanTransfer;

/* Gives the bytes, which are a multiple of 8. */
static inline size_t state_span_transfer(StateSpan span, SpanTransfer transfer, char *packed) {
    size_t done = 0;
    for (const StateArray *array = span.first; array != span.end; array = array->next) {
        if (array->optional) /* older run files fix the size, and no summary needs these */
            continue;
        size_t bytes = array->count * element_size(array->type);
        if (transfer == SPAN_PACK)
            memcpy(packed + done, array->data, bytes);
        else if (transfer == SPAN_UNPACK)
            memcpy(array->data, packed + done, bytes);
        done += round_up(bytes, sizeof(uint64_t));
    }
    return done;
}

#endif
