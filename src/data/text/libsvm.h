/* LIBSVM's text: "LABEL [qid:N] INDEX:VALUE ... [# comment]" on each line. */
#ifndef SCREE_DATA_TEXT_LIBSVM_H
#define SCREE_DATA_TEXT_LIBSVM_H

#include "data/text/conversion.h"
#include "data/text/lines.h"

bool libsvm_recognize(Cursor sample);
bool libsvm_convert(Conversion *conversion);

#endif
