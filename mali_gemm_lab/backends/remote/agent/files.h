/* Read the small files in which Linux tells of clocks, temperatures and memory. */
#ifndef FILES_H
#define FILES_H

#include "wire.h"

/* Whatever cannot be read gives no bytes. */
Command read_file; /* path -> its first 4,096 bytes */
Command
    list_folder; /* path -> for each entry, its name and where it links to, each ended by a zero */

#endif
