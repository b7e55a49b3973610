#include "answer.h"

#include <string.h>

#include "buffers.h"
#include "devices.h"
#include "files.h"
#include "launches.h"
#include "programs.h"

/* By opcode. Those from FIRST_ON_A_DEVICE on need one to be open. */
static Command *const COMMANDS[] = {
    read_file,       list_folder,  list_devices,   query_device, open_device,
    allocate_buffer, keep_blob,    write_buffer,   fill_buffer,  read_buffer,
    build_program,   query_kernel, launch_kernels,
};
#define FIRST_ON_A_DEVICE 5

void answer(uint32_t opcode, const uint8_t *bytes, size_t size, Writer *replies) {
    Reader request = {bytes, size, false};
    const size_t start = replies->size;
    int32_t header[2];
    write_space(replies, sizeof header);
    const size_t known = queue ? sizeof COMMANDS / sizeof *COMMANDS : FIRST_ON_A_DEVICE;
    header[0] = opcode < known ? COMMANDS[opcode](&request, replies) : BAD_REQUEST;
    header[1] = (int32_t)(replies->size - start - sizeof header);
    memcpy(replies->data + start, header, sizeof header);
}
