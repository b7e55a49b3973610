/* The lab's agent on a phone or a board. It opens no port: adb or ssh carries its input and output.
 *
 * This process never loads a driver. It watches a child that does, so it can tell the lab of a
 * crash and of a kernel that is still running, and it can end the child when the lab has gone.
 * After the greeting, its output is frames of a kind, a length and that many bytes. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "serve.h"

/* BUSY has the milliseconds that the request has taken so far. ENDED has the child's exit status,
 * or minus the signal that ended it. */
enum { REPLIES, PRINTED, BUSY, ENDED };

#define TICK_MS 250
#define GRACE_MS 500 /* for the child to answer what was asked before the input closed */
#define FRAME_BYTES 65536

static bool send_frame(uint32_t kind, const void *bytes, size_t size) {
    static uint8_t frame[8 + FRAME_BYTES];
    const uint32_t header[2] = {kind, (uint32_t)size};
    memcpy(frame, header, sizeof header);
    memcpy(frame + sizeof header, bytes, size);
    return write_all(STDOUT_FILENO, frame, sizeof header + size);
}

/* Returns false once either end has closed. */
static bool relay(uint32_t kind, int file) {
    static uint8_t bytes[FRAME_BYTES];
    const ssize_t size = read(file, bytes, sizeof bytes);
    return size > 0 && send_frame(kind, bytes, (size_t)size);
}

static uint32_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_sec * 1000 + (uint32_t)(now.tv_nsec / 1000000);
}

static void run_child(pid_t parent, int replies, int printed, atomic_uint *begun) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(printed, STDOUT_FILENO); /* drivers print banners, and kernels may print too */
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* As the lab sets them for a PoCL of its own machine. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed) &&
        CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_ONLN))
        setenv("POCL_AFFINITY", "1", 0);
    serve(replies, begun);
    _exit(0); /* some drivers hang as they unload */
}

/* Returns once the child has closed its replies, or the lab has gone. */
static void watch(int replies, int printed, const atomic_uint *begun) {
    struct pollfd files[] = {
        {.fd = replies, .events = POLLIN},
        {.fd = printed, .events = POLLIN},
        {.fd = STDIN_FILENO, .events = POLLRDHUP},
    };
    unsigned request = 0;
    uint32_t since_ms = 0, ticked_ms = now_ms(), closed_ms = 0;
    for (;;) {
        poll(files, 3, TICK_MS);
        const uint32_t now = now_ms();
        if (files[1].revents && !relay(PRINTED, printed)) files[1].fd = -1;
        if (files[0].revents && !relay(REPLIES, replies)) return;
        if (files[2].revents) {
            files[2].fd = -1;
            closed_ms = now;
        }
        if (files[2].fd < 0 && now - closed_ms > GRACE_MS) return;
        if (now - ticked_ms < TICK_MS) continue;
        ticked_ms = now;
        const unsigned current = *begun;
        if (current != request) since_ms = now;
        const bool has_worked = current != request || current % 2;
        const uint32_t busy_ms = now - since_ms;
        request = current;
        if (has_worked && !send_frame(BUSY, &busy_ms, sizeof busy_ms)) return;
    }
}

int main(void) {
    int replies[2], printed[2], status = 0;
    atomic_uint *begun =
        mmap(NULL, sizeof *begun, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* A driver may start a linker, which must not keep the replies open after a crash. */
    if (begun == MAP_FAILED || pipe2(replies, O_CLOEXEC) || pipe2(printed, O_CLOEXEC)) return 1;
    signal(SIGPIPE, SIG_IGN);
    const pid_t parent = getpid(), child = fork();
    if (child < 0) return 1;
    if (child == 0) run_child(parent, replies[1], printed[1], begun);
    close(replies[1]);
    close(printed[1]);
    if (write_all(STDOUT_FILENO, GREETING, strlen(GREETING))) watch(replies[0], printed[0], begun);

    /* A child that is already ending keeps its own status. One that is stuck in a driver is left.
     */
    kill(child, SIGKILL);
    for (int waits = 0; waits < 200; ++waits) {
        if (waitpid(child, &status, WNOHANG) == child) {
            const int32_t code = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
            send_frame(ENDED, &code, sizeof code);
            break;
        }
        poll(NULL, 0, 10);
    }
    return 0;
}
