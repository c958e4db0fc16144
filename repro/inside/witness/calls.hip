// The witness in a HIP program. The linker's --wrap sends these calls through it, so that a status which the program
// ignores is still seen. It includes no HIP header, so that it compiles whatever is wrong with them.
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
    return open(path, O_WRONLY | O_CLOEXEC | flags);
}

void note(const char* kind, const char* call, const char* text) {
    int notes = open_file("notes", O_APPEND);
    dprintf(notes, "%s\t%s\t%s\n", kind, call, text);
    close(notes);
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

#define WATCH(call, parameters, arguments)                                                   \
    extern "C" int __real_##call parameters;                                                 \
    extern "C" int __wrap_##call parameters {                                                \
        static int last = -1, notes = 0;                                                     \
        beat();                                                                              \
        int status = __real_##call arguments;                                                \
        if (status != last && notes++ < 20)                                                  \
            note(status ? "raised" : "called", #call, status ? hipGetErrorName(status) : ""); \
        return last = status;                                                                \
    }

WATCH(hipLaunchKernel, (const void* f, Size grid, Size block, void** a, size_t n, void* s), (f, grid, block, a, n, s))
WATCH(__hipPushCallConfiguration, (Size grid, Size block, size_t n, void* s), (grid, block, n, s))  // starts a launch
WATCH(hipMalloc, (void** p, size_t n), (p, n))
WATCH(hipMemcpy, (void* to, const void* from, size_t n, int kind), (to, from, n, kind))
WATCH(hipDeviceSynchronize, (), ())
WATCH(hipStreamSynchronize, (void* s), (s))
