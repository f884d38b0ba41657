/* The inputs of the target `run`. The first line is two digits, which pick a real run and a command
 * that reads it; without the second, every command does. Each later line edits an entry:
 *   PATH t TEXT            PATH l TEXT|TEXT...       PATH r|i ROWS COLUMNS VALUE
 *   PATH v PLACE VALUE     one number of an array, or all of them for a place past its end
 *   PATH j KEY/0/KEY JSON  one part of a text of JSON, which anything but JSON removes
 *   PATH x                 removes the entry */
#ifndef SCREE_TESTS_FUZZ_RUN_H
#define SCREE_TESTS_FUZZ_RUN_H

#include "store/record.h"

enum { RUNS = 10, READERS = 8, RESUMING = READERS - 1 };

/* As Scree saved it. */
const Record *original_run(size_t number);
void edit_entry(Entry *entry, const char *edit, Pool *pool);

#endif
