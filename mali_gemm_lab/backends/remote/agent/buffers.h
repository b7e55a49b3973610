/* Buffers on the device, and blobs: bytes that both sides have, so that they cross the link once.
 */
#ifndef BUFFERS_H
#define BUFFERS_H

#include "opencl.h"

Command allocate_buffer; /* buffer, bytes before, size. A size of 0 only frees it. */
Command keep_blob;       /* blob, bytes. No bytes only drop it. */
Command write_buffer;    /* buffer, offset, blob */
Command fill_buffer;     /* buffer, offset, size, pattern */
/* buffer, offset, size, a free blob, a count and that many blobs that the bytes may equal
 * -> the blob that has them, and then the bytes if that is the free one */
Command read_buffer;

/* These read a kernel's argument from a request. They set `status` only if they fail. */
Handle buffer_argument(Reader *request, int32_t *status); /* buffer */
Handle image_argument(Reader *request, int32_t *status);  /* buffer, type, width, height, pitch */

#endif
