// The witness in a HIP program, with a WATCH line added for each function of ROCm's that it calls. The linker's
// --wrap sends those calls through it. It includes no HIP header, so that it compiles whatever is wrong with them.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

extern "C" const char* hipGetErrorName(int);

namespace {
struct Stack { long words[32]; };

int open_file(const char* name, int flags) {
    char path[4096];
    const char* folder = getenv("ROCM_TRIAGE_WITNESS");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "/nonexistent", name);
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
}

// Each of the first 32 times, and then in steps of at most a sixteenth.
void note(const char* kind, long count, const char* text, const char* more = "") {
    long step = 1;
    while (count > 32 * step) step *= 2;
    if (count % step) return;
    int notes = open_file(kind, O_APPEND);
    dprintf(notes, "%ld\t%s%s\n", step, text, more);
    close(notes);
}

void note_kernel(const void* kernel) {
    static thread_local struct { const void* kernel; long count; const char* name; } seen[256];
    for (auto& each : seen) {
        Dl_info symbol;
        if (!each.kernel) each = {kernel, 0, dladdr(kernel, &symbol) && symbol.dli_sname ? symbol.dli_sname : "?"};
        if (each.kernel == kernel) return note("reached", ++each.count, "kernel ", each.name);
    }
}

void beat() {
    static int pulse = open_file("pulse", 0);
    static double last = 0;
    timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double at = now.tv_sec + now.tv_nsec / 1e9;
    if (at - last > 0.1 && pwrite(pulse, &at, sizeof at, 0) > 0) last = at;
}

void note_status(const char* call, long count, int status, const char* (*name)(int)) {
    char text[32], returned[256];
    snprintf(text, sizeof text, "%d", status);
    snprintf(returned, sizeof returned, "%s returned ", call);
    note("errors", count, returned, name ? name(status) : text);
}
}

// On x86-64, passing on every register that can hold an argument, and the top of the stack, passes on any arguments.
#define PARAMETERS (long a, long b, long c, long d, long e, long f, double g, double h, double i, double j, double k, \
                    double l, double m, double n, Stack rest)
#define WATCH(call, name)                                                             \
    extern "C" long __real_##call PARAMETERS;                                         \
    extern "C" __attribute__((visibility("hidden"))) long __wrap_##call PARAMETERS {  \
        static thread_local long calls = 0, errors = 0;                               \
        beat();                                                                       \
        note("reached", ++calls, #call);                                              \
        if (!strcmp(#call, "hipLaunchKernel")) note_kernel((void*)a);                 \
        long status = __real_##call(a, b, c, d, e, f, g, h, i, j, k, l, m, n, rest);  \
        if ((int)status) note_status(#call, ++errors, status, name);                  \
        return status;                                                                \
    }

extern "C" pid_t __real_waitpid(pid_t, int*, int);
extern "C" pid_t __wrap_waitpid(pid_t child, int* asked, int options) {
    int status = 0;
    pid_t ended = __real_waitpid(child, &status, options);
    char text[16];
    snprintf(text, sizeof text, "%d", status & 127 ? 128 + (status & 127) : status >> 8);
    if (status) note("exits", 1, text);
    if (asked && ended > 0) *asked = status;
    return ended;
}
extern "C" pid_t __wrap_wait(int* asked) { return __wrap_waitpid(-1, asked, 0); }

