// The witness in a HIP program. The linker's --wrap sends these calls through it, so that a status which the program
// ignores is still seen. It includes no HIP header, so that it compiles whatever is wrong with them.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

extern "C" const char* hipGetErrorName(int);

namespace {
struct Size { unsigned x, y, z; };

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
}

#define WATCH(call, parameters, arguments)                                                  \
    extern "C" int __real_##call parameters;                                                \
    extern "C" int __wrap_##call parameters {                                               \
        static thread_local long calls = 0, errors = 0;                                     \
        beat();                                                                             \
        note("reached", ++calls, #call);                                                    \
        int status = __real_##call arguments;                                               \
        if (status) note("errors", ++errors, #call " returned ", hipGetErrorName(status)); \
        return status;                                                                      \
    }

WATCH(hipLaunchKernel, (const void* f, Size grid, Size block, void** a, size_t n, void* s),
      ((note_kernel(f), f), grid, block, a, n, s))
WATCH(__hipPushCallConfiguration, (Size grid, Size block, size_t n, void* s), (grid, block, n, s))  // starts a launch
WATCH(hipMalloc, (void** p, size_t n), (p, n))
WATCH(hipMemcpy, (void* to, const void* from, size_t n, int kind), (to, from, n, kind))
WATCH(hipDeviceSynchronize, (), ())
WATCH(hipStreamSynchronize, (void* s), (s))
