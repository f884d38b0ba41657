/* IDX, the format of MNIST: two zero bytes, a type, a rank, the sizes and the values, big-endian.
 */
#ifndef SCREE_DATA_TEXT_IDX_H
#define SCREE_DATA_TEXT_IDX_H

#include "data/text/conversion.h"

bool idx_recognize(const unsigned char *start, size_t size);
/* The inputs are images alone, or pairs of images and labels. Each image becomes one row of /x. */
bool idx_convert(Conversion *conversion);

#endif
